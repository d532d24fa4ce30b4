"""Erases conversations that have been idle for longer than TURNLOG_RETENTION."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta
from time import monotonic

import structlog

from turnlog.bus.live.notices import announce_deleted
from turnlog.bus.queue.work_queue import Queue
from turnlog.domain.errors import Invalid, Unavailable
from turnlog.durations import duration
from turnlog.lifecycle import repeating
from turnlog.settings import Environment
from turnlog.store.database import Database
from turnlog.store.maintenance.erasure import erase_idle

_TICK_SECONDS = 1.0
_LONGEST_PAUSE = timedelta(minutes=10)
log = structlog.get_logger()


class RetentionSettings(Environment):
    retention: str = "off"
    """How long an idle conversation is kept, such as 90d."""

    def period(self) -> timedelta | None:
        if self.retention.strip().lower() == "off":
            return None
        # Someone who writes 6m may mean months, and would lose everything.
        if re.fullmatch(r"\s*[\d.]+ *[dhs]\s*", self.retention) and (period := duration(self.retention)):
            return period
        hint = "Write a number of days, hours or seconds, such as 90d or 12h, of at most 3650d; or off."
        raise Invalid("settings.invalid", f"TURNLOG_RETENTION is {self.retention!r}. {hint}")


@asynccontextmanager
async def retaining(database: Database, queue: Queue) -> AsyncIterator[None]:
    """Any number of orchestrators may do this at once."""
    period, due_at = RetentionSettings.read().period(), monotonic()
    if period is None:
        yield
        return

    async def erase_if_due() -> None:
        nonlocal due_at
        if monotonic() < due_at:
            return
        due_at = monotonic() + min(period / 10, _LONGEST_PAUSE).total_seconds()
        async for ids in erase_idle(database, datetime.now(UTC) - period):
            log.info("retention.erased", count=len(ids))
            with suppress(Unavailable):  # Their turns had ended, so they have nothing queued.
                await announce_deleted(queue, set(ids))

    async with repeating(_TICK_SECONDS, erase_if_due):
        yield
