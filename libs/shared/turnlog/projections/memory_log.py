"""One conversation's log, as a list."""

from collections.abc import Collection, Iterable, Iterator

from msgspec.structs import replace

from turnlog.context.memory import Exchange
from turnlog.domain.conversations import Conversation, evolve
from turnlog.domain.events import ApprovalSettled, Event, QueueEvent, Record, TurnRated
from turnlog.domain.messages import Message
from turnlog.domain.turn_events import evolve_turn
from turnlog.domain.turns import Turn
from turnlog.domain.wait_events import with_settlement
from turnlog.projections.threads import ENDS_TRANSCRIPT, thread_messages


class MemoryLog:
    """It is also the `CompletedTurns` from which a turn's memory is recalled."""

    state: Conversation

    def __init__(self, conversation_id: str, records: Iterable[Record]) -> None:
        self.id = conversation_id
        self.records: list[Record] = []
        self.turns: dict[str, Turn] = {}
        self._history: dict[int, tuple[Exchange, int]] = {}
        """By its first version, each completed turn and the number of plans up to it."""
        self.append(records)

    def append(self, records: Iterable[Record]) -> None:
        for record in records:
            self.state, ended = evolve(self.id, self.state if self.records else None, record)
            self.records.append(record)
            if turn := ended or self.state.turn:
                self.turns[turn.id] = turn
            if isinstance(record.event, QueueEvent):
                self.turns[record.turn_id or ""] = evolve_turn(None, record)
            elif isinstance(record.event, ApprovalSettled):
                asking = next(turn for turn in self.turns.values() if turn.approval(record.event.approval_id))
                self.turns[asking.id] = with_settlement(asking, record.event, record.version)
            elif isinstance(record.event, TurnRated):
                self._rate(record.event)
            elif ended and ended.status == "completed":
                self._commit(ended)

    def _rate(self, rated: TurnRated) -> None:
        turn = self.turns[rated.turn_id]
        others = [each for each in turn.feedback if (each.user is None) != (rated.user is None)]
        self.turns[turn.id] = replace(turn, feedback=(*others, rated))

    def _commit(self, turn: Turn) -> None:
        if replacing := turn.accepted.replaces:
            for old in self.started_turns():
                if replacing.first_version <= old.first_version < turn.first_version and not old.replaced_by:
                    self.turns[old.id] = replace(old, replaced_by=turn.id)
                    self._history.pop(old.first_version, None)
        is_plan = turn.routed is not None and turn.routed.produces == "plan"
        exchange = Exchange.of(self.state.completed_turns, turn.id, turn.accepted, turn.answer, is_plan, turn.answered)
        self._history[turn.first_version] = exchange, self.state.plans

    def started_turns(self) -> list[Turn]:
        """In the order in which they left the queue."""
        return sorted(
            (turn for turn in self.turns.values() if turn.status != "queued"), key=lambda turn: turn.first_version
        )

    def history(self) -> list[Exchange]:
        return [exchange for exchange, _ in self._history.values()]

    def _completed(self, span: range) -> Iterator[tuple[int, Exchange, int]]:
        return ((version, *self._history[version]) for version in span if version in self._history)

    async def exchanges(self, superseded: int, span: range) -> dict[int, Exchange]:
        return {
            version: replace(exchange, answer=None) if exchange.is_plan and plans <= superseded else exchange
            for version, exchange, plans in self._completed(span)
        }

    async def refinements(self, span: range) -> dict[int, str]:
        return {version: each.for_model for version, each, plans in self._completed(span) if each.is_plan and plans > 1}

    async def thread(self, agent: str, span: range) -> dict[int, tuple[Message, ...]]:
        found = {}
        for record in self.records[max(span.start - 1, 0) : span.stop - 1]:
            if isinstance(record.event, ENDS_TRANSCRIPT) and record.turn_id:
                turn = self.turns[record.turn_id]
                step = turn.steps[record.event.step_id]
                is_in_history = turn.status == "completed" and not turn.replaced_by
                if is_in_history and step.agent == agent and turn.accepted.threads != "none":
                    found[record.version] = thread_messages(turn, step)
        return found

    async def events(self, versions: Collection[int]) -> dict[int, Event]:
        return {version: self.records[version - 1].event for version in versions}

    async def records_in(self, span: range) -> list[Record]:
        return self.records[span.start - 1 : span.stop - 1]

    def turn_with_message(self, message_id: str) -> Turn | None:
        """The turn that it started, or whose question it answered."""
        answered = (turn for turn in self.turns.values() if turn.answered_by(message_id))
        return self.turns.get(message_id) or next(answered, None)
