"""The metric and the span of one call."""

from datetime import UTC, datetime

from turnlog.bus.messages import Job
from turnlog.domain.jobs import ModelCall
from turnlog.domain.usage import NO_USAGE
from turnlog.engine.commands import Report
from turnlog.telemetry.metrics import CALL_SECONDS
from turnlog.telemetry.tracing import Attributes, trace_call, usage_attributes


def measure(job: Job, report: Report, started_at: datetime) -> None:
    work, outcome, failure = job.work, report.reply or report.failure, report.failure
    error = failure.code if failure else "tool.error" if report.result and report.result.is_error else None
    kind = "model" if isinstance(work, ModelCall) else "tool"
    seconds = (datetime.now(UTC) - started_at).total_seconds()
    CALL_SECONDS.labels(job.workflow, job.agent, kind, error or "ok").observe(seconds)
    if job.trace is None:
        return
    attributes: Attributes = {"gen_ai.conversation.id": job.conversation_id, "error.type": error}
    if isinstance(work, ModelCall):
        provider, model = (outcome.provider, outcome.model) if outcome else (None, None)
        name = f"chat {model}" if model else "chat"
        attributes |= {"gen_ai.operation.name": "chat", "gen_ai.provider.name": provider, "gen_ai.request.model": model}
        attributes |= usage_attributes(outcome.usage if outcome else NO_USAGE)
    else:
        name = f"execute_tool {work.name}"
        attributes |= {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": work.name}
    trace_call(job.trace, job.turn_id, job.call, name, attributes, started_at)
