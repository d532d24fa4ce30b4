"""The part of AG-UI's RunAgentInput that turnlog reads. The protocol's own models are slow to import."""

from typing import Annotated, Any, Literal

from pydantic import Field, StrictBool

from turnlog.domain.codec import Json
from turnlog.domain.errors import Invalid
from turnlog.requests import Body, Decision, Label
from turnlog_gateway.api.content_parts import MessageContent
from turnlog_gateway.api.front_ends import Lenient, Listed, MessageOptions, PauseId


class AguiMessage(Lenient):
    id: str | None = None
    """The front end's id for it."""
    role: str
    """Only messages of the `user` start a turn."""
    content: MessageContent | Json | None = None
    """Text, or parts with inline files."""


class AguiAnswer(Body):
    # Unknown fields are refused: with edited arguments ignored, a call would run that nobody approved.
    approved: StrictBool
    """False refuses the approval."""
    feedback: Annotated[str, Field(max_length=10_000)] | None = None
    """Words for the model."""
    edited_args: Json | None = None
    """From the owner only: the tool is called with these in place of the model's."""


class AguiResume(Lenient):
    interrupt_id: str
    """From the run that ended with the interrupt."""
    status: Literal["resolved", "cancelled"]
    """Whether the user has decided it or dismissed it."""
    payload: AguiAnswer | None = None
    """Required with `resolved`. `cancelled` refuses the approval."""

    def decision(self) -> Decision:
        answer = AguiAnswer(approved=False) if self.status == "cancelled" else self.payload
        if answer is None:
            raise Invalid(
                "request.invalid", 'resume: a resolved interrupt needs a payload {"approved": true or false}.'
            )
        approval_id = PauseId.parse(self.interrupt_id).approval_id
        return Decision(
            approval_id=approval_id, approve=answer.approved, feedback=answer.feedback, arguments=answer.edited_args
        )


class AguiInput(Lenient):
    """AG-UI's RunAgentInput. `tools` and `context` are ignored."""

    thread_id: Annotated[Label, Field(examples=["thread-1"])]
    """Any name for the conversation. Its first use makes it."""
    run_id: Annotated[Label, Field(examples=["run-1"])]
    """Any name for this request. It serves as the idempotency key."""
    messages: Annotated[
        list[AguiMessage], Field(fail_fast=True, examples=[[{"id": "1", "role": "user", "content": "Rome"}]])
    ]
    """Only what is new is read: the conversation has its own history. Their ids tell of an edit."""
    state: Any = None
    """The front end's state. turnlog's snapshots keep its keys."""
    forwarded_props: MessageOptions | None = None
    """Settings for the new turn."""
    resume: Annotated[list[AguiResume], Field(fail_fast=True)] | None = None
    """Decisions on the interrupts that the last run ended with."""

    @property
    def listed(self) -> list[Listed]:
        return [
            Listed(index, message.id, message.content, f"messages[{index}].content")
            for index, message in enumerate(self.messages)
            if message.role == "user" and not isinstance(message.content, dict)
        ]

    def state_with(self, ours: Json) -> Json:
        return (self.state if isinstance(self.state, dict) else {}) | ours
