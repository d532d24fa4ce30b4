"""Request and reply over a real NATS."""

import asyncio

import pytest
from structlog.testing import capture_logs

from tests.support.stack import Nats
from turnlog.bus.connection import open_bus
from turnlog.bus.request_reply import RequestKind
from turnlog.domain.errors import Unavailable
from turnlog.settings import NatsSettings

DOUBLE = RequestKind("test.double", int, int, "Twice the number.")


@pytest.fixture(scope="module")
def nats_server(tmp_path_factory):
    with Nats(tmp_path_factory.mktemp("nats")) as running:
        yield running


@pytest.fixture
async def bus(nats_server):
    async with open_bus(NatsSettings(nats_url=nats_server.url)) as opened:
        yield opened


async def test_a_request_that_nobody_serves_may_be_tried_again(bus):
    with pytest.raises(Unavailable, match="no responders"):
        await DOUBLE.ask(bus, 1, timeout=30)


async def test_an_outage_behind_the_handler_is_told_without_waiting_for_the_time_out(bus):
    async def double(number):
        raise Unavailable("database.unavailable", "Postgres is down.")

    async with DOUBLE.serving(bus, double):
        with pytest.raises(Unavailable, match="cannot reach Postgres"):
            await DOUBLE.ask(bus, 1, timeout=30)


async def test_a_slow_or_unreadable_request_holds_up_no_other(bus):
    released = asyncio.Event()

    async def double(number):
        if number == 0:
            await released.wait()
        return 2 * number

    async with DOUBLE.serving(bus, double):
        with capture_logs() as lines:
            for request in (0, "one"):
                with pytest.raises(Unavailable, match="timeout"):
                    await DOUBLE.ask(bus, request, timeout=0.05)
            answers = await asyncio.gather(*(DOUBLE.ask(bus, number, timeout=30) for number in range(1, 200)))
        released.set()

    assert answers == list(range(2, 400, 2))
    assert [line["event"] for line in lines] == ["request.unanswered"]


async def test_a_request_that_has_begun_is_answered_before_serving_ends(bus):
    begun, finished = asyncio.Event(), asyncio.Event()

    async def double(number):
        begun.set()
        await asyncio.sleep(0.1)
        finished.set()
        return 2 * number

    async with DOUBLE.serving(bus, double):
        asked = asyncio.create_task(DOUBLE.ask(bus, 2, timeout=30))
        await begun.wait()

    assert finished.is_set()
    assert await asked == 4
