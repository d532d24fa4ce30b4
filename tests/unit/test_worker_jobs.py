import asyncio
from datetime import UTC, datetime
from unittest.mock import AsyncMock, MagicMock

import pytest

from turnlog.bus.messages import Abort, ClaimAnswer
from turnlog.bus.queue.consumer import HandBack
from turnlog.bus.request_reply import RequestKind
from turnlog.domain.calls import RouterKey
from turnlog.domain.codec import encode
from turnlog.domain.jobs import Job, ModelCall
from turnlog.domain.outcomes import Failure
from turnlog_worker.calls import _ModelRequest
from turnlog_worker.claims import Claims, Granted
from turnlog_worker.jobs import Jobs


async def test_a_job_that_another_worker_claimed_before_it_began_is_not_run():
    job = Job("c", 1, "t", "flow", "agent", RouterKey(0, 0), ModelCall(()), pending_at=datetime.now(UTC))
    delivery = MagicMock(data=encode(job), is_bulk=False, maybe_seen=False, maybe_running=False, stored_at=0)
    calls, claims = AsyncMock(), AsyncMock(**{"claim.return_value": None})
    calls.run.side_effect = AssertionError("It ran.")

    async def import_slowly(*_):
        jobs.abort(Abort("t", job.call, attempt=1))
        await asyncio.sleep(0)
        return False

    jobs = Jobs(calls, claims, MagicMock(), MagicMock(is_for_another=import_slowly))
    await jobs.on_delivery(delivery)

    claims.claim.assert_awaited_once()


@pytest.mark.parametrize("unreadable", [ValueError(), ClaimAnswer(())])
async def test_an_unreadable_answer_fails_its_claim_and_not_the_turns_next(monkeypatch, unreadable):
    monkeypatch.setattr(RequestKind, "ask", AsyncMock(side_effect=[unreadable, ClaimAnswer((1,))]))
    job, claims = Job("c", 1, "t", "flow", "agent", RouterKey(0, 0), ModelCall(())), Claims(MagicMock())

    async with asyncio.timeout(5):
        with pytest.raises(ValueError):
            await claims.claim(job, maybe_seen=True)
        assert await claims.claim(job, maybe_seen=True) == Granted(1)


async def test_a_time_out_after_a_missed_lease_is_not_blamed_on_the_provider():
    job, gate = Job("c", 1, "t", "flow", "agent", RouterKey(0, 0), ModelCall(())), MagicMock()
    ask = AsyncMock(return_value=Failure("model.unreachable", "Connecting timed out.", outage=True))
    delivery = MagicMock(is_bulk=False, **{"check_held.side_effect": HandBack})

    with pytest.raises(HandBack):
        await _ModelRequest(ask, gate, job, delivery).answer()
    gate.on_end.assert_not_called()
