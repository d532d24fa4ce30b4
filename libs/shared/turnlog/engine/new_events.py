"""Events in the making. Each is applied at once, so that the next rule sees its effect."""

from datetime import datetime

from turnlog.domain.events import ConversationEvent, Event, Record
from turnlog.domain.evolve import evolve
from turnlog.domain.state import Conversation, Turn


class NewEvents:
    def __init__(self, state: Conversation, now: datetime) -> None:
        self.state, self.now = state, now
        self.records: list[Record] = []

    @property
    def turn(self) -> Turn:
        assert self.state.turn is not None
        return self.state.turn

    def add(self, event: Event, turn_id: str | None = None) -> None:
        if turn_id is None and not isinstance(event, ConversationEvent):
            turn_id = self.turn.id
        record = Record(self.state.version + 1, turn_id, self.now, event)
        self.state = evolve(self.state.id, self.state, record)
        self.records.append(record)
