"""Applies what arrives from gateways and workers, and queues the jobs that follow."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import msgspec
import structlog

from turnlog.bus import subjects
from turnlog.bus.live.notices import BusNotices
from turnlog.bus.messages import LATE_SECONDS, ClaimAnswer, ClaimRequest, Nudge, Result, SaveAnswer, SaveRequest
from turnlog.bus.queue.consumer import Delivery
from turnlog.bus.queue.work_queue import Queue
from turnlog.domain.calls import CallKey, ToolKey
from turnlog.domain.conversations import Conversation, fold
from turnlog.domain.errors import NotFound, TurnlogError, Unavailable
from turnlog.engine.claims import granted_attempt, records_for
from turnlog.engine.code_step import is_saved
from turnlog.engine.commands import Advance, Batch, Fail, Report, Save, StartNext
from turnlog.engine.jobs import job_for
from turnlog.engine.pending import newly_pending
from turnlog.store.database import Database
from turnlog.store.log import Log
from turnlog.store.read import decode_snapshot, reload
from turnlog.store.tool_sets import ToolSetSaver
from turnlog_orchestrator.batches import Batches, TurnBatch
from turnlog_orchestrator.cache import Cache

_PROMPTLY = timedelta(seconds=LATE_SECONDS / 3)
log = structlog.get_logger()
_decode = msgspec.json.Decoder(Nudge | Result).decode


def _just_accepted(nudge: Nudge) -> Conversation | None:
    """The state with the new turn, unless so much time has passed that a worker would have to claim its job."""
    if nudge.accepted is None or datetime.now(UTC) - nudge.accepted.at > _PROMPTLY:
        return None
    return fold(nudge.conversation_id, decode_snapshot(nudge.snapshot), [nudge.accepted])


def _open_siblings(state: Conversation | None, call: CallKey) -> int:
    """How many results the step of a tool call still needs, as far as is known."""
    step = state.turn.steps.get(call.step_id) if state and state.turn and isinstance(call, ToolKey) else None
    return step.open_calls if step else 1


class Dispatcher:
    def __init__(self, database: Database, queue: Queue) -> None:
        self.database, self.queue, self.cache = database, queue, Cache(database)
        self._log = Log(database, BusNotices(queue), self.cache.setup)
        self._tool_sets = ToolSetSaver(database)
        self.submit = Batches(self._apply).submit

    async def _queue_jobs(
        self, state: Conversation, calls: Iterable[CallKey], pending_at: datetime | None = None, recovered: bool = False
    ) -> None:
        for call in calls:
            job = job_for(await self.cache.setup(state), state, call, pending_at, recovered)
            await self.queue.offer(subjects.job(state, call), job)

    async def _fail(self, conversation_id: str, turn_id: str, error: Exception) -> None:
        if isinstance(error, TurnlogError):
            failure = Fail(turn_id, error.code, error.error)
        else:
            log.error("turn.crashed", conversation=conversation_id, turn=turn_id, exc_info=error)
            failure = Fail(turn_id, "turn.internal_error", "The orchestrator could not go on. Its log says where.")
        with suppress(NotFound):
            self.cache.remember((await self._log.execute(conversation_id, failure)).state)

    async def _apply(self, batch: TurnBatch) -> Conversation | None:
        """Records the commands' events, and queues the calls that follow. Only an outage raises."""
        conversation_id, began = batch.conversation_id, datetime.now(UTC)
        # Results first: a claim on a call would supersede a result that has come with it.
        commands = sorted(batch.commands, key=lambda command: not isinstance(command, Report | Save))
        try:
            guess = self.cache.state(conversation_id)
            if guess and guess.version < batch.at_least:
                guess = await reload(self.database, conversation_id, guess)
            change = await self._log.execute(conversation_id, Batch(tuple(commands)), guess)
            self.cache.remember(change.state)
            await self._queue_jobs(change.state, newly_pending(change, batch.also_queue), pending_at=began)
            return change.state
        except Unavailable:
            raise
        except NotFound:
            return None
        except Exception as error:
            await self._fail(conversation_id, batch.turn_id, error)
            return None

    async def requeue(self, state: Conversation, calls: Collection[CallKey]) -> None:
        await self._queue_or_fail(state, calls, recovered=True)

    async def _queue_or_fail(
        self,
        state: Conversation,
        calls: Collection[CallKey],
        pending_at: datetime | None = None,
        recovered: bool = False,
    ) -> None:
        assert state.turn
        try:
            await self._queue_jobs(state, calls, pending_at, recovered)
        except Unavailable:
            raise
        except Exception as error:
            await self._fail(state.id, state.turn.id, error)

    async def current(self, conversation_id: str, version: int) -> Conversation | None:
        state = self.cache.state(conversation_id)
        if state is None or state.version < version:
            state = await reload(self.database, conversation_id, state)
        if state:
            self.cache.remember(state)
        return state

    async def on_delivery(self, delivery: Delivery) -> None:
        subject = delivery.subject
        try:
            message = _decode(delivery.data)
        except msgspec.DecodeError:
            # It is from another version of turnlog. The sweeper mends this like any other loss.
            log.warning("message.unreadable", subject=str(subject))
            return
        if isinstance(message, Result):
            await self._tool_sets.save(message.offered)
            together = _open_siblings(self.cache.state(message.conversation_id), message.report.call)
            await self.submit(message.conversation_id, subject.turn_id, [message.report], message.version, (), together)
        else:
            await self._on_nudge(message, subject.turn_id, delivery.maybe_seen)

    async def _on_nudge(self, nudge: Nudge, turn_id: str, maybe_seen: bool) -> None:
        # If it was seen before, its jobs may have run. The sweeper can tell.
        calls = () if maybe_seen else nudge.calls
        if not maybe_seen and (state := _just_accepted(nudge)):
            self.cache.remember(state)
            if calls:  # The router's call needs no event.
                await self._queue_or_fail(state, calls, pending_at=state.last_activity)
                return
        state = await self.submit(nudge.conversation_id, turn_id, [Advance()], nudge.version, calls)
        if state and state.turn is None and state.queue:
            await self.start_next(state)

    async def start_next(self, state: Conversation) -> None:
        """It does what a gateway does for a message, so the new turn's nudge follows."""
        if definition := await self.cache.published(state.workflow):
            with suppress(NotFound):
                await self._log.execute(state.id, StartNext(definition), state)

    async def on_claim(self, request: ClaimRequest) -> ClaimAnswer:
        claims = request.claims
        state = await self.submit(request.conversation_id, claims[0].turn_id, claims)
        if state is None:
            return ClaimAnswer((None,) * len(claims))
        records = {claim.claim_id: found for claim in claims if (found := records_for(state, claim))}
        return ClaimAnswer(tuple(granted_attempt(state, claim) for claim in claims), records)

    async def on_save(self, request: SaveRequest) -> SaveAnswer:
        state = await self.submit(request.conversation_id, request.save.turn_id, [request.save])
        return SaveAnswer(state is not None and is_saved(state.turn, request.save))
