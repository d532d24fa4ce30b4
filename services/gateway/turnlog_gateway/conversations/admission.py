"""Keeps the number of running turns within limits."""

import asyncio
import time
from collections import Counter
from datetime import UTC, datetime

from turnlog.domain.errors import Overloaded, Unavailable
from turnlog.store.database import Database
from turnlog.store.queries.activity import running_turns
from turnlog_gateway.settings import GatewaySettings

BULK_FROM = 8
_RECOUNT_SECONDS = 1.0
_RECOUNT_WHEN_FULL_SECONDS = 0.05


class Admission:
    """Counts in Postgres about once a second, and adds the turns that this gateway has admitted since."""

    def __init__(self, database: Database, settings: GatewaySettings) -> None:
        self._database, self._settings = database, settings
        self._running: Counter[str] = Counter()
        self._counted_at, self._counting = 0.0, asyncio.Lock()
        self._outage: Unavailable | None = None

    def _age(self) -> float:
        return time.monotonic() - self._counted_at

    def _refusal(self, owner: str) -> Overloaded | None:
        if self._running[owner] >= (limit := self._settings.max_turns_per_owner):
            return Overloaded("limit.running_turns", f"You have {limit} turns running, which is the limit.")
        if self._running.total() >= (limit := self._settings.max_backlog):
            return Overloaded("limit.backlog", f"The server has {limit} turns running, which is its limit.")
        return None

    async def _recount(self) -> None:
        earlier_outage = self._outage
        async with self._counting:  # A request is refused only on a count that has come back.
            # Those who waited for a count that failed share its error, or each would wait out a time-out in turn.
            if self._outage and self._outage is not earlier_outage:
                raise Unavailable(self._outage.code, self._outage.error)
            if self._age() <= _RECOUNT_WHEN_FULL_SECONDS:
                return
            before = self._running.copy()
            try:
                counted = Counter(await running_turns(self._database, datetime.now(UTC)))
            except Unavailable as error:
                self._outage = error
                raise
            self._running, self._counted_at = counted + (self._running - before), time.monotonic()

    async def admit(self, owner: str) -> bool:
        """Count one more turn, or raise. Returns whether the owner has so many that this one is bulk."""
        if self._refusal(owner) or self._age() > _RECOUNT_SECONDS:
            await self._recount()
        if refusal := self._refusal(owner):
            raise refusal
        self._running[owner] += 1
        return self._running[owner] > BULK_FROM

    def withdraw(self, owner: str) -> None:
        """The turn was not accepted after all."""
        self._running -= Counter([owner])
