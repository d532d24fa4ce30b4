"""What one command does to a conversation."""

from datetime import datetime

from turnlog.domain.conversations import Conversation, evolve
from turnlog.domain.events import ConversationEvent, Event, Record
from turnlog.domain.turns import Turn
from turnlog.engine.commands import Command


class Change:
    """The rules add events to it. Each is applied at once, so that the next rule sees its effect."""

    def __init__(self, command: Command, before: Conversation | None, state: Conversation, now: datetime) -> None:
        self.command, self.before, self.state, self.now = command, before, state, now
        self.records: list[Record] = []
        self.ended: Turn | None = None
        """The turn that these records ended."""

    @property
    def turn(self) -> Turn:
        """The unfinished turn."""
        assert self.state.turn is not None
        return self.state.turn

    def add(self, event: Event, turn_id: str | None = None) -> None:
        if turn_id is None and not isinstance(event, ConversationEvent):
            turn_id = self.turn.id
        record = Record(self.state.version + 1, turn_id, self.now, event)
        self.state, ended = evolve(self.state.id, self.state, record)
        self.ended = ended or self.ended
        self.records.append(record)
