"""Asks the orchestrators whether calls may run. A turn's claims go together, one request at a time."""

import asyncio
import secrets
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from turnlog.bus.connection import Bus
from turnlog.bus.messages import ClaimRequest
from turnlog.bus.request_reply import CLAIMS
from turnlog.domain.calls import CodeKey
from turnlog.domain.errors import Unavailable
from turnlog.domain.jobs import Job
from turnlog.domain.recorded_calls import RecordedCall
from turnlog.engine.commands import Claim

_ANSWER_SECONDS = 2
_RECORDS_SECONDS = 10
_RETRY_SECONDS = 0.25
_MOST_IN_A_REQUEST = 250


class Granted(NamedTuple):
    attempt: int
    records: Mapping[str, RecordedCall] = {}


_Waiting = dict[Claim, asyncio.Future[Granted | None]]


def _patience(claims: Sequence[Claim]) -> float:
    may_bring_records = any(isinstance(claim.call, CodeKey) and claim.only_after != 0 for claim in claims)
    return _RECORDS_SECONDS if may_bring_records else _ANSWER_SECONDS


class Claims:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._waiting: dict[tuple[str, str], _Waiting] = {}
        self._askers: set[asyncio.Task[None]] = set()

    async def claim(self, job: Job, maybe_seen: bool, only_checks: bool = False) -> Granted | None:
        """The attempt that this worker may make; None if the call must not run."""
        claim = Claim(job.turn_id, job.call, secrets.token_hex(8), None if maybe_seen else job.attempt, only_checks)
        turn = (job.conversation_id, job.turn_id)
        if turn not in self._waiting:
            self._waiting[turn] = {}
            asker = asyncio.create_task(self._ask_until_answered(turn))
            self._askers.add(asker)
            asker.add_done_callback(self._askers.discard)
        waiting = self._waiting[turn]
        waiting[claim] = asyncio.get_running_loop().create_future()
        try:
            return await waiting[claim]
        finally:
            del waiting[claim]

    async def _ask_until_answered(self, turn: tuple[str, str]) -> None:
        conversation_id, waiting = turn[0], self._waiting[turn]
        while unanswered := [claim for claim, answer in waiting.items() if not answer.done()]:
            claims = tuple(unanswered[:_MOST_IN_A_REQUEST])
            try:
                answer = await CLAIMS.ask(self._bus, ClaimRequest(conversation_id, claims), _patience(claims))
                attempts = list(zip(claims, answer.attempts, strict=True))
            except Unavailable:
                await asyncio.sleep(_RETRY_SECONDS)
                continue
            except Exception as error:
                # Their jobs go back to the queue. Unanswered, they would keep their leases for ever.
                for claim in claims:
                    if claim in waiting and not waiting[claim].done():
                        waiting[claim].set_exception(error)
                continue
            for claim, attempt in attempts:
                if claim in waiting and not waiting[claim].done():
                    records = answer.records.get(claim.claim_id, {})
                    waiting[claim].set_result(None if attempt is None else Granted(attempt, records))
        del self._waiting[turn]
