"""Works through the outbox, with a task for each webhook that has deliveries due.

Any number of orchestrators may do this at once: a claim is a lease in Postgres, which runs out if its sender dies.
"""

import asyncio
import random
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING

import structlog
from pydantic import Field

from turnlog.domain.errors import Unavailable
from turnlog.lifecycle import repeating
from turnlog.settings import Environment
from turnlog.store.database import Database
from turnlog.store.webhooks.deliveries import expire_deliveries
from turnlog.store.webhooks.outbox import Delivery, claim, due_webhooks, record_failure, record_success
from turnlog.telemetry.metrics import WEBHOOK_ATTEMPTS
from turnlog_orchestrator.webhooks.backoff import next_wait

if TYPE_CHECKING:
    from turnlog_orchestrator.webhooks.client import WebhookClient

AT_ONCE = 8
"""Requests to one webhook."""
_CONNECTIONS = 2
_POLL_SECONDS = 0.2
_UNUSED_POLL_SECONDS = 5.0
_EXPIRY_SECONDS = 600.0
_FAILING_PAUSE_SECONDS = 2.0
_CLOSING_SECONDS = 2.0
log = structlog.get_logger()


class WebhookSettings(Environment):
    webhook_timeout_seconds: float = Field(15, ge=1, le=300)
    """How long a webhook's receiver has to answer, from 1 to 300."""


def _client_class() -> type["WebhookClient"]:
    from turnlog_orchestrator.webhooks.client import WebhookClient  # Its aiohttp takes 7 MB.

    return WebhookClient


class Sender:
    def __init__(self, database: Database, timeout: float) -> None:
        self._database, self._timeout, self._lease = database, timeout, timedelta(seconds=2 * timeout)
        self._client: WebhookClient | None = None
        # The rest of the pool is left to turns, however many deliveries are due.
        self._connections = asyncio.Semaphore(_CONNECTIONS)
        self._draining: dict[str, asyncio.Task[None]] = {}
        self._poll_at, self._closing = monotonic(), False

    async def poll(self) -> None:
        if monotonic() < self._poll_at:
            return
        due = await due_webhooks(self._database)
        if due is None:
            self._poll_at = monotonic() + _UNUSED_POLL_SECONDS - _POLL_SECONDS
        for webhook_id in due or ():
            if webhook_id not in self._draining:
                self._draining[webhook_id] = asyncio.create_task(self._drain(webhook_id))

    async def _drain(self, webhook_id: str) -> None:
        """Sends its deliveries until none is due."""
        sending: set[asyncio.Task[bool]] = set()
        failures_in_a_row = 0
        try:
            while True:
                claimed = await self._claim(webhook_id, AT_ONCE - len(sending))
                sending |= {asyncio.create_task(self._deliver(delivery)) for delivery in claimed}
                if not sending:
                    return
                done, sending = await asyncio.wait(sending, timeout=_POLL_SECONDS, return_when=asyncio.FIRST_COMPLETED)
                failures_in_a_row = 0 if any(task.result() for task in done) else failures_in_a_row + len(done)
                if failures_in_a_row >= AT_ONCE:
                    # A dead receiver refuses at once, so its backlog would otherwise take all of a core.
                    await asyncio.sleep(_FAILING_PAUSE_SECONDS)
                    sending, failures_in_a_row = {task for task in sending if not task.done()}, 0
        except Exception:
            log.exception("task.failed", webhook=webhook_id)
        finally:
            del self._draining[webhook_id]
            for task in sending:
                task.cancel()

    async def _claim(self, webhook_id: str, most: int) -> list[Delivery]:
        if self._closing or not most:
            return []
        try:
            async with self._connections:
                return await claim(self._database, webhook_id, most, self._lease)
        except Unavailable as error:
            log.warning(error.code)
            return []

    async def _deliver(self, delivery: Delivery) -> bool:
        """Whether the receiver took it."""
        if self._client is None:
            new_client = await asyncio.to_thread(_client_class)  # Turns go on during the import.
            self._client = self._client or new_client(self._timeout)
        result = await self._client.send(delivery)
        if result.delivered:
            outcome, record = "delivered", partial(record_success, self._database, delivery, result.summary)
        else:
            wait = None if result.is_gone else next_wait(delivery.age, result.asked_wait, random.random())
            outcome = "failed" if wait is None else "retried"
            record = partial(record_failure, self._database, delivery, result.summary, wait)
            ids = {"webhook": delivery.webhook_id, "delivery": delivery.id}
            log.warning(f"webhook.{outcome}", **ids, attempt=delivery.attempt, result=result.summary)
        WEBHOOK_ATTEMPTS.labels(outcome).inc()
        try:
            async with self._connections:
                await record()
        except Unavailable as error:
            log.warning(error.code)  # It is sent again when its lease runs out.
        return result.delivered

    async def close(self) -> None:
        """Requests in flight get a moment to end. The others are sent again when their leases run out."""
        self._closing = True
        if draining := list(self._draining.values()):
            await asyncio.wait(draining, timeout=_CLOSING_SECONDS)
            for task in draining:
                task.cancel()
            await asyncio.wait(draining)
        if self._client:
            await self._client.close()


@asynccontextmanager
async def sending_webhooks(database: Database) -> AsyncIterator[None]:
    sender = Sender(database, WebhookSettings.read().webhook_timeout_seconds)
    try:
        async with (
            repeating(_POLL_SECONDS, sender.poll),
            repeating(_EXPIRY_SECONDS, partial(expire_deliveries, database)),
        ):
            yield
    finally:
        await sender.close()
