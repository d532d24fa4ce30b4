"""What Chat Completions takes and answers with."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from turnlog.domain.codec import Json
from turnlog.domain.errors import Invalid, TooLarge
from turnlog.domain.messages import Message
from turnlog.requests import NewRun
from turnlog_gateway.api.content_parts import MessageContent, references, store_files, text_in, unsupported
from turnlog_gateway.conversations.service import Service
from turnlog_gateway.http.bodies import MAX_BODY_BYTES

_NO_TOOLS = "client-side tools. A workflow calls its own"


class _Described(BaseModel, use_attribute_docstrings=True):
    pass


class ChatMessage(_Described, strict=True):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    """`tool` and `function` are refused: a workflow calls its own tools."""
    content: MessageContent | None = None
    """Text, or parts. Only the user's may have files."""
    tool_calls: list[Any] | None = None
    """Refused unless it is empty."""

    async def message(self, service: Service, place: str) -> Message:
        if self.role == "tool" or self.role == "function" or self.tool_calls:
            raise unsupported(place, _NO_TOOLS)
        attachments = await store_files(service, self.content, f"{place}.content")
        if attachments and self.role != "user":
            raise unsupported(place, "files in messages other than the user's")
        return Message(
            "system" if self.role == "developer" else self.role, text_in(self.content), attachments=attachments
        )


class StreamOptions(_Described, strict=True):
    include_usage: bool | None = None
    """Send a last chunk with `usage`."""


class ChatRequest(_Described, strict=True):
    """Other parameters, such as `tools`, `temperature` and `max_tokens`, are ignored: the workflow sets them."""

    model: Annotated[str, Field(examples=["travel"])]
    """A workflow."""
    messages: Annotated[
        list[ChatMessage], Field(fail_fast=True, min_length=1, examples=[[{"role": "user", "content": "Rome"}]])
    ]
    """The last that is not a system message must be the user's."""
    stream: bool | None = None
    """Answer with server-sent chunks."""
    stream_options: StreamOptions | None = None
    """Read only with `stream`."""
    inputs: Json | None = None
    """The run's inputs."""
    n: Annotated[int, Field(ge=1)] | None = None
    """Refused above 1."""
    tool_choice: str | Json | None = None
    """Refused unless it is `none` or `auto`."""
    function_call: str | Json | None = None
    """Refused unless it is `none` or `auto`."""
    response_format: Json | None = None
    """Refused unless its type is `text`."""
    modalities: Annotated[list[str], Field(fail_fast=True)] | None = None
    """Refused unless it is `text` alone."""
    logprobs: bool | None = None
    """Refused if true."""
    web_search_options: Json | None = None
    """Refused."""

    def _check(self) -> None:
        answer_type = (self.response_format or {}).get("type", "text")
        for name, asked, what in (
            ("n", (self.n or 1) > 1, "more than one choice"),
            ("tool_choice", self.tool_choice not in (None, "none", "auto"), _NO_TOOLS),
            ("function_call", self.function_call not in (None, "none", "auto"), _NO_TOOLS),
            ("response_format", answer_type != "text", "a format for the answer. Give the agent an `output` schema"),
            ("modalities", set(self.modalities or ()) - {"text"}, "answers other than text"),
            ("logprobs", self.logprobs, "log probabilities"),
            ("web_search_options", self.web_search_options is not None, "search. Give an agent a search tool"),
        ):
            if asked:
                raise unsupported(name, what)

    async def run(self, service: Service) -> tuple[NewRun, tuple[Message, ...]]:
        """The run, and its history."""
        self._check()
        history = [await message.message(service, f"messages[{index}]") for index, message in enumerate(self.messages)]
        last = max((index for index, message in enumerate(history) if message.role != "system"), default=0)
        if history[last].role != "user":
            raise Invalid("request.invalid", "messages: the last message must be the user's.", param="messages")
        if sum(len(message.content) for message in history) > MAX_BODY_BYTES:
            raise TooLarge("request.too_large", f"messages: their text is over {MAX_BODY_BYTES:,} characters.")
        new = history.pop(last)
        run = NewRun(
            workflow=self.model, message=new.content, attachments=references(new.attachments), inputs=self.inputs
        )
        return run, tuple(message for message in history if message.content.strip() or message.attachments)


class ChatAnswer(_Described):
    role: Literal["assistant"] = "assistant"
    """Always the assistant."""
    content: str
    """The run's plan or reply."""
    refusal: None = None
    """Always null."""
    reasoning_content: str | None
    """What the agents wrote on the way to the answer."""


class ChatChoice(_Described):
    index: int = 0
    """Always 0."""
    message: ChatAnswer
    """The answer."""
    logprobs: None = None
    """Always null."""
    finish_reason: Literal["stop"] = "stop"
    """A run that does not complete is an error instead."""


class ChatUsage(_Described):
    prompt_tokens: int
    """Of all the run's prompts."""
    completion_tokens: int
    """Of all its replies."""
    total_tokens: int
    """Their sum."""
    prompt_tokens_details: dict[str, int] | None
    """`cached_tokens`, if a provider said."""


class ChatCompletion(_Described):
    id: str
    """Names this answer."""
    object: Literal["chat.completion"] = "chat.completion"
    """The kind of object."""
    created: int
    """When the run started, in seconds since 1970."""
    model: str
    """The workflow."""
    choices: list[ChatChoice]
    """Always one."""
    usage: ChatUsage | None
    """Null if no provider said."""


class ChatModel(_Described):
    id: str
    """The workflow's name, for a request's `model`."""
    object: Literal["model"] = "model"
    """The kind of object."""
    created: int = 0
    """Always 0."""
    owned_by: str = "turnlog"
    """Always `turnlog`."""
    description: str
    """What the workflow does."""


class ChatModels(_Described):
    object: Literal["list"] = "list"
    """The kind of object."""
    data: list[ChatModel]
    """One for each workflow."""


class ChatError(_Described, extra="allow"):
    message: str
    """A sentence for people."""
    type: str
    """The class of error, by OpenAI's names."""
    param: str | None
    """The field at fault."""
    code: str
    """A stable name for the cause."""


class ChatProblem(_Described):
    error: ChatError
    """What went wrong."""
