"""What an orchestrator remembers of running turns. All of it can be read again from Postgres."""

import time
from dataclasses import dataclass

from turnlog.context.memory import Script
from turnlog.domain.state import Conversation
from turnlog.store.database import Database
from turnlog.store.definitions import read_definition
from turnlog.store.queries.memory import load_memory
from turnlog.workflow.definition import Definition

UNUSED_SECONDS = 10


@dataclass(slots=True)
class _Entry:
    turn_id: str
    state: Conversation
    used_at: float = 0
    script: Script | None = None


class Cache:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._entries: dict[str, _Entry] = {}
        self._definitions: dict[str, Definition] = {}

    def state(self, conversation_id: str, at_least: int) -> Conversation | None:
        """A state that the log once had, if one is held from this version on."""
        entry = self._entries.get(conversation_id)
        return entry.state if entry and entry.state.version >= at_least else None

    def _entry(self, state: Conversation, turn_id: str) -> _Entry:
        entry = self._entries.get(state.id)
        if entry is None or entry.turn_id != turn_id:
            entry = self._entries[state.id] = _Entry(turn_id, state)
        entry.used_at = time.monotonic()
        return entry

    def remember(self, state: Conversation) -> None:
        if state.turn:
            self._entry(state, state.turn.id).state = state
        else:
            self._entries.pop(state.id, None)

    async def script(self, state: Conversation) -> Script:
        assert state.turn
        entry, version = self._entry(state, state.turn.id), state.turn.accepted.workflow_version
        if entry.script is None:
            if version not in self._definitions:
                self._definitions[version] = await read_definition(self._database, version)
            definition = self._definitions[version]
            entry.script = Script(definition, await load_memory(self._database, state, definition))
        return entry.script

    def forget_unused(self) -> None:
        """Turns that wait, or that another process ended. The sweeper uses every other."""
        since = time.monotonic() - UNUSED_SECONDS
        self._entries = {key: entry for key, entry in self._entries.items() if entry.used_at > since}
