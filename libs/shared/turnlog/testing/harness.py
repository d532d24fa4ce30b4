"""Where a test starts: the client's methods, on an engine of its own."""

import os
from collections.abc import Iterator, Mapping, MutableMapping
from datetime import datetime, timedelta
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, Self, Unpack

from msgspec.structs import replace

from turnlog.client.files import Attachments, LocalFile, references
from turnlog.client.stream import ByOwner, turn_after_decision
from turnlog.domain.codec import Json
from turnlog.domain.errors import Invalid
from turnlog.durations import duration, moment
from turnlog.engine.api_commands import creation, fingerprint_of
from turnlog.engine.commands import Create
from turnlog.projections import views
from turnlog.projections.history import RecentHistory
from turnlog.projections.memory_log import MemoryLog
from turnlog.projections.rows import Projection
from turnlog.projections.search import search_terms
from turnlog.requests import NewConversation, NewRun, Steering, UsageKey
from turnlog.testing.access import OWNER, Access, body
from turnlog.testing.conversation import Conversation, start_turn
from turnlog.testing.driver import Driver
from turnlog.testing.scripted_model import MODEL, PROVIDER, Request, ScriptedModel
from turnlog.testing.stand_ins import StandIn
from turnlog.testing.stream import Stream, settled
from turnlog.testing.usage import usage_in
from turnlog.views import (
    ApprovalView,
    ConversationStatus,
    ConversationSummary,
    FileView,
    TurnView,
    UsageRow,
    WorkflowView,
)
from turnlog.workflow.checks.tool_source import module_file
from turnlog.workflow.loading.catalog import read_workflows
from turnlog.workflow.mistakes import refuse


def _is_found(log: MemoryLog, query: str | None) -> bool:
    row = Projection(log.id, None, log.records).head
    words = " ".join(row.get(column) or "" for column in ("title_words", "message_words"))
    return all(term in words for term in search_terms(query))


class Harness:
    """`path` is a workflow's file or folder, or a folder of workflows. With `user`, it acts for that end user.

    `replies` has each agent's replies in order, and under "router" the routes to choose.
    `tools` has functions to run in the place of the real ones.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        replies: Mapping[str, object] | None = None,
        tools: Mapping[str, StandIn] | None = None,
        user: str | None = None,
        view: Literal["user"] | None = None,
    ) -> None:
        workflows, mistakes = read_workflows(Path(path).absolute())
        refuse(mistakes)
        if not workflows:
            raise Invalid("workflow.none", f"{os.fspath(path)} holds no NAME.yaml or NAME/workflow.yaml.")
        agents = {agent: None for workflow in workflows.values() for agent in workflow.definition.agents}
        if not isinstance(tools or {}, Mapping):
            raise Invalid("request.invalid", 'tools is a dictionary, such as {"refund": my_refund}.')
        model = self._model = ScriptedModel(agents)
        self.replies = replies or {}
        self.requests: list[Request] = model.requests
        """Every model call so far."""
        self._driver = Driver(workflows, model, tools or {})
        self._access = Access(self._driver, user, view is not None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._driver.close()

    @property
    def replies(self) -> MutableMapping[str, Any]:
        """The replies that are left. A test may add to them or replace them."""
        return self._model.replies

    @replies.setter
    def replies(self, replies: Mapping[str, object]) -> None:
        if not isinstance(replies, Mapping):
            raise Invalid("request.invalid", 'replies is a dictionary by agent, such as {"helper": ["Hello."]}.')
        scripts = dict(replies)
        self._model.replies.clear()
        self._model.replies.update(scripts)

    @property
    def now(self) -> datetime:
        return self._driver.now

    def advance(self, time: str | float | timedelta) -> None:
        """Move the clock by a time such as "2d", or by seconds. What falls due meanwhile happens, in order."""
        length = duration(time) if isinstance(time, str) else time
        if isinstance(length, int | float):
            length = timedelta(seconds=length)
        if not isinstance(length, timedelta) or length < timedelta(0):
            raise Invalid("request.invalid", f'{time!r} is no length of time. Write one such as "90s" or "2d".')
        until = self.now + length
        while self._driver.run_next(until):
            pass
        self._driver.now = max(self.now, until)

    def module(self, name: str, workflow: str | None = None) -> ModuleType:
        """A module of the workflow's folder as its tools see it. Each harness imports a fresh copy."""
        self._driver.check_open()
        workflow = self._workflow(workflow)
        folder = self._driver.workflows[workflow].folder
        if module_file(folder, name) is None:
            raise Invalid("request.invalid", f"There is no module {name!r} in {folder}.")
        return self._driver.tools[workflow].module(name)

    def _workflow(self, name: str | None) -> str:
        known = list(self._driver.workflows)
        if name is None and len(known) > 1:
            raise Invalid("workflow.unknown", f"Name one of the workflows: {', '.join(known)}.")
        return self._access.definition(known[0] if name is None else name).name

    def create(
        self,
        workflow: str | None = None,
        *,
        title: str | None = None,
        session_id: str | None = None,
        inputs: Json | None = None,
        user: str | None = None,
        view: Literal["user"] | None = None,
    ) -> Conversation:
        """With `user`, the conversation is that end user's, and what is done through it is done as them."""
        access = Access(self._driver, user or self._access.user, view is not None or self._access.user_view)
        new = body(NewConversation, workflow=self._workflow(workflow), title=title, sessionId=session_id, inputs=inputs)
        access.viewer(new.workflow).check_steering(Steering(new.inputs))
        conversation_id = access.new_id()
        self._driver.execute(conversation_id, Create(creation(conversation_id, new, OWNER, access.user)))
        return Conversation(access, conversation_id)

    def conversation(self, id: str) -> Conversation:
        return Conversation(self._access, id)

    def conversations(
        self,
        *,
        q: str | None = None,
        workflow: str | None = None,
        session_id: str | None = None,
        user: str | None = None,
        status: ConversationStatus | None = None,
    ) -> Iterator[ConversationSummary]:
        wanted = {"workflow": workflow, "session_id": session_id, "user": user, "status": status}
        states = [log.state for log in self._access.logs() if not log.state.one_shot and _is_found(log, q)]
        for state in sorted(states, key=lambda state: state.last_activity, reverse=True):
            view = views.conversation(state, RecentHistory(), None)
            if all(value in (None, getattr(view, name)) for name, value in wanted.items()):
                yield ConversationSummary(**dict(view))

    def run(
        self,
        workflow: str,
        message: str,
        *,
        attachments: Attachments | None = None,
        inputs: Json | None = None,
        session_id: str | None = None,
        provider: str | None = None,
        key: str | None = None,
    ) -> TurnView:
        """A one-shot run. It returns and raises as `Conversation.send` does."""
        access = self._access
        fields = {"attachments": references(attachments, access.upload), "inputs": inputs, "provider": provider}
        run = body(NewRun, workflow=workflow, message=message, sessionId=session_id, **fields)
        fingerprint = fingerprint_of(run.model_dump()) if key else None
        start = access.start(access.new_id(key, "turn"), run.as_message(), workflow, fingerprint)
        conversation_id, conversation = access.new_id(key), NewConversation(workflow=workflow, session_id=session_id)
        created = creation(conversation_id, conversation, OWNER, access.user)
        self._driver.execute(conversation_id, Create(replace(created, one_shot=True)))
        return settled(access, start_turn(access, conversation_id, start))

    def upload(self, file: LocalFile, name: str | None = None) -> FileView:
        return self._access.upload(file, name)

    def download(self, file_id: str) -> bytes:
        return self._access.file(file_id).data

    def approvals(self, *, user: str | None = None) -> Iterator[ApprovalView]:
        """The open ones, soonest to expire first."""
        found: list[ApprovalView] = []
        for log in self._access.logs():
            if user in (None, log.state.user):
                viewer, turn = self._access.viewer_of(log.id), log.state.turn
                waits = [(turn.id, wait) for wait in turn.open_approvals] if turn else []
                waits += [(each.turn_id, each.wait) for each in log.state.background]
                for turn_id, wait in waits:
                    if wait.request.expires_at > self.now and not (viewer.limits and wait.request.owner_only):
                        found.append(viewer.approval(views.approval(log.id, turn_id, wait)))
        return iter(sorted(found, key=lambda approval: approval.expires_at))

    def decide(
        self, approval: ApprovalView, approve: bool, feedback: str | None = None, **by_owner: Unpack[ByOwner]
    ) -> Stream:
        asking = Stream(self._access, approval.conversation_id, approval.turn_id)
        turn = asking.decide(approval.approval_id, approve, feedback, **by_owner)
        return Stream(self._access, approval.conversation_id, turn_after_decision(turn, approval.approval_id))

    def usage(self, by: UsageKey = "day", since: str | None = None) -> list[UsageRow]:
        self._access.viewer(next(iter(self._driver.workflows))).check_is_owner("sums of usage")
        try:
            start = None if since is None else moment(since, self.now)
        except ValueError as error:
            raise Invalid("request.invalid", f"since: {error}.") from None
        return usage_in(self._access.logs(), by, start)

    def workflows(self) -> list[WorkflowView]:
        whole = [
            views.workflow(each.definition, {PROVIDER: MODEL}, PROVIDER) for each in self._driver.workflows.values()
        ]
        return [self._access.viewer(view.name).workflow(view) for view in whole]
