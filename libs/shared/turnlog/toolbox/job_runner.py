"""Does the work of one job, for a worker and for the test harness alike."""

from collections.abc import Awaitable, Callable, Sequence

from msgspec.structs import replace

from turnlog.context.budget import prompt_tokens, tokens
from turnlog.domain.capacity import model_name
from turnlog.domain.codec import as_text
from turnlog.domain.errors import TurnlogError
from turnlog.domain.jobs import Job, ModelCall, ToolSpec
from turnlog.domain.outcomes import Failed, Failure, ModelOutcome, Outcome, Replied, Reply, RequestSize, Returned
from turnlog.domain.reply_limits import within_limits
from turnlog.toolbox.toolbox import Toolbox

AskModel = Callable[[ModelCall, Sequence[ToolSpec]], Awaitable[Reply | Failure]]


async def run_job(job: Job, toolbox: Toolbox, ask_model: AskModel) -> Outcome:
    if isinstance(job.work, ModelCall):
        return await _call_model(job.workflow, job.work, toolbox, ask_model)
    return Returned(await toolbox.run(job.workflow, job.work))


async def _call_model(workflow: str, call: ModelCall, toolbox: Toolbox, ask_model: AskModel) -> ModelOutcome:
    try:
        tools = await toolbox.specs(workflow, call) if call.tools else []
    except TurnlogError as error:
        return Failed(Failure(error.code, error.error, retryable=True))
    answer, size = await ask_model(call, tools), _size(call, tools)
    if isinstance(answer, Reply):
        answer = within_limits(answer)
    if isinstance(answer, Failure):
        return Failed(replace(answer, request=size))
    checked = tuple(toolbox.check(workflow, tools, tool_call) for tool_call in answer.tool_calls)
    return Replied(replace(answer, tool_calls=checked, request=size))


def _size(call: ModelCall, tools: Sequence[ToolSpec]) -> RequestSize:
    extra = tokens(*map(as_text, tools)) + (call.max_tokens or 0)
    return RequestSize(model_name(call.provider, call.model), prompt_tokens(call.messages) + extra, extra)
