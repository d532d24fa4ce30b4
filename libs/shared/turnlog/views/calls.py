"""Model calls, their requests and their costs."""

from datetime import datetime

from turnlog.domain.codec import Json
from turnlog.views.base import ToolCallView, UsageView, View


class UsageRow(UsageView):
    key: str | None
    """The user, workflow, model or day."""
    calls: int
    """The number of model calls."""
    unpriced_calls: int
    """How many of them have no known price."""
    known_cost: float
    """US dollars for the other calls."""


class CallView(View):
    """One model call."""

    n: int
    """Its place among its turn's, from 1, in the order in which they ended."""
    agent: str | None
    """The agent that made it. Null for the router's."""
    step_id: str | None
    """The step that made it. Null for the router's."""
    provider: str | None
    """The provider that was called."""
    model: str | None
    """The model that was called."""
    text: str
    """What the model wrote."""
    tool_calls: list[ToolCallView]
    """The tools that it asked for."""
    error_code: str | None
    """A stable name for why it failed, such as `model.rate_limited`."""
    error: str | None
    """Why it failed, as a sentence."""
    usage: UsageView
    """Of this call."""
    started_at: datetime
    """When it could have started. A wait for a worker counts."""
    ended_at: datetime
    """When its outcome was recorded."""


class RequestView(View):
    """What a model was asked, in the shape of Chat Completions, whatever its provider's API."""

    exact: bool
    """It has the hash that was recorded with the call."""
    why_not_exact: str | None = None
    """Why it may differ from what was sent."""
    messages: list[Json] = []
    """The prompt."""
    tools: list[Json] = []
    """The tools that were offered, with their schemas."""
    parameters: Json = {}
    """The request's other settings, such as `temperature`."""
