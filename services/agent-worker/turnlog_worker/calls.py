"""Runs the one model call or tool call of a job."""

import structlog
from msgspec.structs import replace

from turnlog.bus.messages import Job
from turnlog.domain.errors import TurnlogError
from turnlog.domain.jobs import ModelCall
from turnlog.domain.outcomes import Failure, Reply
from turnlog.engine.commands import Report
from turnlog.toolbox.toolbox import Toolbox
from turnlog_worker.live_text import LiveTexts
from turnlog_worker.model.client import Models

log = structlog.get_logger()


class Calls:
    def __init__(self, models: Models, toolbox: Toolbox, live: LiveTexts) -> None:
        self._models, self._toolbox, self._live = models, toolbox, live

    async def _ask_model(self, job: Job, call: ModelCall, attempt: int) -> Reply | Failure:
        if call.router:
            return await self._models.call(call, (), lambda _: None)
        specs = await self._toolbox.specs(job.workflow, call) if call.tools else []
        with self._live.stream(job, attempt) as on_text:
            outcome = await self._models.call(call, specs, on_text)
        if isinstance(outcome, Reply) and outcome.tool_calls:
            checked = tuple(self._toolbox.check(job.workflow, specs, tool) for tool in outcome.tool_calls)
            return replace(outcome, tool_calls=checked)
        return outcome

    async def run(self, job: Job, attempt: int) -> Report:
        report = Report(job.turn_id, job.call, attempt)
        if not isinstance(job.work, ModelCall):
            return replace(report, result=await self._toolbox.run(job.workflow, job.work))
        try:
            outcome = await self._ask_model(job, job.work, attempt)
        except TurnlogError as error:
            outcome = Failure(error.code, error.error, retryable=True)
        except Exception:
            log.exception("call.crashed", conversation=job.conversation_id, turn=job.turn_id, call=job.call)
            outcome = Failure("worker.error", "The worker could not make the call. Its log says where.")
        return replace(report, reply=outcome) if isinstance(outcome, Reply) else replace(report, failure=outcome)
