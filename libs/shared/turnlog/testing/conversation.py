"""The harness's counterpart of the client's `Conversation`."""

import json
from collections.abc import Iterator
from typing import Literal, Unpack

from msgspec.structs import replace

from turnlog.client.conversation import Options
from turnlog.client.files import references
from turnlog.domain import codec
from turnlog.domain.errors import no_turn, no_version
from turnlog.engine.api_commands import fingerprint_of, fork_point, repeated_message
from turnlog.engine.commands import Rename, StartTurn
from turnlog.engine.decide import fork_records
from turnlog.engine.replacing import Rewind
from turnlog.projections.history import RecentHistory, messages_of
from turnlog.projections.memory_log import MemoryLog
from turnlog.projections.updates import START, Position
from turnlog.projections.viewer import Viewer
from turnlog.requests import NewMessage, NewTitle
from turnlog.testing.access import Access, body
from turnlog.testing.scripted_model import MODEL, PROVIDER
from turnlog.testing.stream import Stream, settled
from turnlog.views import ConversationView, EventView, HistoryMessage, TurnView


def _with_past(log: MemoryLog, start: StartTurn, turn_id: str) -> StartTurn:
    if turn_id not in log.turns:
        raise no_turn(turn_id)
    rewind = Rewind(log.id, turn_id)
    for record in log.records:
        rewind.add(record)
    return replace(start, replaces=rewind.replacing(start.by_user))


def start_turn(access: Access, conversation_id: str, start: StartTurn, replaces: str | None = None) -> Stream:
    log = access.log(conversation_id)
    turn = log.turn_with_message(start.turn_id)
    if turn is None:
        start = replace(start, expected=(start.provider or PROVIDER, MODEL))
        access.driver.execute(conversation_id, _with_past(log, start, replaces) if replaces else start)
        access.driver.run_due()
        turn = log.turn_with_message(start.turn_id)
        assert turn
    answer_version = repeated_message(turn, start)
    return Stream(access, conversation_id, turn.id, Position.before(answer_version) if answer_version else START)


class Conversation:
    def __init__(self, access: Access, id: str) -> None:
        self._access, self._driver, self.id = access, access.driver, id

    @property
    def _log(self) -> MemoryLog:
        return self._access.log(self.id)

    @property
    def _viewer(self) -> Viewer:
        return self._access.viewer_of(self.id)

    def send(self, message: str, *, key: str | None = None, **options: Unpack[Options]) -> TurnView:
        """The turn, once it completes or waits for a person. Raises TurnFailed if it ends otherwise."""
        return settled(self._access, self.stream(message, key=key, **options))

    def stream(self, message: str, *, key: str | None = None, **options: Unpack[Options]) -> Stream:
        """Start a turn, and run it as far as it goes without time passing."""
        access = self._access
        files = references(options.pop("attachments", None), access.upload)
        new = body(NewMessage, message=message, **{**options, "attachments": files})
        fingerprint = fingerprint_of(new.model_dump()) if key else None
        start = access.start(access.new_id(key, self.id), new, self._log.state.workflow, fingerprint)
        return start_turn(self._access, self.id, start, new.replaces)

    def follow(self, turn_id: str) -> Stream:
        return Stream(self._access, self.id, turn_id)

    def read(self, version: int | None = None) -> ConversationView:
        log = self._log
        if version is not None:
            if not 1 <= version <= log.state.version:
                raise no_version(version, log.state.version)
            log = MemoryLog(self.id, log.records[:version])
        newest_first, recent = log.history()[::-1], RecentHistory()
        for exchange in newest_first:
            if not recent.offer(exchange):
                break
        plan = next((exchange.answer for exchange in newest_first if exchange.is_plan), None)
        return self._viewer.conversation(log.state, recent, plan)

    def history(self, order: Literal["asc", "desc"] = "asc") -> Iterator[HistoryMessage]:
        """All of it; `read().history` is only the newest part."""
        messages = [
            shown
            for exchange in self._log.history()
            for message in messages_of(exchange)
            if (shown := self._viewer.history_message(message))
        ]
        return reversed(messages) if order == "desc" else iter(messages)

    def turns(self) -> Iterator[TurnView]:
        return iter([self._viewer.turn(turn, self._driver.now) for turn in self._log.started_turns()])

    def events(self) -> list[EventView]:
        """The raw log, as the HTTP API gives it."""
        viewer, log = self._viewer, self._log
        viewer.check_sees("events")
        lines = [viewer.event(log.turns.get(record.turn_id or ""), record) for record in log.records]
        return [EventView(**json.loads(codec.encode(line))) for line in lines]

    def rename(self, title: str) -> ConversationView:
        self._driver.execute(self._log.id, Rename(body(NewTitle, title=title).title))
        return self.read()

    def fork(self, after_turn: str | None = None) -> "Conversation":
        log, fork_id = self._log, self._access.new_id()
        turn = log.turns.get(after_turn or "")
        span = (turn.first_version, turn.version if turn.ended else None) if turn else None
        until = fork_point(log.state, after_turn, span)
        fork = self._driver.logs[fork_id] = MemoryLog(fork_id, log.records[:until])
        fork.append(fork_records(fork.state, log.state, self._driver.tick()))
        return Conversation(self._access, fork_id)

    def delete(self) -> None:
        del self._driver.logs[self._log.id]
