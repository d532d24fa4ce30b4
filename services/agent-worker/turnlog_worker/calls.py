"""Runs the one model call or tool call of a job."""

import asyncio
import itertools
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import structlog

from turnlog.bus.queue.consumer import ForAnother, Resting
from turnlog.domain.calls import ModelKey
from turnlog.domain.jobs import Job, ModelCall, ToolSpec
from turnlog.domain.outcomes import Failed, Failure, Outcome, Reply
from turnlog.domain.usage import NO_USAGE
from turnlog.toolbox.job_runner import run_job
from turnlog.toolbox.toolbox import Toolbox
from turnlog_worker.live_text import LiveTexts
from turnlog_worker.model.client import Models, OnText
from turnlog_worker.model.failures import failing_for_others
from turnlog_worker.outages import ModelGate, jittered

_FIRST_BACKOFF = 1.0
_LONGEST_BACKOFF = 8.0
log = structlog.get_logger()


def seconds_until(time: datetime) -> float:
    return (time - datetime.now(UTC)).total_seconds()


def _cost_nothing(answer: Reply | Failure) -> bool:
    return isinstance(answer, Failure) and answer.outage and not answer.text and answer.usage == NO_USAGE


class _ModelRequest:
    """One job's request, made again while its provider is down. Tries that cost nothing are not reported."""

    def __init__(self, models: Models, gate: ModelGate, job: Job, call: ModelCall, tools: Sequence[ToolSpec]) -> None:
        self._models, self._gate, self._job, self._call, self._tools = models, gate, job, call, tools

    async def _try(self, on_text: OnText) -> Reply | Failure:
        answer = await self._models.call(self._call, self._tools, on_text, self._gate.on_answer)
        if isinstance(answer, Failure) and answer.outage:
            self._gate.on_failure(self._job.turn_id, answer)
        elif isinstance(answer, Failure):
            self._gate.on_answer()  # It is there, though it did not like this request.
        return answer

    async def answer(self, on_text: OnText, resting: Resting) -> Reply | Failure:
        timing, gate = self._job.timing, self._gate
        if timing.wait_until:
            return await self._outlast_outage(timing.wait_until, on_text, resting)
        if timing.may_wait and gate.failure and gate.is_down:
            return failing_for_others(gate.failure)  # The turn records its wait, and sends the call back.
        return await self._try(on_text)

    async def _outlast_outage(self, until: datetime, on_text: OnText, resting: Resting) -> Reply | Failure:
        own_failure, pause = None, 0.0
        for tries in itertools.count():
            async with resting():
                with suppress(TimeoutError):
                    async with asyncio.timeout(seconds_until(until)):
                        await asyncio.sleep(pause)
                        await self._gate.wait(tries)
            if self._gate.failure and seconds_until(until) <= 0:
                return own_failure or failing_for_others(self._gate.failure)
            answer = await self._try(on_text)
            if isinstance(answer, Reply) or not _cost_nothing(answer):
                break
            asked_pause = answer.retry_after or 0
            if asked_pause >= seconds_until(until):
                break
            backoff = min(_FIRST_BACKOFF * 2 ** min(tries, 8), _LONGEST_BACKOFF)
            own_failure, pause = answer, max(jittered(backoff), asked_pause)
        return answer


class Calls:
    def __init__(self, models: Models, toolbox: Toolbox, live: LiveTexts) -> None:
        self._models, self._toolbox, self._live = models, toolbox, live
        self._gates: defaultdict[object, ModelGate] = defaultdict(ModelGate)

    async def _ask_model(
        self, job: Job, attempt: int, resting: Resting, call: ModelCall, tools: Sequence[ToolSpec]
    ) -> Reply | Failure:
        request = _ModelRequest(self._models, self._gates[self._models.target(call)], job, call, tools)
        if not isinstance(job.call, ModelKey):
            return await request.answer(lambda _: None, resting)  # Nobody is shown the router's text.
        with self._live.stream(job, job.call, attempt) as on_text:
            return await request.answer(on_text, resting)

    async def run(self, job: Job, attempt: int, resting: Resting) -> Outcome:
        try:
            tools = self._toolbox.tools(job.workflow)
            return await run_job(job, tools, partial(self._ask_model, job, attempt, resting))
        except Exception as error:
            if isinstance(error, ForAnother) or not isinstance(job.work, ModelCall):
                raise
            log.exception("call.crashed", conversation=job.conversation_id, turn=job.turn_id, call=str(job.call))
            return Failed(Failure("worker.error", "The worker could not make the call. Its log says where."))
