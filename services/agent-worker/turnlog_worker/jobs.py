"""The life of a job on a worker: claim it if need be, run it unless it is aborted, and report."""

import asyncio
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime

import msgspec
import structlog

from turnlog.bus.messages import LATE_SECONDS, Abort, Result
from turnlog.bus.queue.consumer import Delivery, HandBack, TakenOver
from turnlog.domain.jobs import Job
from turnlog.engine.claims import RUNS_USERS_CODE
from turnlog.engine.commands import Report
from turnlog_worker.calls import Calls, seconds_until
from turnlog_worker.claims import Claims, Granted
from turnlog_worker.held_calls import HeldCalls
from turnlog_worker.measures import measure
from turnlog_worker.permits import FRESH_SECONDS, JobPermit
from turnlog_worker.placement import Placement

_REMEMBERED_ABORTS = 1000
_BULK_STARTS = 16
"""A tool process takes requests in order, so only this many of a flood may be ahead of anyone else's."""
_decode_job = msgspec.json.Decoder(Job).decode
log = structlog.get_logger()


@dataclass(eq=False, slots=True)
class _Running:
    job: Job
    stop: asyncio.Timeout
    attempt: int | None = None
    """None while its claim is unanswered."""
    superseded: bool = False
    was_claimed: bool = False
    """Its call was, perhaps by another worker, since it was delivered."""


def _was_queued_late(job: Job, delivery: Delivery) -> bool:
    """As by an orchestrator that froze between its append and its jobs."""
    return job.pending_at is not None and delivery.stored_at - job.pending_at.timestamp() > LATE_SECONDS


def _is_fresh(job: Job) -> bool:
    """The log wanted it a moment ago, which is all that an orchestrator's answer could say."""
    return job.pending_at is not None and abs(seconds_until(job.pending_at)) < FRESH_SECONDS


class Jobs:
    def __init__(self, calls: Calls, claims: Claims, held: HeldCalls, placement: Placement) -> None:
        self._calls, self._claims, self._held = calls, claims, held
        self._placement = placement
        self._running: dict[str, set[_Running]] = {}
        self._aborted_turns: dict[str, None] = {}
        self._bulk_starts: defaultdict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(_BULK_STARTS))

    async def _is_for_another(self, job: Job, delivery: Delivery) -> bool:
        async with self._bulk_starts[job.workflow] if delivery.is_bulk else nullcontext():
            return await self._placement.is_for_another(job, delivery.count)

    async def _run(self, running: _Running, delivery: Delivery) -> None:
        job = running.job
        with delivery.unbegun():
            if await self._is_for_another(job, delivery):
                raise HandBack
            if (delivery.maybe_running or job.recovered) and await self._held.done_elsewhere(job, delivery):
                return
        with self._held.holding(job):
            if job.timing.not_before and seconds_until(job.timing.not_before) > 0:
                async with delivery.resting():
                    await asyncio.sleep(seconds_until(job.timing.not_before))
            with delivery.unbegun():
                granted = await self._attempt(running, delivery)
            if granted is None:
                return
            running.attempt, started_at = granted.attempt, datetime.now(UTC)
            permit = JobPermit(self._claims, job, granted.attempt, delivery)
            outcome, offered = await self._calls.run(job, granted, delivery, permit)
            measure(job, outcome, started_at)
            report = Report(job.turn_id, job.call, granted.attempt, outcome)
            await self._held.report(Result(job.conversation_id, job.version, report, tuple(offered)))

    async def _attempt(self, running: _Running, delivery: Delivery) -> Granted | None:
        job = running.job
        is_doubtful = delivery.maybe_seen or job.recovered or job.turn_id in self._aborted_turns
        if is_doubtful or running.was_claimed or job.must_be_claimed or _was_queued_late(job, delivery):
            return await self._claims.claim(job, delivery.maybe_seen)
        if isinstance(job.call, RUNS_USERS_CODE) and not _is_fresh(job):
            return await self._claims.claim(job, maybe_seen=False, only_checks=True)
        return Granted(job.attempt)

    async def on_delivery(self, delivery: Delivery) -> None:
        try:
            job = _decode_job(delivery.data)
        except msgspec.DecodeError:
            # It is from another version of turnlog. The sweeper queues the call again.
            log.warning("message.unreadable", subject=str(delivery.subject))
            return
        running = _Running(job, asyncio.timeout(None))
        of_turn = self._running.setdefault(job.turn_id, set())
        try:
            async with running.stop:
                of_turn.add(running)
                await self._run(running, delivery)
        except TimeoutError:
            if running.superseded:
                raise TakenOver from None
        finally:
            of_turn.discard(running)
            if not of_turn:
                del self._running[job.turn_id]

    def abort(self, abort: Abort) -> None:
        if abort.call is None:
            # A job can arrive just after the abort of its turn, and must then be claimed.
            self._aborted_turns[abort.turn_id] = None
            if len(self._aborted_turns) > _REMEMBERED_ABORTS:
                del self._aborted_turns[next(iter(self._aborted_turns))]
        for running in self._running.get(abort.turn_id, ()):
            running.was_claimed |= running.job.call == abort.call
            superseded = running.job.call == abort.call and running.attempt in range(abort.attempt)
            if (abort.call is None or superseded) and not running.stop.expired():
                running.superseded = superseded
                running.stop.reschedule(0)
