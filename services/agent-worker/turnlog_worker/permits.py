"""Users' code starts only a moment after the log has wanted it, however long its tool process stood still."""

import time

from msgspec.structs import replace

from turnlog.bus.queue.consumer import Delivery, TakenOver
from turnlog.domain.jobs import Job
from turnlog_worker.claims import Claims

FRESH_SECONDS = 0.1


class JobPermit:
    def __init__(self, claims: Claims, job: Job, attempt: int, delivery: Delivery) -> None:
        self._claims, self._job, self._attempt, self._delivery = claims, job, attempt, delivery
        self.asked_at = self._given_at = time.monotonic()

    @property
    def has_lapsed(self) -> bool:
        return time.monotonic() - self._given_at > FRESH_SECONDS

    async def renew(self) -> None:
        self.asked_at = time.monotonic()
        job = replace(self._job, attempt=self._attempt)
        # The orchestrators may have stopped, and a worker that is stopping too must not wait for them.
        with self._delivery.unbegun():
            if await self._claims.claim(job, maybe_seen=False, only_checks=True) is None:
                raise TakenOver
