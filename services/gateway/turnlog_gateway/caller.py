"""What a known caller can do. Every route and format goes through this, and so through the caller's scope."""

import hashlib
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated

import msgspec
from fastapi import Depends, Request
from msgspec.structs import replace
from starlette.datastructures import Headers

from turnlog.bus.live.notices import announce_deleted
from turnlog.bus.live.text_so_far import text_so_far
from turnlog.domain.errors import Invalid, TooLarge, Unavailable, no_turn
from turnlog.domain.events import ApprovalDecided, ConversationCreated, Record
from turnlog.domain.ids import derived_id
from turnlog.domain.messages import Message
from turnlog.domain.state import Conversation, Turn
from turnlog.engine.commands import Cancel, Create, Decide, StartTurn
from turnlog.engine.decide import check_decision
from turnlog.projections.updates import START, Position
from turnlog.store.read import read_records, read_turn, turn_records
from turnlog.store.scope import Scope
from turnlog.store.whole_logs import delete_logs
from turnlog.telemetry.tracing import begin_trace
from turnlog_gateway.follow import Follow
from turnlog_gateway.gateway import Gateway
from turnlog_gateway.requests import Decision, NewConversation, NewMessage, NewRun

MAX_MESSAGE_CHARS = 100_000


def _fingerprint(*request: object) -> str:
    return hashlib.sha256(msgspec.json.encode(request, order="sorted")).hexdigest()[:24]


def _key_reused() -> Invalid:
    return Invalid("idempotency.mismatch", "This Idempotency-Key was used with a different request. Use a new key.")


class Caller:
    def __init__(self, gateway: Gateway, scope: Scope, headers: Headers) -> None:
        self.gateway, self.scope, self.headers = gateway, scope, headers
        self.idempotency_key = headers.get("idempotency-key") or None

    def new_id(self, *place: str) -> str:
        """With an idempotency key, a repeat of the request makes the same id."""
        if self.idempotency_key is None:
            return str(uuid.uuid4())
        return derived_id(self.scope.owner, self.scope.user, self.idempotency_key, *place)

    def _resume_point(self) -> Position:
        return Position.parse(last) if (last := self.headers.get("last-event-id")) else START

    async def load(self, conversation_id: str) -> Conversation:
        return await self.scope.load(self.gateway.database, conversation_id)

    def _creation(self, conversation_id: str, new: NewConversation) -> ConversationCreated:
        self.gateway.definition(new.workflow)
        session_id = new.session_id or derived_id(conversation_id, "session")
        return ConversationCreated(
            self.scope.owner, new.workflow, session_id, self.scope.user, new.title, new.inputs or {}
        )

    async def create(self, new: NewConversation) -> Conversation:
        conversation_id = self.new_id("conversation")
        created = self._creation(conversation_id, new)
        outcome = await self.gateway.log.execute(conversation_id, Create(created))
        if not outcome.records:
            first = await read_records(self.gateway.database, conversation_id, limit=1)
            if [record.event for record in first] != [created]:
                raise _key_reused()
        return outcome.state

    async def delete(self, conversation_id: str) -> None:
        await self.load(conversation_id)
        await delete_logs(self.gateway.database, [conversation_id])
        with suppress(Unavailable):  # The log is gone either way, and a job left in NATS is refused at its claim.
            await announce_deleted(self.gateway.queue, {conversation_id})

    def _prepare(self, workflow: str, conversation_id: str, new: NewMessage, *also: object) -> StartTurn:
        if len(new.message) > MAX_MESSAGE_CHARS:
            raise TooLarge("message.too_large", f"The message is over {MAX_MESSAGE_CHARS:,} characters.")
        if not new.message.strip():
            raise Invalid("message.blank", "The message is blank.")
        definition = self.gateway.definition(workflow)
        if new.route is not None and new.route not in definition.routes:
            known = ", ".join(definition.routes)
            raise Invalid("route.unknown", f"Workflow {workflow} has no route {new.route!r}. It has: {known}.")
        return StartTurn(
            self.new_id("turn", conversation_id),
            new.message,
            definition,
            new.inputs or {},
            new.route,
            new.provider,
            self.gateway.expected_model(workflow, new.provider),
            new.expected_version,
            interrupt=new.on_busy == "interrupt",
            fingerprint=self.idempotency_key and _fingerprint(new.model_dump(), *also),
        )

    async def _repeat(self, conversation_id: str, start: StartTurn) -> Follow | None:
        records = await turn_records(self.gateway.database, conversation_id, start.turn_id)
        follow = Follow(self.gateway.hub, conversation_id, records, self._resume_point()) if records else None
        if follow and follow.turn.accepted.fingerprint != start.fingerprint:
            raise _key_reused()
        return follow

    async def _start(self, conversation_id: str, start: StartTurn, state: Conversation | Create) -> Follow:
        """A conversation that is still to be made is made only once the turn is admitted."""
        if start.fingerprint and (repeat := await self._repeat(conversation_id, start)):
            return repeat
        bulk = await self.gateway.admission.admit(self.scope.owner)
        start = replace(start, bulk=bulk, trace=begin_trace(self.headers, conversation_id, start.turn_id))
        try:
            if isinstance(state, Create):
                state = (await self.gateway.log.execute(conversation_id, state)).state
            if start.interrupt and state.turn:
                start = replace(start, interrupted=await self._cancellation(state, state.turn.id))
            outcome = await self.gateway.log.execute(conversation_id, start, state)
        except BaseException:
            self.gateway.admission.withdraw(self.scope.owner)
            raise
        if outcome.records:
            return Follow(self.gateway.hub, conversation_id, outcome.records[-1:], just_accepted=True)
        if repeat := await self._repeat(conversation_id, start):
            return repeat
        raise no_turn(start.turn_id)

    async def send(self, conversation_id: str, new: NewMessage) -> Follow:
        """Start a turn. It is durable when this returns, and any refusal has been raised."""
        state = await self.load(conversation_id)
        return await self._start(state.id, self._prepare(state.workflow, state.id, new), state)

    async def open(self, conversation_id: str, conversation: NewConversation, new: NewMessage) -> Follow:
        """Start a turn, making the conversation if need be. The id must be derived from the caller's scope."""
        start = self._prepare(conversation.workflow, conversation_id, new)
        return await self._start(conversation_id, start, Create(self._creation(conversation_id, conversation)))

    async def run(self, run: NewRun, history: tuple[Message, ...] = ()) -> Follow:
        """Start a one-shot run."""
        conversation_id = self.new_id("run")
        new = NewMessage(message=run.message, inputs=run.inputs, provider=run.provider)
        start = self._prepare(run.workflow, conversation_id, new, run.workflow, run.session_id, history)
        created = self._creation(conversation_id, NewConversation(workflow=run.workflow, session_id=run.session_id))
        return await self._start(conversation_id, start, Create(replace(created, one_shot=True, history=history)))

    async def _records(self, conversation_id: str, turn_id: str) -> list[Record]:
        await self.load(conversation_id)
        if records := await turn_records(self.gateway.database, conversation_id, turn_id):
            return records
        raise no_turn(turn_id)

    async def follow(self, conversation_id: str, turn_id: str, after: Position | None = None) -> Follow:
        """From `after`, or from the request's Last-Event-ID."""
        records = await self._records(conversation_id, turn_id)
        return Follow(self.gateway.hub, conversation_id, records, self._resume_point() if after is None else after)

    async def turn(self, conversation_id: str, turn_id: str) -> Turn:
        return (await self.follow(conversation_id, turn_id, START)).turn

    async def _turn_now(self, conversation_id: str, turn_id: str) -> Turn:
        if turn := await read_turn(self.gateway.database, conversation_id, turn_id):
            return turn
        raise no_turn(turn_id)

    async def _cancellation(self, state: Conversation, turn_id: str) -> Cancel:
        turn, bus = state.turn, self.gateway.queue.bus
        return Cancel(turn_id, partial=await text_so_far(bus, state.id, turn) if turn and turn.id == turn_id else {})

    async def cancel(self, conversation_id: str, turn_id: str) -> Turn:
        state = await self.load(conversation_id)
        outcome = await self.gateway.log.execute(conversation_id, await self._cancellation(state, turn_id), state)
        return outcome.ended or await self._turn_now(conversation_id, turn_id)

    async def decide(self, conversation_id: str, turn_id: str, decision: Decision) -> Turn:
        scope, approval_id = self.scope, decision.approval_id
        decision_id = self.new_id("decision", approval_id, _fingerprint(decision.model_dump()))
        decided = ApprovalDecided(
            approval_id, decision.approve, decision.feedback, scope.owner, scope.user, scope.key_id, False, decision_id
        )
        await self.load(conversation_id)
        outcome = await self.gateway.log.execute(conversation_id, Decide(turn_id, decided))
        if outcome.records and outcome.state.turn:
            return outcome.state.turn
        turn = await self._turn_now(conversation_id, turn_id)
        check_decision(turn, decided, datetime.now(UTC))
        return turn


async def _caller(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


Calling = Annotated[Caller, Depends(_caller)]
