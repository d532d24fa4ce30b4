"""The part of the chat transport's request that turnlog reads."""

from typing import Annotated, NamedTuple

from pydantic import Field, StrictBool

from turnlog.requests import Decision, Label
from turnlog_gateway.api.content_parts import ContentPart
from turnlog_gateway.api.front_ends import Lenient, Listed, MessageOptions, PauseId


class UiApproval(Lenient):
    id: str
    """As the stream gave it."""
    approved: StrictBool | None = None
    """The decision, once the user has made one."""
    reason: Annotated[str, Field(max_length=10_000)] | None = None
    """Words for the model."""


class UiPart(ContentPart):
    state: str | None = None
    """Of a tool's part, such as `approval-responded`."""
    tool_call_id: Annotated[str | None, Field(alias="toolCallId")] = None
    """The call that a tool's part shows."""
    approval: UiApproval | None = None
    """The approval that the call waits for."""


class UiMessage(Lenient):
    id: str | None = None
    """The front end's id for it."""
    role: str
    """`user` or `assistant`. Others are ignored."""
    metadata: object = None
    """As the stream gave it. It tells which question the user was shown."""
    parts: Annotated[list[UiPart], Field(fail_fast=True)]
    """Its text, files and tool calls."""


class Asked(NamedTuple):
    """An approval that the front end shows, on the tool part of `tool_call_id`."""

    id: PauseId
    tool_call_id: str
    decision: Decision | None


class Shown(NamedTuple):
    """The message that a response goes on in."""

    asked: list[Asked]
    tool_call_ids: set[str | None]


def _asked(part: UiPart, approval: UiApproval) -> Asked:
    pause, decision = PauseId.parse(approval.id), None
    if approval.approved is not None:
        decision = Decision(approval_id=pause.approval_id, approve=approval.approved, feedback=approval.reason)
    return Asked(pause, part.tool_call_id or "", decision)


class UiChat(MessageOptions):
    id: Annotated[Label, Field(examples=["chat-1"])]
    """Any name for the chat. Its first use makes the conversation."""
    messages: Annotated[
        list[UiMessage],
        Field(
            fail_fast=True,
            min_length=1,
            examples=[[{"id": "1", "role": "user", "parts": [{"type": "text", "text": "Rome"}]}]],
        ),
    ]
    """Only what is new is read: the conversation has its own history. Their ids tell of an edit."""

    @property
    def listed(self) -> list[Listed]:
        return [
            Listed(index, message.id, list(message.parts), f"messages[{index}].parts")
            for index, message in enumerate(self.messages)
            if message.role == "user"
        ]

    @property
    def ends_with_user(self) -> bool:
        return self.messages[-1].role == "user"

    @property
    def _last_answer(self) -> UiMessage | None:
        return next((message for message in reversed(self.messages) if message.role == "assistant"), None)

    def question_in(self, turn_id: str) -> object:
        """The id of that turn's question, if the last answer ended with one."""
        metadata = self._last_answer.metadata if self._last_answer else None
        return metadata.get("questionId") if isinstance(metadata, dict) and metadata.get("turnId") == turn_id else None

    @property
    def shown(self) -> Shown:
        return Shown(
            self.asked, {part.tool_call_id for part in self._last_answer.parts} if self._last_answer else set()
        )

    @property
    def asked(self) -> list[Asked]:
        """The approvals of the last answer that have no outcome yet."""
        return [
            _asked(part, part.approval)
            for part in (self._last_answer.parts if self._last_answer else ())
            if part.approval and part.state in ("approval-requested", "approval-responded")
        ]
