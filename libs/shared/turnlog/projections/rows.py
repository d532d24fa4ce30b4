"""The rows that follow from events. Appending, replaying, forking and importing all use this."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from turnlog.context.transcript import transcript
from turnlog.domain import events as e
from turnlog.domain.codec import Json
from turnlog.domain.evolve import evolve, evolve_turn
from turnlog.domain.ids import derived_id
from turnlog.domain.messages import Message
from turnlog.domain.state import Conversation, Step, Turn

Row = dict[str, Any]


def approval_view(conversation_id: str, turn: Turn, approval_id: str) -> Json:
    approval = turn.approvals[approval_id]
    request, call, decision = approval.request, approval.call, approval.decision
    if decision is None:
        status = "closed" if turn.ended else "open"
    else:
        status = "expired" if decision.expired else "approved" if decision.approve else "refused"
    return {
        "approvalId": approval_id,
        "conversationId": conversation_id,
        "turnId": turn.id,
        "stepId": request.step_id,
        "callId": request.call_id,
        "prompt": request.prompt,
        "tool": call and call.name,
        "arguments": call and call.checked,
        "by": "owner" if request.owner_only else "anyone",
        "expiresAt": request.expires_at,
        "status": status,
        "approve": decision and decision.approve,
        "feedback": decision and decision.feedback,
        "decidedBy": {"owner": decision.owner, "user": decision.user} if decision and decision.owner else None,
    }


class Projection:
    """Applies records to a state, and gathers the latest value of each row that they touch."""

    def __init__(self, conversation_id: str, state: Conversation | None, records: Iterable[e.Record] = ()) -> None:
        self.id, self.state = conversation_id, state
        self.head: Row = {}
        """The columns of the conversation's own row that have changed."""
        self.rows: dict[str, dict[object, Row]] = {}
        """By table, then by key."""
        self.ended: Turn | None = None
        """The last turn that these records ended."""
        for record in records:
            self.add(record)

    def _put(self, table: str, key: object, **row: object) -> None:
        self.rows.setdefault(table, {})[key] = {"conversation_id": self.id, **row}

    def add(self, record: e.Record) -> None:
        before, event = self.state, record.event
        state = self.state = evolve(self.id, before, record)
        turn = state.turn
        if before and isinstance(event, e.TurnEnded):
            turn = self.ended = evolve_turn(before.turn, record)
        self._head(state, record)
        if turn is None:
            return
        if isinstance(event, e.TurnAccepted | e.TurnPaused | e.ApprovalDecided | e.TurnEnded):
            self._turn(state, turn)
        if isinstance(event, e.ApprovalRequested | e.ApprovalDecided):
            self._approval(turn, event.approval_id)
        elif isinstance(event, e.TurnEnded):
            for approval_id in turn.approvals:
                self._approval(turn, approval_id)
        elif isinstance(event, e.TurnAccepted) and event.threads == "fork_per_agent":
            self._thread(turn, derived_id(self.id, turn.id), None, None, [Message("user", event.message)])
        elif isinstance(event, e.StepCompleted) and turn.accepted.threads != "none":
            self._step_thread(turn, turn.steps[event.step_id])

    def _head(self, state: Conversation, record: e.Record) -> None:
        turn = state.turn
        # A running turn is due from its start, so the indexed value stays the same while it runs.
        due_at = turn and (turn.next_timer if turn.status == "waiting" else turn.since)
        self.head |= {"version": state.version, "updated_at": record.at, "due_at": due_at}
        if record.turn_id is None or turn is None or isinstance(record.event, e.TurnAccepted):
            self.head |= {"title": state.title, "last_activity": state.last_activity}
        if turn is None:
            self.head["snapshot"] = state
        if record.version == 1 or isinstance(record.event, e.ConversationForked):
            self.head["one_shot"] = state.one_shot
        if record.version == 1:
            self.head |= {"id": self.id, "owner": state.owner, "end_user": state.user, "workflow": state.workflow}
            self.head["session_id"] = state.session_id

    def _turn(self, state: Conversation, turn: Turn) -> None:
        completed = turn.status == "completed"
        self._put(
            "turns",
            turn.id,
            first_version=turn.first_version,
            id=turn.id,
            status=turn.status,
            started_at=turn.started_at,
            workflow_version=turn.accepted.workflow_version,
            last_version=turn.version if turn.ended else None,
            number=state.completed_turns if completed else None,
            plan_number=state.plans if completed and turn.routed and turn.routed.produces == "plan" else None,
            answer_version=turn.answer_ref,
        )

    def _approval(self, turn: Turn, approval_id: str) -> None:
        view = approval_view(self.id, turn, approval_id)
        is_open = view["status"] == "open"
        self._put("approvals", approval_id, id=approval_id, open=is_open, expires_at=view["expiresAt"], view=view)

    def _step_thread(self, turn: Turn, step: Step) -> None:
        policy, messages = turn.accepted.threads, transcript(turn, step)
        messages = [
            replace(m, opaque=None, tool_calls=tuple(replace(c, opaque=None, checked=None) for c in m.tool_calls))
            for m in messages
        ]
        if policy == "shared":
            self._thread(turn, derived_id(self.id), None, None, messages, step.agent)
        elif policy == "per_agent":
            self._thread(turn, derived_id(self.id, None, step.agent), step.agent, None, messages, step.agent)
        else:
            thread_id, root = derived_id(self.id, turn.id, step.agent), derived_id(self.id, turn.id)
            self._thread(turn, thread_id, step.agent, root, messages if step.input else messages[1:], step.agent)

    def _thread(
        self,
        turn: Turn,
        thread_id: str,
        agent: str | None,
        parent_id: str | None,
        messages: list[Message],
        author: str | None = None,
    ) -> None:
        # One row for all of a step's messages keeps them together, whatever ran beside it.
        self._put(
            "thread_entries",
            turn.version,
            version=turn.version,
            turn_version=turn.first_version,
            thread_id=thread_id,
            thread_agent=agent,
            parent_id=parent_id,
            author=author,
            messages=messages,
        )
