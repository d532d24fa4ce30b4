"""Turns and their steps."""

from datetime import datetime
from typing import Literal

from turnlog.domain.events import Produces
from turnlog.domain.sources import Source
from turnlog.domain.steps import StepStatus
from turnlog.domain.turns import TurnStatus
from turnlog.views.base import FileView, ToolCallView, UsageView, View
from turnlog.views.waits import ApprovalView, QuestionView


class FeedbackView(View):
    score: Literal[1, -1]
    """A thumb up or down."""
    comment: str | None = None
    """What was said with it."""
    user: str | None = None
    """The end user who gave it. Null for the owner's own."""


class ModelCallView(View):
    provider: str | None
    """The provider that was called."""
    model: str | None
    """The model that was called."""
    usage: UsageView
    """Of this call."""
    error_code: str | None
    """Why it failed, such as `model.rate_limited`."""


class StepView(View):
    """One run of one agent."""

    step_id: str
    """Names the step within its turn."""
    agent: str
    """The agent that runs."""
    parent_step_id: str | None = None
    """The step that delegated to it."""
    handed_to: str | None = None
    """The agent that took over from it."""
    status: StepStatus
    """A step keeps what it wrote, however it ends."""
    output: str
    """What it wrote: JSON text, if the agent has `output` or `finish`."""
    error: str | None
    """Why it failed."""
    usage: UsageView
    """Of all its model calls."""
    model_calls: list[ModelCallView]
    """Those that have ended, failed ones too."""
    tool_calls: list[ToolCallView]
    """In the order in which they were asked for."""
    started_at: datetime
    """When it started."""
    ended_at: datetime | None
    """Null while it runs."""


class TurnView(View):
    """One message, and the work that it causes."""

    turn_id: str
    """The turn's id."""
    conversation_id: str
    """The conversation that it is in. A one-shot run has one of its own."""
    status: TurnStatus
    """It is `waiting` for an approval or an answer. The last four are its ends."""
    success: bool
    """Whether it completed."""
    message: str
    """The message that started it."""
    attachments: list[FileView] = []
    """The message's files."""
    source: Source = "user"
    """Who or what sent the message. It is `owner` if the owner wrote in an end user's conversation."""
    user: str | None = None
    """The conversation's end user."""
    not_before: datetime | None = None
    """When a delayed turn joins the queue."""
    replaces: str | None = None
    """The id of the turn that it edits or regenerates."""
    replaced_by: str | None = None
    """The id of the turn that took it out of the history."""
    follows_approval: str | None = None
    """The background approval whose call it carries on."""
    route: str | None
    """The route that it takes, once that is chosen."""
    router_fallback: str | None
    """Why the router's answer was not used."""
    agents_to_run: list[str]
    """The agents on its route."""
    agents_run: list[str]
    """The agents that have run."""
    result_agent: str | None
    """The agent whose output is the answer, if one's is."""
    produces: Produces | None
    """Whether the answer is in `plan` or in `assistantReply`."""
    steps: list[StepView]
    """In the order in which they started."""
    approvals: list[ApprovalView]
    """All that it has asked for."""
    question: QuestionView | None = None
    """The one that the next message answers."""
    questions: list[QuestionView] = []
    """All that it has asked."""
    feedback: list[FeedbackView] = []
    """Its thumbs: at most the owner's and the end user's."""
    unused_records: int = 0
    """Recorded calls that a code agent did not make again after a crash. It may have repeated that work."""
    plan: str | None
    """The answer, if it is a new version of the conversation's document."""
    assistant_reply: str | None
    """The answer, if it leaves the document alone."""
    notice: str | None
    """A remark of the workflow on the answer, such as that a draft is unapproved."""
    error: str | None
    """Why it did not complete, as a sentence."""
    error_code: str | None
    """A stable name for that cause, such as `turn.timeout`."""
    usage: UsageView
    """Of all its model calls, the router's too."""
    provider: str | None
    """The provider of its last reply."""
    model: str | None
    """The model of its last reply."""
    started_at: datetime
    """When it started, or was queued if it has not."""
    processing_time_seconds: float
    """How long it has taken."""
    workflow_version: str
    """The hash of the definition that it runs on."""
    version: int
    """The number of its last event."""


class TravelPlan(View):
    success: bool
    """Whether the run completed."""
    travel_plan: str | None
    """The plan in Markdown, or the reply to a request that is not about travel."""
    error: str | None
    """Why the run did not complete."""
