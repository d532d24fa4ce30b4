"""Making, reading, forking and deleting conversations."""

from contextlib import suppress

from turnlog.bus import subjects
from turnlog.bus.live.notices import announce_deleted
from turnlog.bus.messages import Abort
from turnlog.domain.codec import Json
from turnlog.domain.conversations import Conversation
from turnlog.domain.errors import NotFound, Unavailable, no_version
from turnlog.domain.events import QueueEvent, Record, TurnAccepted, TurnEnded
from turnlog.domain.turn_events import fold_turns
from turnlog.domain.turns import Turn
from turnlog.engine.api_commands import creation, fork_point, key_reused
from turnlog.engine.commands import Create, Rename
from turnlog.projections.history import RecentHistory
from turnlog.requests import ConversationFilters, NewConversation, Steering
from turnlog.store.queries.history import history_page, latest_plan, recent_history
from turnlog.store.queries.lists import list_conversations
from turnlog.store.queries.log_pages import events_page
from turnlog.store.queries.plans import plan_versions
from turnlog.store.read import load_at, load_within, read_records, turn_records, turn_span
from turnlog.store.whole_logs import delete_logs, fork_log
from turnlog.views import ConversationSummary, ConversationView, HistoryMessage, PlanVersion
from turnlog_gateway.conversations.backend import Backend
from turnlog_gateway.conversations.offered import OfferedWorkflows
from turnlog_gateway.conversations.pages import Page, PageRequest, TimeAndId, Version, page_of
from turnlog_gateway.conversations.requester import Requester


class Conversations:
    def __init__(self, backend: Backend, requester: Requester, workflows: OfferedWorkflows) -> None:
        self._backend, self._requester, self._workflows = backend, requester, workflows
        self._database, self._scope = backend.database, requester.scope

    async def _load(self, conversation_id: str) -> Conversation:
        return await load_within(self._scope, self._database, conversation_id)

    async def _view(self, state: Conversation, brief: bool = False) -> ConversationView:
        viewer = self._workflows.viewer_of(state)
        if brief:
            return viewer.conversation(state, RecentHistory(has_earlier=state.completed_turns > 0), None)
        recent = await recent_history(self._database, state)
        plan = recent.plan or await latest_plan(self._database, state)
        return viewer.conversation(state, recent, plan)

    async def create(self, new: NewConversation) -> ConversationView:
        self._workflows.definition(new.workflow)
        self._workflows.viewer(new.workflow).check_steering(Steering(new.inputs))
        conversation_id = self._requester.new_id("conversation")
        created = creation(conversation_id, new, self._scope.owner, self._scope.user)
        change = await self._backend.log.execute(conversation_id, Create(created))
        if not change.records:
            first = await read_records(self._database, conversation_id, limit=1)
            if [record.event for record in first] != [created]:
                raise key_reused()
        return await self._view(change.state)

    async def page(self, wanted: PageRequest, filters: ConversationFilters) -> Page[ConversationSummary]:
        rows = await list_conversations(
            self._database, self._scope, wanted.rows_to_read, wanted.after(TimeAndId), filters
        )
        return wanted.page(rows, lambda row: (row["last_activity"], row["id"]), lambda row: ConversationSummary(**row))

    async def read(self, conversation_id: str, version: int | None, brief: bool = False) -> ConversationView:
        state = await self._load(conversation_id)
        if version is None or version == state.version:
            return await self._view(state, brief)
        earlier = await load_at(self._database, conversation_id, version) if version < state.version else None
        if earlier is None:
            raise no_version(version, state.version)
        return await self._view(earlier, brief)

    async def history(self, conversation_id: str, wanted: PageRequest, backwards: bool) -> Page[HistoryMessage]:
        state = await self._load(conversation_id)
        viewer = self._workflows.viewer_of(state)
        after = wanted.after(tuple[Version, Version])
        placed, more = await history_page(self._database, state, wanted.limit, after, backwards)
        page = page_of(placed, more, lambda each: each.place, lambda each: viewer.history_message(each.message))
        return Page([message for message in page.items if message], page.next_cursor)

    async def plans(self, conversation_id: str, wanted: PageRequest) -> Page[PlanVersion]:
        state = await self._load(conversation_id)
        viewer = self._workflows.viewer_of(state)
        placed = await plan_versions(self._database, state, wanted.rows_to_read, wanted.after(Version))
        return wanted.page(placed, lambda each: each.place, lambda each: viewer.plan_version(each.plan))

    async def events(self, conversation_id: str, after: int, limit: int) -> tuple[list[Json], bool]:
        """A page of them, and whether there are more."""
        viewer = self._workflows.viewer_of(await self._load(conversation_id))
        viewer.check_sees("events")
        records, more = await events_page(self._database, conversation_id, limit, after)
        turns = await self._turns_in(conversation_id, records) if viewer.limits else {}
        return [viewer.event(turns.get(record.turn_id), record) for record in records], more

    async def _turns_in(self, conversation_id: str, records: list[Record]) -> dict[str | None, Turn]:
        """Each as it is now, so that what is shown does not depend on where a page begins and ends."""
        started = {record.turn_id for record in records if isinstance(record.event, TurnAccepted)}
        ended = {record.turn_id for record in records if isinstance(record.event, TurnEnded)}
        inside = started & ended
        own = [record for record in records if record.turn_id and not isinstance(record.event, QueueEvent)]
        whole = [record for record in own if record.turn_id in inside]
        for turn_id in {record.turn_id or "" for record in own} - inside:
            whole += await turn_records(self._database, conversation_id, turn_id)
        return {turn.id: turn for turn in fold_turns(whole)}

    async def rename(self, conversation_id: str, title: str) -> ConversationView:
        state = await self._load(conversation_id)
        change = await self._backend.log.execute(conversation_id, Rename(title), state)
        return await self._view(change.state)

    async def fork(self, conversation_id: str, after_turn: str | None) -> ConversationView:
        state = await self._load(conversation_id)
        span = await turn_span(self._database, conversation_id, after_turn) if after_turn else None
        until = fork_point(state, after_turn, span)
        fork_id = self._requester.new_id("fork", conversation_id, after_turn or "")
        try:
            async with self._backend.fork_slots:
                fork = await fork_log(self._database, state, until, fork_id)
        except NotFound:  # A repeat of the request finds its id taken.
            fork = await self._load(fork_id)
        return await self._view(fork)

    async def delete(self, conversation_id: str) -> None:
        state = await self._load(conversation_id)
        await delete_logs(self._database, [conversation_id])
        if state.turn:  # Its nudge may not have reached NATS yet, and would start it with no look at the log.
            await self._backend.queue.bus.send(subjects.CONTROL, Abort(state.turn.id))
        with suppress(Unavailable):  # The log is gone either way, and a job left in NATS is refused at its claim.
            await announce_deleted(self._backend.queue, {conversation_id})
