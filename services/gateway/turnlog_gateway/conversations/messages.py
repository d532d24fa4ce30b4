"""Starting turns. A turn is durable when its follower is returned, and any refusal has been raised."""

from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from turnlog.domain.conversations import Conversation
from turnlog.domain.errors import Conflict, NotFound, no_turn
from turnlog.domain.events import TurnAccepted
from turnlog.domain.ids import derived_id
from turnlog.domain.messages import Message
from turnlog.engine.api_commands import checked_start, creation, fingerprint_of, key_reused
from turnlog.engine.commands import Create, StartTurn
from turnlog.requests import NewConversation, NewMessage, NewRun
from turnlog.store.queries.history import latest_plan
from turnlog.store.read import turn_records
from turnlog.telemetry.tracing import begin_trace
from turnlog_gateway.conversations.backend import Backend
from turnlog_gateway.conversations.requester import Requester
from turnlog_gateway.streaming.follower import TurnFollower


@dataclass(frozen=True)
class NamedConversation:
    """One that a front end knows by an id of its own. It is made with its first turn."""

    id: str
    workflow: str
    exists: bool = False
    plan: str | None = None


class Messages:
    def __init__(self, backend: Backend, requester: Requester) -> None:
        self._backend, self._requester = backend, requester
        self._database, self._scope = backend.database, requester.scope

    async def send(self, conversation_id: str, new: NewMessage) -> TurnFollower:
        state = await self._scope.load(self._database, conversation_id)
        return await self._start(state.id, self._command(state.workflow, state.id, new), state)

    async def run(self, run: NewRun, history: tuple[Message, ...] = ()) -> TurnFollower:
        """A one-shot run."""
        conversation_id = self._requester.new_id("run")
        new = NewMessage(message=run.message, inputs=run.inputs, provider=run.provider)
        start = self._command(run.workflow, conversation_id, new, run.workflow, run.session_id, history)
        conversation = NewConversation(workflow=run.workflow, session_id=run.session_id)
        created = creation(conversation_id, conversation, self._scope.owner, self._scope.user)
        return await self._start(conversation_id, start, Create(replace(created, one_shot=True, history=history)))

    async def find_named(self, protocol: str, workflow: str, name: str) -> NamedConversation:
        """The name may also be the id of a conversation that exists."""
        self._backend.workflows.definition(workflow)
        own_id = derived_id(protocol, self._scope.owner, self._scope.user, workflow, name)
        for conversation_id in (own_id, name):
            with suppress(NotFound):
                state = await self._scope.load(self._database, conversation_id)
                if state.workflow != workflow:
                    raise Conflict("thread.other_workflow", f"The thread is a conversation of {state.workflow}.")
                return NamedConversation(state.id, workflow, exists=True, plan=await latest_plan(self._database, state))
        return NamedConversation(own_id, workflow)

    async def send_to_named(self, named: NamedConversation, new: NewMessage) -> TurnFollower:
        if named.exists:
            return await self.send(named.id, new)
        start = self._command(named.workflow, named.id, new)
        created = creation(named.id, NewConversation(workflow=named.workflow), self._scope.owner, self._scope.user)
        return await self._start(named.id, start, Create(created))

    def _command(self, workflow: str, conversation_id: str, new: NewMessage, *rest_of_request: object) -> StartTurn:
        workflows, requester = self._backend.workflows, self._requester
        fingerprint = requester.idempotency_key and fingerprint_of(new.model_dump(), *rest_of_request)
        turn_id = requester.new_id("turn", conversation_id)
        start = checked_start(turn_id, new, workflows.definition(workflow), fingerprint)
        return replace(start, expected=workflows.expected_model(workflow, new.provider))

    async def _repeated(self, conversation_id: str, start: StartTurn) -> TurnFollower | None:
        records = await turn_records(self._database, conversation_id, start.turn_id)
        if not records:
            return None
        accepted = records[0].event
        if not isinstance(accepted, TurnAccepted) or accepted.fingerprint != start.fingerprint:
            raise key_reused()
        return TurnFollower(self._backend.subscriptions, conversation_id, records, self._requester.resume_point())

    async def _start(self, conversation_id: str, start: StartTurn, state: Conversation | Create) -> TurnFollower:
        """A conversation that is still to be made is made only once the turn is admitted."""
        backend = self._backend
        if start.fingerprint and (repeated := await self._repeated(conversation_id, start)):
            return repeated
        bulk = await backend.admission.admit(self._scope.owner)
        trace = begin_trace(self._requester.traceparent, conversation_id, start.turn_id)
        start = replace(start, bulk=bulk, trace=trace)
        try:
            if isinstance(state, Create):
                state = (await backend.log.execute(conversation_id, state)).state
            change = await backend.log.execute(conversation_id, start, state)
        except BaseException:
            backend.admission.withdraw(self._scope.owner)
            raise
        if change.records:
            return TurnFollower(backend.subscriptions, conversation_id, change.records[-1:], just_accepted=True)
        if repeated := await self._repeated(conversation_id, start):
            return repeated
        raise no_turn(start.turn_id)
