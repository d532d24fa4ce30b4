"""The bodies that the API answers with."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from turnlog.domain.codec import Json
from turnlog.domain.events import Produces
from turnlog.domain.sources import Source
from turnlog.domain.steps import StepStatus
from turnlog.domain.turns import TurnStatus

ConversationStatus = Literal["idle", "running", "waiting"]
ApprovalStatus = Literal["open", "approved", "refused", "expired", "closed"]


class View(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        from_attributes=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )


class Problem(View, extra="allow"):
    code: str
    error: str


class UsageView(View):
    """Tokens; null where no provider said. `cached` is a part of `input`."""

    input: int | None
    cached: int | None
    output: int | None
    cost: float | None = None
    """US dollars; null if the price of any call is unknown."""


class UsageRow(UsageView):
    key: str | None
    """The user, workflow, model or day."""
    calls: int
    unpriced_calls: int
    known_cost: float
    """Of the other calls."""


class FeedbackView(View):
    score: Literal[1, -1]
    comment: str | None = None
    user: str | None = None
    """Null for the owner's own."""


class ConversationSummary(View):
    id: str
    title: str | None
    workflow: str
    user: str | None = None
    """The end user whose conversation it is."""
    status: ConversationStatus = "idle"
    """That of its unfinished turn, if it has one."""
    is_fork: bool = False
    """The conversation's `forkedFrom` says of which."""
    last_activity: datetime


class FileView(View):
    file_id: str
    name: str
    media_type: str
    size: int


class HistoryMessage(View):
    role: Literal["user", "assistant"]
    content: str
    attachments: list[FileView] = []
    turn_id: str
    produces: Produces
    """What the message's turn produced."""
    source: Source = "user"
    """Who wrote it, or started the turn that it answers."""


class PlanVersion(View):
    turn_id: str
    """The turn that wrote it."""
    message: str
    """The start of that turn's message."""
    source: Source
    """Who wrote the message."""


class PlanView(View):
    text: str | None
    """The whole plan. Null if the turn has committed none."""
    notice: str | None
    """The workflow's remark on the turn's answer."""


class QuestionView(View):
    question_id: str
    prompt: str
    step_id: str | None
    """Of the agent that asks. Null for an `ask` step."""
    expires_at: datetime
    answer: str | None
    answer_version: int | None
    """Of the event that holds the answer."""
    answer_source: Source | None = None
    """Who answered: `user`, or `owner` if staff did in their place."""


class ActiveTurn(View):
    turn_id: str
    status: TurnStatus
    message: str
    attachments: list[FileView] = []
    source: Source = "user"
    question: QuestionView | None = None
    not_before: datetime | None = None


class ConversationView(ConversationSummary):
    session_id: str
    version: int
    history: list[HistoryMessage]
    """Its newest whole turns: up to 100 messages and 1 MB, and at least the last turn."""
    has_earlier_history: bool = False
    """Whether `GET .../history` has messages from before these."""
    forked_from: str | None = None
    latest_plan: str | None
    active_turn: ActiveTurn | None
    queued_turns: list[ActiveTurn] = []
    """Those that wait to start, delayed ones too, in the order of acceptance."""
    usage: UsageView
    created_at: datetime


class ToolCallView(View):
    call_id: str
    name: str
    arguments: Any
    result: str | None = None
    is_error: bool = False
    exception: str | None = None
    """The words of an unexpected exception. The model is told only its type."""


class ModelCallView(View):
    provider: str | None
    model: str | None
    usage: UsageView
    error_code: str | None


class StepView(View):
    step_id: str
    agent: str
    parent_step_id: str | None = None
    """The step that delegated to it."""
    handed_to: str | None = None
    """The agent that took over from it."""
    status: StepStatus
    output: str
    """JSON text, if the agent has `output` or `finish`."""
    error: str | None
    usage: UsageView
    model_calls: list[ModelCallView]
    tool_calls: list[ToolCallView]
    started_at: datetime
    ended_at: datetime | None


class Decider(View):
    owner: str
    user: str | None


class ApprovalView(View):
    approval_id: str
    conversation_id: str
    turn_id: str
    step_id: str | None
    call_id: str | None
    prompt: str
    tool: str | None
    arguments: Json | None
    by: Literal["anyone", "owner"]
    expires_at: datetime
    status: ApprovalStatus
    approve: bool | None
    feedback: str | None
    decided_by: Decider | None
    approved_arguments: Json | None = None
    """What the approver put in the place of `arguments`."""
    note: str | None = None
    """The approver's, for the owner alone."""
    user: str | None = None
    """The conversation's end user."""
    background: bool = False
    """Its turn does not wait for it. The decision queues another."""
    followed_by: str | None = None
    """The id of that turn, once it is decided or has expired."""
    may_decide: bool = True
    """False if the caller is an end user and the approval is for staff."""

    @property
    def holds_turn(self) -> bool:
        return self.status == "open" and not self.background


class TurnView(View):
    turn_id: str
    conversation_id: str
    status: TurnStatus
    success: bool
    message: str
    attachments: list[FileView] = []
    source: Source = "user"
    user: str | None = None
    """The conversation's end user."""
    not_before: datetime | None = None
    """When a delayed turn joins the queue."""
    replaces: str | None = None
    replaced_by: str | None = None
    follows_approval: str | None = None
    """The background approval whose call it carries on."""
    route: str | None
    router_fallback: str | None
    """Why the router's answer was not used."""
    agents_to_run: list[str]
    agents_run: list[str]
    result_agent: str | None
    produces: Produces | None
    steps: list[StepView]
    approvals: list[ApprovalView]
    question: QuestionView | None = None
    """The one that the next message answers."""
    questions: list[QuestionView] = []
    """All that it has asked."""
    feedback: list[FeedbackView] = []
    unused_records: int = 0
    """Recorded calls that a code agent did not make again after a crash. It may have repeated that work."""
    plan: str | None
    assistant_reply: str | None
    notice: str | None
    error: str | None
    error_code: str | None
    usage: UsageView
    provider: str | None
    model: str | None
    started_at: datetime
    processing_time_seconds: float
    workflow_version: str
    version: int


class CallView(View):
    """One model call."""

    n: int
    """Its place among its turn's, from 1, in the order in which they ended."""
    agent: str | None
    step_id: str | None
    """Both are null for the router's."""
    provider: str | None
    model: str | None
    text: str
    tool_calls: list[ToolCallView]
    error_code: str | None
    error: str | None
    usage: UsageView
    started_at: datetime
    """When it could have started. A wait for a worker counts."""
    ended_at: datetime


class RequestView(View):
    """What a model was asked, in the shape of Chat Completions, whatever its provider's API."""

    exact: bool
    """It has the hash that was recorded with the call."""
    why_not_exact: str | None = None
    messages: list[Json] = []
    tools: list[Json] = []
    parameters: Json = {}


class EventView(View):
    version: int
    type: str
    turn_id: str | None
    at: datetime
    data: Json


class ThreadView(View):
    id: str
    conversation_id: str
    agent: str | None
    parent_id: str | None


class ThreadMessage(View):
    role: str
    content: str
    agent: str | None
    tool_calls: list[ToolCallView]
    tool_call_id: str | None


class ThreadWithMessages(ThreadView):
    messages: list[ThreadMessage]


class RouteView(View):
    name: str
    when: str
    agents: list[str]
    produces: Produces


class WorkflowView(View):
    name: str
    description: str
    examples: list[str]
    inputs: Json
    input_names: list[str] = []
    """The inputs that have a default or that its templates read. For an end user, those that they may set."""
    on_busy: str = "reject"
    """What a message does while a turn is unfinished, unless it says so itself."""
    threads: str
    agents: list[str]
    routes: list[RouteView]
    version: str
    ready: bool
    """A worker serves it."""
    providers: dict[str, str | None]
    """What its workers can call, each with its default model."""
    provider: str | None
    """The default."""
    see: list[str] | None = None
    """In the end user's view, what the workflow's `users.see` opens. Null in the owner's."""


class TravelPlan(View):
    success: bool
    travel_plan: str | None
    error: str | None
