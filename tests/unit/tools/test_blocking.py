import asyncio

import pytest

from tests.support.blocking_tools import HANGS, SOURCE

NAMES = [*HANGS, "sleep", "quick", "await_entered", "await_cancelled", "release"]


@pytest.mark.parametrize("name", HANGS)
async def test_many_blocked_calls_stall_neither_the_worker_nor_later_calls(tools, name):
    box = await tools(SOURCE, *NAMES)
    first = asyncio.create_task(box.call(name))
    assert (await box.call("await_entered", {"calls": 1})).text == "true"
    blocked = asyncio.gather(first, *(box.call(name) for _ in range(40)))
    assert (await box.call("await_entered", {"calls": 40})).text == "true"
    assert (await box.call("quick")).text == "1"
    late = await box.call(name, timeout=0.05)
    assert (late.is_error, "within 0.05 seconds" in late.text) == (True, True)
    assert not blocked.done()
    await box.call("release")
    assert {result.text for result in await blocked} == {"null"}


async def test_async_calls_share_a_loop_so_that_a_module_can_keep_a_client(tools):
    box = await tools(SOURCE, *NAMES)
    await asyncio.gather(*(box.call("quick") for _ in range(5)))
    assert (await box.call("quick")).text == "1"


async def test_cancelling_a_run_cancels_an_async_tool(tools):
    box = await tools(SOURCE, *NAMES)
    running = asyncio.create_task(box.call("sleep"))
    await box.call("await_entered", {"calls": 1})
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert (await box.call("await_cancelled")).text == "true"
