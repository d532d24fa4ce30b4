"""The life of a job on a worker: claim it if need be, run it unless it is aborted, and report."""

import asyncio
import secrets
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import msgspec
import structlog

from turnlog.bus import subjects
from turnlog.bus.messages import Abort, ClaimRequest, Result
from turnlog.bus.queue.consumer import Delivery, NotOurs
from turnlog.bus.queue.work_queue import Queue
from turnlog.bus.request_reply import CLAIMS
from turnlog.domain.errors import Unavailable
from turnlog.domain.jobs import Job, ToolRun
from turnlog.engine.commands import Claim, Report
from turnlog_worker.calls import Calls
from turnlog_worker.measures import measure

_RETRY_SECONDS = 0.25
_REMEMBERED_ABORTS = 1000
_decode_job = msgspec.json.Decoder(Job).decode
log = structlog.get_logger()


@dataclass(eq=False, slots=True)
class _Running:
    job: Job
    stop: asyncio.Timeout
    attempt: int | None = None
    """None while its claim is unanswered."""
    superseded: bool = False


class Jobs:
    def __init__(self, queue: Queue, calls: Calls) -> None:
        self._queue, self._calls = queue, calls
        self._running: dict[str, set[_Running]] = {}
        self._aborted_turns: dict[str, None] = {}

    async def _claim(self, job: Job, maybe_seen: bool) -> int | None:
        claim = Claim(job.turn_id, job.call, secrets.token_hex(8), None if maybe_seen else job.attempt)
        request = ClaimRequest(job.conversation_id, claim)
        while True:
            with suppress(Unavailable):
                answer = await CLAIMS.ask(self._queue.bus, request, timeout=2)
                return answer.attempt
            await asyncio.sleep(_RETRY_SECONDS)

    async def _report(self, job: Job, report: Report) -> None:
        """The call has been paid for, so its result waits here through any outage."""
        subject = subjects.result(job.conversation_id, job.turn_id, job.call, report.attempt)
        while True:
            with suppress(Unavailable):
                return await self._queue.put(subject, Result(job.conversation_id, job.version, report))
            await asyncio.sleep(_RETRY_SECONDS)

    async def _run(self, running: _Running, maybe_seen: bool) -> Report | None:
        job = running.job
        doubtful = maybe_seen or job.recovered or job.turn_id in self._aborted_turns or isinstance(job.work, ToolRun)
        running.attempt = await self._claim(job, maybe_seen) if doubtful else job.attempt
        if running.attempt is None:
            return None
        if job.delay:
            await asyncio.sleep(job.delay)
        started_at = datetime.now(UTC)
        outcome = await self._calls.run(job, running.attempt)
        measure(job, outcome, started_at)
        return Report(job.turn_id, job.call, running.attempt, outcome)

    async def on_delivery(self, delivery: Delivery) -> None:
        try:
            job = _decode_job(delivery.data)
        except msgspec.DecodeError:
            # It is from another version of turnlog. The sweeper queues the call again.
            log.warning("message.unreadable", subject=delivery.subject)
            return
        running = _Running(job, asyncio.timeout(None))
        of_turn = self._running.setdefault(job.turn_id, set())
        try:
            async with running.stop:
                of_turn.add(running)
                report = await self._run(running, delivery.maybe_seen)
        except TimeoutError:
            if running.superseded:
                raise NotOurs from None
            return
        finally:
            of_turn.discard(running)
            if not of_turn:
                del self._running[job.turn_id]
        if report:
            await self._report(job, report)

    def abort(self, abort: Abort) -> None:
        if abort.call is None:
            # A job can arrive just after the abort of its turn, and must then be claimed.
            self._aborted_turns[abort.turn_id] = None
            if len(self._aborted_turns) > _REMEMBERED_ABORTS:
                del self._aborted_turns[next(iter(self._aborted_turns))]
        for running in self._running.get(abort.turn_id, ()):
            superseded = running.job.call == abort.call and running.attempt in range(abort.attempt)
            if (abort.call is None or superseded) and not running.stop.expired():
                running.superseded = superseded
                running.stop.reschedule(0)
