"""The rows that follow from events. Appending, replaying, forking and importing all use this."""

from collections.abc import Iterable, Sequence
from typing import Any

from turnlog.domain import events as e
from turnlog.domain.conversations import Conversation, evolve
from turnlog.domain.files import Attachment
from turnlog.domain.messages import Message
from turnlog.domain.past import Replacing
from turnlog.domain.titles import opening_of
from turnlog.domain.turn_events import evolve_turn
from turnlog.domain.turns import Turn
from turnlog.domain.waits import ApprovalWait
from turnlog.projections import views
from turnlog.projections.search import searchable
from turnlog.projections.spending import spending_rows
from turnlog.projections.threads import ENDS_TRANSCRIPT, Thread, root_thread, thread_messages, thread_of

Row = dict[str, Any]
_CHANGES_STATUS = e.TurnAccepted | e.TurnPaused | e.WaitEnded | e.TurnEnded
_OF_APPROVAL = e.ApprovalRequested | e.ApprovalDecided


class Projection:
    """Applies records to a state, and gathers the latest value of each row that they touch."""

    def __init__(self, conversation_id: str, state: Conversation | None, records: Iterable[e.Record] = ()) -> None:
        self.id, self.state = conversation_id, state
        self.head: Row = {}
        """The columns of the conversation's own row that have changed."""
        self.rows: dict[str, dict[object, Row]] = {}
        """By table, then by key."""
        for record in records:
            self.add(record)

    def _put(self, table: str, key: object, **row: object) -> None:
        self.rows.setdefault(table, {})[key] = {"conversation_id": self.id, **row}

    def add(self, record: e.Record) -> None:
        self.add_evolved(record, *evolve(self.id, self.state, record))

    def add_evolved(self, record: e.Record, state: Conversation, ended: Turn | None) -> None:
        """For a caller that already has what `evolve` gives for the record."""
        event = record.event
        before, self.state, turn = self.state, state, ended or state.turn
        self._head(state, record)
        self._words(state, event)
        if isinstance(event, e.WithFiles):
            self._file_uses(record.version, e.attachments_in(event))
        if isinstance(event, e.TurnWithdrawn):
            self._turn(state, evolve_turn(None, record))
        elif isinstance(event, e.TurnRated):
            self._feedback(record.version, event)
        elif isinstance(event, e.ApprovalSettled) and before:
            asked = next(each for each in before.background if each.wait.id == event.approval_id)
            self._approval(asked.turn_id, asked.wait.settled(event, record.version))
        if turn is None:
            return
        if isinstance(event, _CHANGES_STATUS):
            self._turn(state, turn)
        if isinstance(event, e.TurnPaused | e.TurnEnded):
            self._spending(turn)
        if isinstance(event, _OF_APPROVAL) and (approval := turn.approval(event.approval_id)):
            self._approval(turn.id, approval)
        elif isinstance(event, e.QuestionAnswered):
            self._put("answers", event.message_id, id=event.message_id, turn_id=turn.id)
        elif isinstance(event, e.TurnEnded):
            for wait in turn.approvals:
                self._approval(turn.id, wait)
            if turn.status == "completed" and (replacing := turn.accepted.replaces):
                self._replacement(turn, replacing)
        elif isinstance(event, e.TurnAccepted) and event.threads == "fork_per_agent":
            self._thread_entry(turn, root_thread(self.id, turn), None, [Message("user", event.for_model)])
        elif isinstance(event, ENDS_TRANSCRIPT):
            step = turn.steps[event.step_id]
            if thread := thread_of(self.id, turn, step.agent):
                self._thread_entry(turn, thread, step.agent, thread_messages(turn, step))

    def _head(self, state: Conversation, record: e.Record) -> None:
        turn = state.turn
        # A running turn is due from its start, so the indexed value stays the same while it runs.
        due_at = turn.since if turn and turn.status == "running" else state.next_timer
        self.head |= {
            "version": state.version,
            "updated_at": record.at,
            "due_at": due_at,
            "status": views.status(state),
        }
        if record.turn_id is None or turn is None or isinstance(record.event, e.TurnAccepted):
            self.head |= {"title": state.shown_title, "last_activity": state.last_activity}
        if turn is None:
            self.head["snapshot"] = state
        if record.version == 1 or isinstance(record.event, e.ConversationForked):
            self.head |= {"one_shot": state.one_shot, "own_from": record.version}
        if record.version == 1:
            self.head |= {"id": self.id, "owner": state.owner, "end_user": state.user, "workflow": state.workflow}
            self.head["session_id"] = state.session_id

    def _words(self, state: Conversation, event: e.Event) -> None:
        # A title that nobody set is the start of a message, so its words are not stored twice.
        if isinstance(event, e.ConversationCreated | e.ConversationRenamed):
            self.head["title_words"] = searchable(event.title)
        elif isinstance(event, e.TurnAccepted) and state.is_new and (opening := opening_of(event)):
            self.head["message_words"] = searchable(state.first_message, opening)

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
            answered=(turn.answered or None) if completed else None,
        )

    def _file_uses(self, version: int, attachments: Sequence[Attachment]) -> None:
        for position, each in enumerate(attachments):
            self._put("file_uses", (version, position), version=version, position=position, file_id=each.file_id)

    def _feedback(self, version: int, rated: e.TurnRated) -> None:
        by_user = rated.user is not None
        self._put(
            "feedback",
            (rated.turn_id, by_user),
            turn_id=rated.turn_id,
            by_user=by_user,
            score=rated.score,
            version=version,
        )

    def _spending(self, turn: Turn) -> None:
        for row in spending_rows(turn):
            self._put("spending", (turn.id, row["position"]), **row)

    def _replacement(self, turn: Turn, replacing: Replacing) -> None:
        self._put(
            "replacements",
            turn.id,
            until_version=turn.first_version,
            from_version=replacing.first_version,
            version=turn.version,
            turn_id=turn.id,
        )

    def _approval(self, turn_id: str, wait: ApprovalWait) -> None:
        view = views.approval(self.id, turn_id, wait)
        self._put(
            "approvals",
            view.approval_id,
            id=view.approval_id,
            open=view.status == "open",
            expires_at=view.expires_at,
            settled_version=wait.settled_version,
            view=view.model_dump(by_alias=True, exclude_defaults=True),  # Rows of earlier releases stay as they are.
        )

    def _thread_entry(self, turn: Turn, thread: Thread, author: str | None, messages: Sequence[Message]) -> None:
        # One row for all of a step's messages keeps them together, whatever ran beside it.
        self._put(
            "thread_entries",
            turn.version,
            version=turn.version,
            turn_version=turn.first_version,
            thread_id=thread.id,
            thread_agent=thread.agent,
            parent_id=thread.parent_id,
            author=author,
            messages=messages,
        )
