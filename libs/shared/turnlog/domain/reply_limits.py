"""The largest reply that a model may give. Every part of turnlog can carry one of this size."""

from turnlog.domain.model_errors import TOO_LARGE, TOO_MANY_CALLS
from turnlog.domain.outcomes import Failure, Reply

MAX_REPLY_CHARS = 4_000_000
"""Text, reasoning and tool arguments together: some eight times a reply of 128,000 tokens."""
MAX_TOOL_CALLS = 1000


def within_limits(reply: Reply) -> Reply | Failure:
    if len(reply.tool_calls) > MAX_TOOL_CALLS:
        code = TOO_MANY_CALLS
        error = f"The model asked for {len(reply.tool_calls):,} tool calls at once; the limit is {MAX_TOOL_CALLS:,}."
    elif len(reply.text) + sum(len(call.arguments) for call in reply.tool_calls) > MAX_REPLY_CHARS:
        code, error = TOO_LARGE, f"The model's reply is over the limit of {MAX_REPLY_CHARS:,} characters."
    else:
        return reply
    return Failure(code, error, usage=reply.usage, provider=reply.provider, model=reply.model)
