"""Reading, following and cancelling turns, and deciding their approvals."""

from datetime import UTC, datetime

import asyncpg

from turnlog.domain.conversations import Conversation
from turnlog.domain.errors import no_turn
from turnlog.domain.events import Record
from turnlog.domain.turn_events import fold_turns
from turnlog.domain.turns import Turn
from turnlog.engine.api_commands import decision_event, fingerprint_of, rating
from turnlog.engine.commands import Cancel, Decide
from turnlog.engine.waits import check_decision
from turnlog.projections.updates import Position
from turnlog.projections.viewer import Viewer
from turnlog.requests import Decision, Feedback
from turnlog.store.queries.later_facts import with_later_facts
from turnlog.store.queries.lists import list_approvals
from turnlog.store.queries.log_pages import turns_page
from turnlog.store.read import any_turn_records, load_within
from turnlog.views import ApprovalView, PlanView, TurnView
from turnlog_gateway.conversations.backend import Backend
from turnlog_gateway.conversations.offered import OfferedWorkflows
from turnlog_gateway.conversations.pages import Page, PageRequest, TimeAndId, Version, page_of
from turnlog_gateway.conversations.requester import Requester
from turnlog_gateway.streaming.follower import TurnFollower


def _view(viewer: Viewer, turn: Turn) -> TurnView:
    return viewer.turn(turn, datetime.now(UTC))


class Turns:
    def __init__(self, backend: Backend, requester: Requester, workflows: OfferedWorkflows) -> None:
        self._backend, self._requester, self._workflows = backend, requester, workflows
        self._database, self._scope = backend.database, requester.scope

    async def _load(self, conversation_id: str) -> tuple[Conversation, Viewer]:
        state = await load_within(self._scope, self._database, conversation_id)
        return state, self._workflows.viewer_of(state)

    async def _records(self, state: Conversation, turn_id: str) -> list[Record]:
        records = await any_turn_records(self._database, state, turn_id)
        if not records:
            raise no_turn(turn_id)
        return records

    async def _turn(self, state: Conversation, turn_id: str) -> Turn:
        [turn] = await with_later_facts(self._database, state, fold_turns(await self._records(state, turn_id)))
        return turn

    async def read(self, conversation_id: str, turn_id: str) -> TurnView:
        state, viewer = await self._load(conversation_id)
        return _view(viewer, await self._turn(state, turn_id))

    async def plan(self, conversation_id: str, turn_id: str) -> PlanView:
        turn = await self.read(conversation_id, turn_id)
        return PlanView(text=turn.plan, notice=turn.notice)

    async def read_at(self, conversation_id: str, turn_id: str, version: int) -> TurnView | None:
        """The turn as it was then. None if the version is not one of its own."""
        state, viewer = await self._load(conversation_id)
        records = await self._records(state, turn_id)
        earlier = fold_turns(record for record in records if record.version <= version)
        if not earlier or version > fold_turns(records)[0].version:
            return None
        return _view(viewer, earlier[0])

    async def page(self, conversation_id: str, wanted: PageRequest, backwards: bool) -> Page[TurnView]:
        state, viewer = await self._load(conversation_id)
        turns, more = await turns_page(self._database, conversation_id, wanted.limit, wanted.after(Version), backwards)
        turns = await with_later_facts(self._database, state, turns)
        return page_of(turns, more, lambda turn: turn.first_version, lambda turn: _view(viewer, turn))

    async def follow(self, conversation_id: str, turn_id: str, after: Position | None = None) -> TurnFollower:
        """From `after`, or from where the requester says that it stopped."""
        state, viewer = await self._load(conversation_id)
        records = await self._records(state, turn_id)
        after = self._requester.resume_point() if after is None else after
        return TurnFollower(self._backend.subscriptions, self._scope, viewer, records, state.version, after)

    async def cancel(self, conversation_id: str, turn_id: str) -> TurnView:
        state, viewer = await self._load(conversation_id)
        command = Cancel(turn_id, by_user=self._scope.user is not None, user_view=self._scope.user_view)
        change = await self._backend.log.execute(conversation_id, command, state)
        return _view(viewer, change.ended or await self._turn(change.state, turn_id))

    async def decide(self, conversation_id: str, turn_id: str, decision: Decision) -> TurnView:
        scope = self._scope
        decision_id = self._requester.new_id("decision", decision.approval_id, fingerprint_of(decision.model_dump()))
        decided = decision_event(decision, decision_id, scope.owner, scope.user, scope.key_id)
        state, viewer = await self._load(conversation_id)
        change = await self._backend.log.execute(conversation_id, Decide(turn_id, decided), state)
        active = change.state.turn
        turn = active if active and active.id == turn_id else await self._turn(change.state, turn_id)
        if not change.records:
            check_decision(turn.approval(decided.approval_id), decided, datetime.now(UTC))
        return _view(viewer, turn)

    async def rate(self, conversation_id: str, turn_id: str, feedback: Feedback) -> TurnView:
        state, viewer = await self._load(conversation_id)
        turn = await self._turn(state, turn_id)
        command = rating(turn, feedback, self._scope.user)
        if command.rated not in turn.feedback:
            change = await self._backend.log.execute(conversation_id, command, state)
            turn = await self._turn(change.state, turn_id)
        return _view(viewer, turn)

    def _approval(self, row: asyncpg.Record) -> ApprovalView:
        stored = ApprovalView.model_validate_json(row["view"])
        return self._workflows.viewer(row["workflow"], stored.conversation_id, row["end_user"]).approval(stored)

    async def open_approvals(self, wanted: PageRequest, user: str | None) -> Page[ApprovalView]:
        rows = await list_approvals(self._database, self._scope, wanted.rows_to_read, wanted.after(TimeAndId), user)
        return wanted.page(rows, lambda row: (row["expires_at"], row["id"]), self._approval)
