"""Runs the one model call or tool call of a job."""

from collections.abc import Sequence
from functools import partial

import structlog

from turnlog.domain.calls import ModelKey
from turnlog.domain.jobs import Job, ModelCall, ToolSpec
from turnlog.domain.outcomes import Failed, Failure, Outcome, Reply
from turnlog.toolbox.job_runner import run_job
from turnlog.toolbox.toolbox import Toolbox
from turnlog_worker.live_text import LiveTexts
from turnlog_worker.model.client import Models

log = structlog.get_logger()


class Calls:
    def __init__(self, models: Models, toolbox: Toolbox, live: LiveTexts) -> None:
        self._models, self._toolbox, self._live = models, toolbox, live

    async def _ask_model(self, job: Job, attempt: int, call: ModelCall, tools: Sequence[ToolSpec]) -> Reply | Failure:
        if not isinstance(job.call, ModelKey):
            return await self._models.call(call, tools, lambda _: None)  # Nobody is shown the router's text.
        with self._live.stream(job, job.call, attempt) as on_text:
            return await self._models.call(call, tools, on_text)

    async def run(self, job: Job, attempt: int) -> Outcome:
        try:
            return await run_job(job, self._toolbox, partial(self._ask_model, job, attempt))
        except Exception:
            if not isinstance(job.work, ModelCall):
                raise
            log.exception("call.crashed", conversation=job.conversation_id, turn=job.turn_id, call=str(job.call))
            return Failed(Failure("worker.error", "The worker could not make the call. Its log says where."))
