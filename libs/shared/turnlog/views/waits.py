"""What a turn asks of people: answers and approvals."""

from datetime import datetime
from typing import Literal

from turnlog.domain.codec import Json
from turnlog.domain.sources import Source
from turnlog.views.base import View

ApprovalStatus = Literal["open", "approved", "refused", "expired", "closed"]


class QuestionView(View):
    question_id: str
    """For a message's `answers`."""
    prompt: str
    """What the user is asked."""
    step_id: str | None
    """Of the agent that asks. Null for an `ask` step."""
    expires_at: datetime
    """With no answer by then, the turn ends as `rejected`."""
    answer: str | None
    """The message that answered it. Null while it is open."""
    answer_version: int | None
    """The number of the event that holds the answer."""
    answer_source: Source | None = None
    """Who answered: `user`, or `owner` if staff did in their place."""


class Decider(View):
    owner: str
    """The owner of the conversation."""
    user: str | None
    """The end user who decided. Null if the owner did."""


class ApprovalView(View):
    approval_id: str
    """For the decision."""
    conversation_id: str
    """The conversation that it is in."""
    turn_id: str
    """The turn that asked for it."""
    step_id: str | None
    """The step that wants to call a tool. Null for an approval step, like `callId`, `tool` and `arguments`."""
    call_id: str | None
    """The tool call that waits."""
    prompt: str
    """What the approver is asked."""
    tool: str | None
    """The tool's name."""
    arguments: Json | None
    """What the model wants to call the tool with."""
    by: Literal["anyone", "owner"]
    """Who may decide it."""
    expires_at: datetime
    """With no decision by then, it counts as refused."""
    status: ApprovalStatus
    """It is `closed` if its turn ended before a decision."""
    approve: bool | None
    """The decision, once there is one."""
    feedback: str | None
    """The approver's words for the model."""
    decided_by: Decider | None
    """Who decided it."""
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
