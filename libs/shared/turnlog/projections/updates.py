"""What a client is told while a turn runs. `event` is an update's name in the API, and its fields are the data."""

from datetime import datetime
from typing import Any, ClassVar, NamedTuple, Self

from turnlog.domain import codec
from turnlog.domain.errors import Invalid
from turnlog.domain.events import Produces
from turnlog.domain.immutable import Value
from turnlog.domain.sources import Source
from turnlog.domain.steps import StepStatus
from turnlog.domain.turns import TurnStatus
from turnlog.domain.usage import Usage
from turnlog.views import ApprovalView


class Position(NamedTuple):
    """An update's id: the version of its event, and its index among that event's updates."""

    version: int = 0
    number: int = 0

    def __str__(self) -> str:
        return f"{self.version}.{self.number}"

    @classmethod
    def before(cls, version: int) -> "Position":
        """A stream that resumes from here starts with that event."""
        return cls(version - 1, 999_999)

    @classmethod
    def parse(cls, text: str) -> "Position":
        version, _, number = text.strip().partition(".")
        if not all(part.isascii() and part.isdigit() and len(part) < 10 for part in (version, number)):
            raise Invalid("request.invalid", f"Last-Event-ID must be an id from the stream, such as 7.0, not {text!r}.")
        return cls(int(version), int(number))


START = Position()


class Tokens(Value, frozen=True, omit_defaults=False):
    """A `Usage` that shows its nulls."""

    input: int | None
    cached: int | None
    output: int | None
    cost: float | None = None

    @classmethod
    def of(cls, usage: Usage) -> Self:
        return cls(usage.input, usage.cached, usage.output, usage.cost)


class Update(Value, frozen=True):
    event: ClassVar[str]

    def data(self) -> bytes:
        return codec.encode(self)


class Queued(Update, frozen=True):
    event = "queued"
    conversation_id: str
    turn_id: str
    not_before: datetime | None
    at: datetime


class Init(Update, frozen=True):
    event = "init"
    conversation_id: str
    turn_id: str
    provider: str | None
    model: str | None
    demo: bool
    at: datetime


class RouteChosen(Update, frozen=True):
    event = "route"
    route: str
    agents_to_run: tuple[str, ...]
    result_agent: str | None
    produces: Produces
    fallback: bool
    usage: Tokens
    at: datetime


class StepUpdate(Update, frozen=True):
    agent: str
    step_id: str


class AgentStart(StepUpdate, frozen=True):
    event = "agent-start"
    status: StepStatus
    progress_percent: int
    final: bool
    at: datetime
    parent_step_id: str | None = None
    answers: bool = False


class Handoff(StepUpdate, frozen=True):
    event = "handoff"
    to: str
    to_step_id: str
    at: datetime


class Content(StepUpdate, frozen=True):
    event = "content"
    content: str
    replace: bool = False


class ToolCalled(StepUpdate, frozen=True):
    event = "tool-call"
    call_id: str
    name: str
    arguments: Any
    at: datetime


class ToolAnswered(StepUpdate, frozen=True):
    event = "tool-result"
    call_id: str
    name: str
    result: str
    is_error: bool
    at: datetime
    exception: str | None = None


class AgentComplete(StepUpdate, frozen=True):
    event = "agent-complete"
    status: StepStatus
    progress_percent: int
    usage: Tokens
    at: datetime


class Retrying(Update, frozen=True):
    event = "retrying"
    agent: str | None
    step_id: str | None
    """Both are None for the router's call."""
    code: str
    error: str
    attempt: int
    next_at: datetime
    until: datetime | None
    at: datetime


class ApprovalUpdate(Update, frozen=True):
    approval: ApprovalView

    def data(self) -> bytes:
        return self.approval.model_dump_json(by_alias=True).encode()


class ApprovalRequired(ApprovalUpdate, frozen=True):
    event = "approval-required"


class ApprovalSettled(ApprovalUpdate, frozen=True):
    event = "approval-decided"


class QuestionUpdate(Update, frozen=True):
    question_id: str
    prompt: str
    step_id: str | None
    expires_at: datetime
    answer: str | None
    answer_version: int | None
    answer_source: Source | None
    at: datetime


class QuestionAsked(QuestionUpdate, frozen=True):
    event = "question-asked"


class QuestionAnswered(QuestionUpdate, frozen=True):
    event = "question-answered"


class PlanFinal(Update, frozen=True):
    event = "plan-final"
    plan: str
    notice: str | None = None


class Clarified(Update, frozen=True):
    event = "clarified"
    reply: str
    notice: str | None = None


class Error(Update, frozen=True):
    event = "error"
    code: str
    error: str
    agent: str | None


class Complete(Update, frozen=True):
    event = "complete"
    status: TurnStatus
    version: int
    usage: Tokens
    at: datetime


class Numbered(NamedTuple):
    id: Position
    update: Update


class StepTexts(dict[str, str]):
    """What each step has written so far, by step id."""

    def add(self, update: Content) -> str:
        """Returns the step's whole text."""
        held = "" if update.replace else self.get(update.step_id, "")
        self[update.step_id] = held + update.content
        return self[update.step_id]
