"""The harness's counterpart of the client's `Stream`."""

import json
import uuid
from collections import deque
from collections.abc import Generator
from typing import Literal, Unpack

from turnlog.client.stream import ByOwner, Event, raise_if_failed
from turnlog.domain.errors import no_turn
from turnlog.domain.events import Record
from turnlog.domain.turns import Turn
from turnlog.engine.api_commands import decision_event, rating
from turnlog.engine.commands import Cancel, Decide
from turnlog.engine.waits import check_decision
from turnlog.projections.memory_log import MemoryLog
from turnlog.projections.model_calls import call_view, calls_in, nth_call, rebuilt_request
from turnlog.projections.turn_stream import TurnStream
from turnlog.projections.updates import START, Content, Numbered, Position, StepTexts
from turnlog.requests import Decision, Feedback, NewMessage
from turnlog.testing.access import OWNER, Access, body
from turnlog.views import CallView, RequestView, TurnView


class Stream:
    """Iterating gives the turn's events. It stops at the turn's end, or where a real stream would wait for a person."""

    def __init__(self, access: Access, conversation_id: str, turn_id: str, after: Position = START) -> None:
        self._access, self._driver = access, access.driver
        self.conversation_id, self.turn_id = conversation_id, turn_id
        self.texts = StepTexts()
        """What each step has written so far, by step id."""
        self._viewer = access.viewer_of(conversation_id)
        self._updates = TurnStream(self._viewer, turn_id, after)
        self._unread: deque[Numbered] = deque()

    def _turn(self) -> Turn:
        turn = self._access.log(self.conversation_id).turns.get(self.turn_id)
        if turn is None:
            raise no_turn(self.turn_id)
        return turn

    def moves_by_itself(self) -> bool:
        """It runs, or is queued with no person and no delay to wait for."""
        turn, ahead = self._turn(), self._access.log(self.conversation_id).state.turn
        if turn.status == "queued":
            return turn.not_before is None and not (ahead and ahead.status == "waiting")
        return turn.status == "running"

    def _read_log(self) -> None:
        turn, read = self._turn(), self._updates.turn
        first = read.version + 1 if read else turn.first_version
        for record in self._access.log(self.conversation_id).records[first - 1 : turn.version]:
            self._unread += self._updates.add_record(record)

    def __iter__(self) -> Generator[Event]:
        while True:
            self._read_log()
            if self._unread:
                position, update = self._unread.popleft()
                if isinstance(update, Content):
                    self.texts.add(update)
                yield Event(str(position), update.event, json.loads(update.data()))
            elif self.moves_by_itself():
                self._driver.run_next()
            else:
                return

    def turn(self) -> TurnView:
        """The turn as it is now."""
        return self._viewer.turn(self._turn(), self._driver.now)

    def result(self) -> TurnView:
        """The turn, once it completes or has an open approval or question. Raises TurnFailed if it ends otherwise."""
        while self.moves_by_itself() and not (self._turn().open_approvals or self._turn().open_question):
            self._driver.run_next()
        return raise_if_failed(self.turn())

    def cancel(self) -> TurnView:
        self._turn()
        command = Cancel(self.turn_id, by_user=self._access.user is not None, user_view=self._access.user_view)
        self._driver.execute(self.conversation_id, command)
        as_cancelled = self.turn()
        self._driver.run_due()
        return as_cancelled

    def rate(self, score: Literal[1, -1], comment: str | None = None) -> TurnView:
        feedback = body(Feedback, score=score, comment=comment)
        self._driver.execute(self.conversation_id, rating(self._turn(), feedback, self._access.user))
        return self.turn()

    def _own_records(self) -> list[Record]:
        self._viewer.check_is_owner("model calls")
        records = self._access.log(self.conversation_id).records[self._turn().first_version - 1 :]
        return [record for record in records if record.turn_id == self.turn_id]

    def calls(self) -> list[CallView]:
        return [call_view(n, call) for n, call in enumerate(calls_in(self._own_records()), start=1)]

    def request(self, n: int) -> RequestView:
        call, records = nth_call(self._own_records(), n), self._access.log(self.conversation_id).records
        then = MemoryLog(self.conversation_id, records[: self._turn().first_version])
        offered = self._driver.tool_sets.get(call.answer.tool_set)
        return rebuilt_request(self._driver.setup_in(then), then.state, records, call, offered)

    def answer(self, question_id: str, message: str) -> TurnView:
        access, new = self._access, body(NewMessage, message=message, answers=question_id)
        workflow = access.log(self.conversation_id).state.workflow
        self._driver.execute(self.conversation_id, access.start(access.new_id(), new, workflow))
        as_answered = self.turn()
        self._driver.run_due()
        return as_answered

    def decide(
        self, approval_id: str, approve: bool, feedback: str | None = None, **by_owner: Unpack[ByOwner]
    ) -> TurnView:
        decision = body(Decision, approval_id=approval_id, approve=approve, feedback=feedback, **by_owner)
        decided = decision_event(decision, str(uuid.uuid4()), OWNER, self._access.user)
        check_decision(self._turn().approval(approval_id), decided, self._driver.now)
        self._driver.execute(self.conversation_id, Decide(self.turn_id, decided))
        as_decided = self.turn()
        self._driver.run_due()
        return as_decided


def settled(access: Access, stream: Stream) -> TurnView:
    """The turn, once it completes or waits."""
    while stream.moves_by_itself():
        access.driver.run_next()
    return raise_if_failed(stream.turn())
