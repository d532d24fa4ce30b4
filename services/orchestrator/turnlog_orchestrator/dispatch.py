"""Applies what arrives from gateways and workers, and queues the jobs that follow."""

from collections.abc import Collection
from contextlib import suppress
from functools import partial

import msgspec
import structlog

from turnlog.bus import subjects
from turnlog.bus.live.notices import announce
from turnlog.bus.messages import ClaimAnswer, ClaimRequest, Nudge, Result
from turnlog.bus.queue.consumer import Delivery
from turnlog.bus.queue.work_queue import Queue
from turnlog.domain.errors import NotFound, TurnlogError, Unavailable
from turnlog.domain.state import Conversation
from turnlog.engine.commands import Advance, Fail, Input
from turnlog.engine.jobs import job_for
from turnlog.engine.pending import pending
from turnlog.store.database import Database
from turnlog.store.log import Log
from turnlog.store.read import load
from turnlog_orchestrator.cache import Cache

log = structlog.get_logger()
_decode = msgspec.json.Decoder(Nudge | Result).decode


class Dispatcher:
    def __init__(self, database: Database, queue: Queue) -> None:
        self.database, self.queue, self.cache = database, queue, Cache(database)
        self._log = Log(database, partial(announce, queue), self.cache.script)
        self._log_without_script = Log(database, partial(announce, queue))

    async def _queue_jobs(self, state: Conversation, keys: Collection[str], recovered: bool) -> None:
        for key, call in pending(state.turn).items():
            if key in keys:
                job = job_for(await self.cache.script(state), state, call, recovered)
                await self.queue.offer(subjects.job(state, call), job)

    async def _fail(self, conversation_id: str, turn_id: str, error: Exception) -> None:
        if isinstance(error, TurnlogError):
            failure = Fail(turn_id, error.code, error.error)
        else:
            log.error("turn.crashed", conversation=conversation_id, turn=turn_id, exc_info=error)
            failure = Fail(turn_id, "turn.internal_error", "The orchestrator could not go on. Its log says where.")
        with suppress(NotFound):
            self.cache.remember((await self._log_without_script.execute(conversation_id, failure)).state)

    async def apply(
        self, conversation_id: str, turn_id: str, input_: Input, at_least: int, also: Collection[str] = ()
    ) -> Conversation | None:
        """Queues the calls that the input makes pending, and those in `also`. Only an outage raises."""
        async with self._log.lock(conversation_id):
            try:
                outcome = await self._log.execute(conversation_id, input_, self.cache.state(conversation_id, at_least))
                state = outcome.state
                self.cache.remember(state)
                same_turn = state.turn and state.turn.id == turn_id
                await self._queue_jobs(state, {*outcome.new_calls(), *(also if same_turn else ())}, recovered=False)
                return state
            except Unavailable:
                raise
            except NotFound:
                return None
            except Exception as error:
                await self._fail(conversation_id, turn_id, error)
                return None

    async def requeue(self, state: Conversation, keys: Collection[str]) -> None:
        assert state.turn
        try:
            await self._queue_jobs(state, keys, recovered=True)
        except Unavailable:
            raise
        except Exception as error:
            await self._fail(state.id, state.turn.id, error)

    async def current(self, conversation_id: str, version: int) -> Conversation | None:
        state = self.cache.state(conversation_id, version) or await load(self.database, conversation_id)
        if state:
            self.cache.remember(state)
        return state

    async def on_delivery(self, delivery: Delivery) -> None:
        subject = subjects.Queued.parse(delivery.subject)
        try:
            message = _decode(delivery.data)
        except msgspec.DecodeError as error:
            return await self._fail(subject.conversation_id, subject.turn_id, error)
        if isinstance(message, Result):
            await self.apply(message.conversation_id, subject.turn_id, message.report, message.version)
        else:
            # If this was seen before, its jobs may have run. The sweeper can tell.
            calls = () if delivery.maybe_seen else message.calls
            await self.apply(message.conversation_id, subject.turn_id, Advance(), message.version, calls)
        return None

    async def on_claim(self, request: ClaimRequest) -> ClaimAnswer:
        claim = request.claim
        state = await self.apply(request.conversation_id, claim.turn_id, claim, 0)
        turn = state.turn if state else None
        if turn is None or turn.id != claim.turn_id or claim.call not in pending(turn):
            return ClaimAnswer()
        attempt, holder = turn.claims.get(claim.call, (0, None))
        return ClaimAnswer(attempt if holder == claim.claim_id else None)
