"""Gathers the commands that arrive for a turn while its last append is under way, so that they share the next."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from turnlog.domain.calls import CallKey
from turnlog.domain.conversations import Conversation
from turnlog.domain.errors import Unavailable
from turnlog.engine.commands import FlowCommand

_GATHER_SECONDS = 0.005
"""How long a tool's result waits for those of the same reply, so that they share an append."""
_STOPPING = Unavailable("orchestrator.stopping", "The orchestrator is stopping.")


@dataclass
class TurnBatch:
    conversation_id: str
    turn_id: str
    commands: list[FlowCommand] = field(default_factory=list)
    at_least: int = 0
    """The log is known to have this version."""
    also_queue: list[CallKey] = field(default_factory=list)
    """Calls that a gateway's append made pending."""
    is_full: asyncio.Event = field(default_factory=asyncio.Event)
    applied: asyncio.Event = field(default_factory=asyncio.Event)
    outcome: Conversation | Unavailable | None = _STOPPING
    """The default stands if its task is cancelled, so that the others do not take their commands for applied."""


class Batches:
    """Correctness rests on the compare-and-set, not on this."""

    def __init__(self, apply: Callable[[TurnBatch], Awaitable[Conversation | None]]) -> None:
        self._apply = apply
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._gathering: dict[tuple[str, str], TurnBatch] = {}

    async def submit(
        self,
        conversation_id: str,
        turn_id: str,
        commands: Iterable[FlowCommand],
        at_least: int = 0,
        also_queue: Iterable[CallKey] = (),
        together: int = 1,
    ) -> Conversation | None:
        """The state once they are applied; None if the conversation is gone or the turn has crashed.

        If the turn cannot go on before it has `together` commands, the first waits a moment for the others.
        """
        key = (conversation_id, turn_id)
        is_first = key not in self._gathering
        if is_first:
            self._gathering[key] = TurnBatch(conversation_id, turn_id)
        batch = self._gathering[key]
        batch.commands += commands
        batch.also_queue += also_queue
        batch.at_least = max(batch.at_least, at_least)
        if len(batch.commands) >= together:
            batch.is_full.set()
        await (self._run(batch) if is_first else batch.applied.wait())
        if isinstance(batch.outcome, Unavailable):
            raise Unavailable(batch.outcome.code, batch.outcome.error)
        return batch.outcome

    async def _run(self, batch: TurnBatch) -> None:
        key = (batch.conversation_id, batch.turn_id)
        lock = self._locks.setdefault(batch.conversation_id, asyncio.Lock())
        try:
            if not batch.is_full.is_set():
                with suppress(TimeoutError):
                    async with asyncio.timeout(_GATHER_SECONDS):
                        await batch.is_full.wait()
            async with lock:
                del self._gathering[key]
                batch.outcome = await self._apply(batch)
        except Unavailable as error:
            batch.outcome = error
        finally:
            if self._gathering.get(key) is batch:
                del self._gathering[key]
            batch.applied.set()
