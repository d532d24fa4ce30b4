"""The bodies that the API takes. Their docstrings and examples are the API reference."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StringConstraints, model_validator
from pydantic.alias_generators import to_camel

from turnlog.domain.codec import Json
from turnlog.domain.errors import Invalid
from turnlog.domain.events import LAST_VERSION
from turnlog.domain.files import MAX_ATTACHMENTS
from turnlog.workflow.fields import OnBusy, Seconds

_MOST_FIELDS = 100
_MOST_PROBLEMS = 5
Title = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
Label = Annotated[str, StringConstraints(min_length=1, max_length=256)]
Text = Annotated[
    str,
    Field(
        description="What to say to the workflow. At most 100,000 characters. Blank only beside attachments.",
        examples=["Three days in Lisbon for two, 900 EUR"],
    ),
]
WorkflowName = Annotated[str, Field(description="The name of a workflow.", examples=["travel"])]
Inputs = Annotated[
    Json | None,
    Field(
        description="Values for templates and tools. A message's override the conversation's, which override the "
        "workflow's. They are logged, so keep secrets out."
    ),
]
ProviderName = Annotated[Label | None, Field(description="Call this provider's models in place of the default's.")]
RouteName = Annotated[Label | None, Field(description="Take this route without asking the router.")]
WhenBusy = Annotated[
    OnBusy | None,
    Field(
        description="With a turn unfinished, `reject` gives 409, `queue` waits behind it and `interrupt` cancels it. "
        "The default is the workflow's `on_busy`."
    ),
]
SessionId = Annotated[Label | None, Field(description="Groups the threads of conversations. By default, a new one.")]
_ADDED_LATER = Field(exclude_if=lambda value: value is None)
"""A request that does not use the field keeps the fingerprint that an earlier release gave it."""


class Steering(NamedTuple):
    """What a request sets beside its message."""

    inputs: Json | None = None
    route: str | None = None
    provider: str | None = None
    delay: float | None = None


UsageKey = Literal["user", "workflow", "model", "day"]


class ConversationFilters(NamedTuple):
    search: str | None = None
    workflow: str | None = None
    session_id: str | None = None
    user: str | None = None
    status: str | None = None


class Body(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, extra="forbid", use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _few_fields(cls, given: Any) -> Any:
        # An error is built for each unknown field, and one body has room for 100,000.
        if isinstance(given, dict) and len(given) > _MOST_FIELDS:
            raise ValueError(f"there are over {_MOST_FIELDS} fields")
        return given


class NewConversation(Body):
    workflow: WorkflowName = "travel"
    title: Title | None = None
    """By default, the start of the first message."""
    session_id: SessionId = None
    inputs: Inputs = None


class NewTitle(Body):
    title: Annotated[Title, Field(examples=["Lisbon in May"])]
    """The conversation's new title."""


class FileReference(Body):
    file_id: Label
    """From `POST /api/files`."""


Attachments = Annotated[
    Annotated[list[FileReference], Field(max_length=MAX_ATTACHMENTS)] | None,
    Field(description="Files that were uploaded before."),
    _ADDED_LATER,
]


class NewMessage(Body):
    message: Text
    attachments: Attachments = None
    inputs: Inputs = None
    provider: ProviderName = None
    route: RouteName = None
    expected_version: Annotated[int, Field(ge=0, le=LAST_VERSION)] | None = None
    """Refuse with 409 unless the conversation is at this version."""
    on_busy: WhenBusy = None
    answers: Annotated[Label | None, _ADDED_LATER] = None
    """A `questionId`. Refuse with 409 unless that question is open."""
    delay: Annotated[Seconds | None, _ADDED_LATER] = None
    """Answer 202, and queue the turn after this long: seconds, or a text such as `2h`. Not for end users."""
    unless_replied: Annotated[StrictBool | None, _ADDED_LATER] = None
    """With `delay`: cancel the turn if the user writes first."""
    replaces: Annotated[Label | None, _ADDED_LATER] = None
    """The id of a turn to edit or regenerate. If this one completes, that and all after it leave the history."""

    @property
    def steering(self) -> Steering:
        return Steering(self.inputs, self.route, self.provider, self.delay)


class NewRun(Body):
    workflow: WorkflowName
    message: Text
    attachments: Attachments = None
    inputs: Inputs = None
    session_id: SessionId = None
    provider: ProviderName = None

    def as_message(self) -> NewMessage:
        return NewMessage(
            message=self.message, attachments=self.attachments, inputs=self.inputs, provider=self.provider
        )


class NewFork(Body):
    after_turn: str | None = None
    """The id of the last turn to copy. By default, the last that has ended."""


class Decision(Body):
    approval_id: str
    """One of the turn's open `approvals`."""
    approve: Annotated[StrictBool, Field(examples=[True])]
    """False refuses it."""
    feedback: Annotated[str, Field(max_length=10_000)] | None = None
    """Words for the model, which may repeat them to the user."""
    arguments: Annotated[Json | None, _ADDED_LATER] = None
    """From the owner only: the tool is called with these in place of the model's."""
    note: Annotated[Annotated[str, Field(max_length=10_000)] | None, _ADDED_LATER] = None
    """From the owner only, and shown to nobody else."""


class Feedback(Body):
    score: Literal[1, -1]
    """A thumb up or down."""
    comment: Annotated[str, Field(max_length=10_000)] | None = None
    """What was good or bad."""


class TravelRequest(Body):
    request: Text


def invalid_request(problems: Iterable[tuple[Sequence[str | int], str]]) -> Invalid:
    """From where each problem is in a body, and what it is."""
    shown = [f"{'.'.join(map(str, location))[:100]}: {text}" for location, text in islice(problems, _MOST_PROBLEMS)]
    return Invalid("request.invalid", "; ".join(shown) + ".")
