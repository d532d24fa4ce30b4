"""The one write path: load, decide, append, notify."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from weakref import WeakValueDictionary

from turnlog.context.memory import Script
from turnlog.domain.errors import TurnlogError, Unavailable
from turnlog.domain.state import Conversation
from turnlog.engine.commands import Input, StartTurn
from turnlog.engine.decide import decide
from turnlog.projections.change import Outcome
from turnlog.store.append import append
from turnlog.store.database import Database
from turnlog.store.read import corrupt, load, turn_span

OUTAGE_PATIENCE = 5.0


class Log:
    def __init__(
        self,
        database: Database,
        notify: Callable[[Outcome], Awaitable[None]],
        script_for: Callable[[Conversation], Awaitable[Script]] | None = None,
    ) -> None:
        self.database, self._notify, self._script_for = database, notify, script_for
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def lock(self, conversation_id: str) -> asyncio.Lock:
        """Lets one process queue its own writers. Correctness rests on the compare-and-set, not on this."""
        return self._locks.get(conversation_id) or self._locks.setdefault(conversation_id, asyncio.Lock())

    async def execute(self, conversation_id: str, input_: Input, guess: Conversation | None = None) -> Outcome:
        """`guess` is a state that may be out of date. If it is current, it saves the load."""
        give_up, pause, in_doubt = time.monotonic() + OUTAGE_PATIENCE, 0.05, False
        while True:
            try:
                return await self._execute(conversation_id, input_, guess, in_doubt)
            except Unavailable as error:
                if error.code != "database.unavailable" or time.monotonic() > give_up:
                    raise
            # The append may have committed. The next try loads, and recognises its own input if so.
            guess, in_doubt, pause = None, True, min(pause * 2, 0.5)
            await asyncio.sleep(pause)

    async def _execute(
        self, conversation_id: str, input_: Input, guess: Conversation | None, in_doubt: bool
    ) -> Outcome:
        lost_at = None
        while True:
            fresh = guess is None
            state, guess = guess or await load(self.database, conversation_id), None
            # After the load: a turn that this misses makes the compare-and-set fail.
            if state and await self._was_accepted(conversation_id, input_, in_doubt):
                return Outcome(state, state)
            script = await self._script_for(state) if self._script_for and state and state.turn else None
            try:
                records = decide(conversation_id, state, input_, datetime.now(UTC), script)
            except TurnlogError:
                if fresh:
                    raise
                continue
            if not records:
                if fresh and state:
                    return Outcome(state, state)
                continue
            projection = await append(self.database, conversation_id, state, records)
            if projection and projection.state:
                outcome = Outcome(state, projection.state, tuple(records), projection.ended)
                await self._notify(outcome)
                return outcome
            if lost_at == records[0].version:
                raise corrupt(conversation_id)
            lost_at = records[0].version

    async def _was_accepted(self, conversation_id: str, input_: Input, in_doubt: bool) -> bool:
        if isinstance(input_, StartTurn) and (in_doubt or input_.fingerprint):
            return await turn_span(self.database, conversation_id, input_.turn_id) is not None
        return False
