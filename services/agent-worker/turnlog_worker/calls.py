"""Runs the one model call, tool call or code agent of a job."""

import asyncio
import itertools
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext, suppress
from datetime import UTC, datetime
from functools import partial

import structlog

from turnlog.bus.connection import Bus
from turnlog.bus.queue.consumer import Delivery, HandBack, TakenOver
from turnlog.domain.calls import CodeKey, ModelKey
from turnlog.domain.jobs import CodeRun, Job, ModelCall, ToolRun, ToolSpec
from turnlog.domain.outcomes import Failed, Failure, Outcome, Reply, Returned
from turnlog.domain.usage import NO_USAGE
from turnlog.toolbox.code_agents.session import CodeSession, Superseded
from turnlog.toolbox.job_runner import Worked, run_model_call
from turnlog.toolbox.processes.requests import Permit
from turnlog.toolbox.toolbox import Toolbox
from turnlog_worker.claims import Granted
from turnlog_worker.code_host import CodeHost
from turnlog_worker.files import Files
from turnlog_worker.live_text import LiveTexts
from turnlog_worker.model.client import Models
from turnlog_worker.model.failures import failing_for_others
from turnlog_worker.model.last_check import checking_requests
from turnlog_worker.outages import ModelGate, jittered

_FIRST_BACKOFF = 1.0
_LONGEST_BACKOFF = 8.0
Ask = Callable[[], Awaitable[Reply | Failure]]
log = structlog.get_logger()


def seconds_until(time: datetime) -> float:
    return (time - datetime.now(UTC)).total_seconds()


def _unshown(text: str) -> None:
    pass


def _cost_nothing(failure: Failure) -> bool:
    return failure.outage and not failure.begun and failure.usage == NO_USAGE


class _ModelRequest:
    """One job's request, made again while its provider is down. Tries that cost nothing are not reported."""

    def __init__(self, ask: Ask, gate: ModelGate, job: Job, delivery: Delivery) -> None:
        self._ask, self._gate, self._job, self._delivery = ask, gate, job, delivery

    async def _try(self) -> Reply | Failure:
        with checking_requests(self._delivery.check_held):
            answer = await self._ask()
        if isinstance(answer, Failure) and _cost_nothing(answer):
            self._delivery.check_held()  # A time-out may be this worker's own freeze, and not the provider's fault.
        self._gate.on_end(self._job.turn_id, answer)
        return answer

    async def answer(self) -> Reply | Failure:
        timing, gate = self._job.timing, self._gate
        if timing.wait_until:
            return await self._outlast_outage(timing.wait_until)
        # Only a flood's calls go without a first try: one owner's bad requests must not make the others wait.
        if timing.may_wait and self._delivery.is_bulk and gate.failure and gate.is_down:
            return failing_for_others(gate.failure)  # The turn records its wait, and sends the call back.
        return await self._try()

    async def _await_turn(self, tries: int, pause: float, until: datetime) -> None:
        if not pause and self._gate.is_open:
            return
        async with self._delivery.resting():
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds_until(until)):
                    await asyncio.sleep(pause)
                    await self._gate.wait(tries, self._delivery.is_bulk)

    async def _outlast_outage(self, until: datetime) -> Reply | Failure:
        own_failure, pause = None, 0.0
        for tries in itertools.count():
            await self._await_turn(tries, pause, until)
            if own_failure and self._gate.failure and seconds_until(until) <= 0:
                return own_failure
            answer = await self._try()
            if isinstance(answer, Reply) or not _cost_nothing(answer):
                break
            asked_pause = answer.retry_after or 0
            if asked_pause >= seconds_until(until):
                break
            backoff = min(_FIRST_BACKOFF * 2 ** min(tries, 8), _LONGEST_BACKOFF)
            own_failure, pause = answer, max(jittered(backoff), asked_pause)
        return answer


class Calls:
    def __init__(self, models: Models, toolbox: Toolbox, live: LiveTexts, bus: Bus) -> None:
        self._models, self._toolbox, self._live, self._bus = models, toolbox, live, bus
        self._files = Files(bus)
        self._gates: defaultdict[object, ModelGate] = defaultdict(ModelGate)

    async def _ask_model(
        self, job: Job, attempt: int, delivery: Delivery, call: ModelCall, tools: Sequence[ToolSpec]
    ) -> Reply | Failure:
        call = await self._files.with_files(job.conversation_id, call)
        gate = self._gates[self._models.target(call)]
        # Nobody is shown the router's text.
        with self._live.stream(job, job.call, attempt) if isinstance(job.call, ModelKey) else nullcontext() as stream:
            ask = partial(self._models.call, call, tools, stream.write if stream else _unshown, gate.on_answer)
            return await _ModelRequest(ask, gate, job, delivery).answer()

    async def _run_code(self, job: Job, run: CodeRun, granted: Granted, permit: Permit) -> Outcome:
        assert isinstance(job.call, CodeKey)
        host = CodeHost(self._bus, self._models, self._files, self._gates, job, granted.attempt)
        run_code = partial(self._toolbox.tools(job.workflow).run_code, permit=permit)
        with self._live.stream(job, job.call, granted.attempt) as stream:
            try:
                return await CodeSession(run, granted.records, host, stream).run(run_code)
            except Superseded:
                raise TakenOver from None

    async def run(self, job: Job, granted: Granted, delivery: Delivery, permit: Permit) -> Worked:
        if isinstance(job.work, CodeRun):
            return Worked(await self._run_code(job, job.work, granted, permit))
        if isinstance(job.work, ToolRun):
            return Worked(Returned(await self._toolbox.tools(job.workflow).run(job.work, permit)))
        try:
            tools = self._toolbox.tools(job.workflow)
            return await run_model_call(job.work, tools, partial(self._ask_model, job, granted.attempt, delivery))
        except HandBack:
            raise
        except Exception:
            log.exception("call.crashed", conversation=job.conversation_id, turn=job.turn_id, call=str(job.call))
            return Worked(Failed(Failure("worker.error", "The worker could not make the call. Its log says where.")))
