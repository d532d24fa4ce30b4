"""The one way from a log to a caller. `viewer_for` decides what they may see and set, before any wire format."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from turnlog import views as v
from turnlog.domain.codec import Json
from turnlog.domain.conversations import Conversation
from turnlog.domain.errors import Forbidden
from turnlog.domain.events import Record
from turnlog.domain.messages import Message
from turnlog.domain.turns import Turn
from turnlog.projections import updates as u
from turnlog.projections import views
from turnlog.projections.end_user_events import event_data
from turnlog.projections.end_user_view import EndUserView, not_allowed
from turnlog.projections.history import RecentHistory
from turnlog.projections.log_lines import event_line
from turnlog.requests import Steering
from turnlog.workflow.definition import Definition, Sight


@dataclass(frozen=True)
class Viewer:
    """A caller, looking at one workflow and perhaps at one of its conversations."""

    conversation_id: str = ""
    conversations_user: str | None = None
    acts_as_user: bool = False
    limits: EndUserView | None = None
    """None for the owner, who sees and sets everything."""

    def check_steering(self, steering: Steering, history: Sequence[Message] = ()) -> None:
        if self.limits:
            self.limits.check_steering(steering, history)

    def sees(self, sight: Sight) -> bool:
        return self.limits is None or self.limits.sees(sight)

    def check_sees(self, sight: Sight) -> None:
        if not self.sees(sight):
            raise not_allowed(f"read {sight}", "users.see")

    def check_is_owner(self, what: str) -> None:
        if self.limits:
            raise Forbidden("user.not_allowed", f"An end user may not read {what}.")

    def holds_text(self, turn: Turn) -> bool:
        return self.limits is not None and self.limits.holds_text(turn)

    def shows_text(self, turn: Turn, agent: str) -> bool:
        return self.limits is None or self.limits.shows_text(turn, agent)

    def workflow(self, view: v.WorkflowView) -> v.WorkflowView:
        return self.limits.workflow(view) if self.limits else view

    def conversation(self, state: Conversation, recent: RecentHistory, plan: str | None) -> v.ConversationView:
        view = views.conversation(state, recent, plan)
        return self.limits.conversation(view) if self.limits else view

    def history_message(self, message: v.HistoryMessage) -> v.HistoryMessage | None:
        return self.limits.history_message(message) if self.limits else message

    def plan_version(self, version: v.PlanVersion) -> v.PlanVersion:
        return self.limits.plan_version(version) if self.limits else version

    def _addressed(self, approval: v.ApprovalView) -> v.ApprovalView:
        may_decide = approval.by == "anyone" or not self.acts_as_user
        return approval.model_copy(update={"user": self.conversations_user, "may_decide": may_decide})

    def approval(self, approval: v.ApprovalView) -> v.ApprovalView:
        view = self._addressed(approval)
        return self.limits.approval(view) if self.limits else view

    def turn(self, turn: Turn, now: datetime) -> v.TurnView:
        view = views.turn(self.conversation_id, turn, now)
        view.user, view.approvals = self.conversations_user, [self._addressed(each) for each in view.approvals]
        return self.limits.turn(turn, view) if self.limits else view

    def update(self, turn: Turn, update: u.Update) -> u.Update | None:
        if isinstance(update, u.ApprovalUpdate):
            update = type(update)(self._addressed(update.approval))
        return self.limits.update(turn, update) if self.limits else update

    def event(self, turn: Turn | None, record: Record) -> Json:
        """Only with `limits` is the record's turn needed."""
        line = event_line(record)
        if self.limits:
            line["data"] = event_data(self.limits, turn, record.event, line["data"])
        return line

    def thread_message(self, turn: Turn | None, agent: str | None, message: Message) -> v.ThreadMessage | None:
        """Only with `limits` is the message's turn needed."""
        view = views.thread_message(agent, message)
        if self.limits is None:
            return view
        return self.limits.thread_message(turn, view) if turn else None


@dataclass(frozen=True)
class Role:
    """How a caller stands to the data that it can reach."""

    user: str | None = None
    """The end user that it is, or acts for."""
    user_view: bool = False
    """It is not trusted, or relays for someone who is not."""


def viewer_for(role: Role, definition: Definition | None, conversation_id: str = "", user: str | None = None) -> Viewer:
    """`definition` is the workflow's current one, and `user` the conversation's."""
    return Viewer(conversation_id, user, role.user is not None, EndUserView(definition) if role.user_view else None)
