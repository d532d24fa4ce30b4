"""The parts that several answers share."""

from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class View(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        from_attributes=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )


class Problem(View, extra="allow"):
    """An error. Some add fields: `conversation.busy` has the unfinished turn's `turnId`, `status` and `approvalIds`."""

    code: str
    """A stable name for the cause, such as `conversation.not_found`."""
    error: str
    """A sentence for people."""


class UsageView(View):
    """Tokens and their cost. Each is null where no provider said, and for an end user who may not see costs."""

    input: int | None
    """Tokens of prompts."""
    cached: int | None
    """The part of `input` that was read from a provider's cache."""
    output: int | None
    """Tokens of replies."""
    cost: float | None = None
    """US dollars; null if the price of any call is unknown."""


class FileView(View):
    file_id: str
    """For a message's `attachments`, and for reading the file back."""
    name: str
    """The name that it was uploaded under."""
    media_type: str
    """As found from its bytes, such as `image/png`."""
    size: int
    """In bytes."""


class ToolCallView(View):
    call_id: str
    """Names the call within its step."""
    name: str
    """The tool."""
    arguments: Any
    """As the model gave them."""
    result: str | None = None
    """What the model was told. Null until the call returns."""
    is_error: bool = False
    """The call failed or was refused."""
    exception: str | None = None
    """The words of an unexpected exception. The model is told only its type."""
