"""What a client is told while a turn runs. `event` is an update's name in the API, and its fields are the data.

Their docstrings and descriptions are the API reference.
"""

from datetime import datetime
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from msgspec import Meta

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


Time = Annotated[datetime, Meta(extra_json_schema={"format": "date-time"})]
At = Annotated[Time, Meta(description="When it was recorded.")]
ConversationId = Annotated[str, Meta(description="The conversation that the turn is in.")]
TurnId = Annotated[str, Meta(description="For reading, cancelling or resuming the turn.")]
Percent = Annotated[int, Meta(description="How much of the route is done.")]
CallId = Annotated[str, Meta(description="Names the call within its step.")]
ToolName = Annotated[str, Meta(description="The tool.")]
Notice = Annotated[str | None, Meta(description="A remark of the workflow on the answer.")]
ErrorCode = Annotated[str, Meta(description="A stable name for the cause, such as `model.rate_limited`.")]
ErrorText = Annotated[str, Meta(description="The cause, as a sentence.")]


class Queued(Update, frozen=True):
    """The turn has not started. A stream that opens later has none."""

    event = "queued"
    conversation_id: ConversationId
    turn_id: TurnId
    not_before: Annotated[Time | None, Meta(description="When a delayed turn joins the queue.")]
    at: At


class Init(Update, frozen=True):
    """The turn starts."""

    event = "init"
    conversation_id: ConversationId
    turn_id: TurnId
    provider: Annotated[str | None, Meta(description="The provider that it is expected to call.")]
    model: Annotated[str | None, Meta(description="That provider's default model.")]
    demo: Annotated[bool, Meta(description="It is the canned model of `turnlog dev`.")]
    at: At


class RouteChosen(Update, frozen=True):
    """The route is chosen."""

    event = "route"
    route: Annotated[str, Meta(description="Its name.")]
    agents_to_run: Annotated[tuple[str, ...], Meta(description="The agents on it.")]
    result_agent: Annotated[str | None, Meta(description="The agent whose output is the answer, if one's is.")]
    produces: Annotated[Produces, Meta(description="Whether the answer comes in `plan-final` or in `clarified`.")]
    fallback: Annotated[bool, Meta(description="The router's answer could not be used.")]
    usage: Annotated[Tokens, Meta(description="The router's.")]
    at: At


class StepUpdate(Update, frozen=True):
    agent: Annotated[str, Meta(description="The step's agent.")]
    step_id: Annotated[str, Meta(description="Names the step within its turn.")]


class AgentStart(StepUpdate, frozen=True):
    """A step starts. Parallel steps overlap."""

    event = "agent-start"
    status: Annotated[StepStatus, Meta(description="Always `running`.")]
    progress_percent: Percent
    final: Annotated[bool, Meta(description="This step's text is the answer.")]
    at: At
    parent_step_id: Annotated[str | None, Meta(description="The step that delegated to it.")] = None
    answers: Annotated[bool, Meta(description="Unless it hands over, its last text will be the answer.")] = False


class Handoff(StepUpdate, frozen=True):
    """Another agent takes over. It comes between the one's `agent-complete` and the other's `agent-start`."""

    event = "handoff"
    to: Annotated[str, Meta(description="The agent that takes over.")]
    to_step_id: Annotated[str, Meta(description="That agent's step.")]
    at: At


class Content(StepUpdate, frozen=True):
    """A step writes. Keep one text for each `stepId`. This event repeats the id of the one before."""

    event = "content"
    content: Annotated[str, Meta(description="Text to append to the step's.")]
    replace: Annotated[bool, Meta(description="Put it in the place of all the step's text, as after a retry.")] = False


class ToolCalled(StepUpdate, frozen=True):
    """The model asks for a tool."""

    event = "tool-call"
    call_id: CallId
    name: ToolName
    arguments: Annotated[Any, Meta(description="As the model gave them.")]
    at: At


class ToolAnswered(StepUpdate, frozen=True):
    """A tool call returns, or is refused."""

    event = "tool-result"
    call_id: CallId
    name: ToolName
    result: Annotated[str, Meta(description="What the model is told.")]
    is_error: Annotated[bool, Meta(description="The call failed or was refused.")]
    at: At
    exception: Annotated[str | None, Meta(description="The words of an unexpected exception.")] = None


class AgentComplete(StepUpdate, frozen=True):
    """A step ends. The text that you hold for it is now exactly its recorded output."""

    event = "agent-complete"
    status: Annotated[StepStatus, Meta(description="How it ended.")]
    progress_percent: Percent
    usage: Annotated[Tokens, Meta(description="Of the step's model calls.")]
    at: At


class Retrying(Update, frozen=True):
    """A model call failed, and is tried again."""

    event = "retrying"
    agent: Annotated[str | None, Meta(description="The agent that made the call. Null for the router.")]
    step_id: Annotated[str | None, Meta(description="Its step. Null for the router.")]
    code: ErrorCode
    error: ErrorText
    attempt: Annotated[int, Meta(description="The number of the next try.")]
    next_at: Annotated[Time, Meta(description="The earliest time of that try.")]
    until: Annotated[Time | None, Meta(description="If the provider is down: how long the turn waits for it.")]
    at: At


class ApprovalUpdate(Update, frozen=True):
    approval: ApprovalView

    def data(self) -> bytes:
        return self.approval.model_dump_json(by_alias=True).encode()


class ApprovalRequired(ApprovalUpdate, frozen=True):
    """Someone must decide. The stream stays open while the turn waits."""

    event = "approval-required"


class ApprovalSettled(ApprovalUpdate, frozen=True):
    """An approval that the turn waited for is decided, or has expired."""

    event = "approval-decided"


class QuestionUpdate(Update, frozen=True):
    """The fields of a `QuestionView`, and `at`."""

    question_id: str
    prompt: str
    step_id: str | None
    expires_at: datetime
    answer: str | None
    answer_version: int | None
    answer_source: Source | None
    at: At


class QuestionAsked(QuestionUpdate, frozen=True):
    """The user is asked, and their next message answers. The stream stays open while the turn waits."""

    event = "question-asked"


class QuestionAnswered(QuestionUpdate, frozen=True):
    """The turn has its answer, and goes on."""

    event = "question-answered"


class PlanFinal(Update, frozen=True):
    """The turn's answer is a new version of the conversation's document."""

    event = "plan-final"
    plan: Annotated[str, Meta(description="The whole document.")]
    notice: Notice = None


class Clarified(Update, frozen=True):
    """The turn's answer is a reply, which leaves the document alone."""

    event = "clarified"
    reply: Annotated[str, Meta(description="The whole reply.")]
    notice: Notice = None


class Error(Update, frozen=True):
    """The turn failed."""

    event = "error"
    code: ErrorCode
    error: ErrorText
    agent: Annotated[str | None, Meta(description="The agent whose step failed, if one did.")]


class Complete(Update, frozen=True):
    """The last event, exactly once, however the turn ended. A stream that ends without it was cut."""

    event = "complete"
    status: Annotated[TurnStatus, Meta(description="How it ended.")]
    version: Annotated[int, Meta(description="The number of the turn's last event in the log.")]
    usage: Annotated[Tokens, Meta(description="Of the whole turn.")]
    at: At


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
