"""What one input did to a conversation."""

from turnlog.domain.events import Record
from turnlog.domain.immutable import Value
from turnlog.domain.state import Conversation, Turn
from turnlog.engine.pending import Call, pending


class Outcome(Value, frozen=True):
    before: Conversation | None
    state: Conversation
    records: tuple[Record, ...] = ()
    ended: Turn | None = None
    """The turn that these records ended."""

    def new_calls(self) -> dict[str, Call]:
        """The calls that these records made pending."""
        earlier, turn = self.before and self.before.turn, self.state.turn
        known = pending(earlier) if earlier and turn and earlier.id == turn.id else {}
        return {key: call for key, call in pending(turn).items() if key not in known}
