"""What follows a fault in a tool process, for the call that caused it and for the others."""

import asyncio
import os
import signal
from collections import Counter

import pytest

from tests.support.effects import FAULTY_TOOLS, effects, has_ended
from tests.support.waiting import eventually
from turnlog.domain.jobs import ToolRun
from turnlog.domain.messages import ToolCall
from turnlog.tool import ToolContext
from turnlog.toolbox.processes import pool

NAMES = "quick wait wait_async hang hang_loop hang_in_executor segfault fork_and_exit allocate hold_gil validated"


class Faulty:
    def __init__(self, box):
        self.box, self.folder = box, box.folder

    def start(self, name, key="", timeout=60, **arguments):
        run = ToolRun(f"tools:{name}", name, arguments, ToolContext(idempotency_key=key), timeout=timeout)
        return asyncio.create_task(self.box.tools.run(run))

    async def pid(self):
        return int((await self.start("quick")).text)

    async def entered(self, name, count=1):
        await until(lambda: len(effects(self.folder, name)) >= count)

    def keys(self, name):
        return [effect.key for effect in effects(self.folder, name)]

    def release(self):
        (self.folder / "released").touch()


async def until(condition):
    await asyncio.to_thread(eventually, condition, 90)


@pytest.fixture
async def faulty(tool_processes, monkeypatch):
    monkeypatch.setenv("TURNLOG_TOOL_MEMORY_MB", "150")
    return Faulty(await tool_processes(FAULTY_TOOLS, *NAMES.split()))


async def test_interrupted_calls_run_again_alone_in_a_bounded_pool_that_then_closes(faulty):
    calls = [faulty.start("wait", key=f"key{number}") for number in range(20)]
    await faulty.entered("wait", 20)
    os.kill(await faulty.pid(), signal.SIGKILL)
    await faulty.entered("wait", 20 + pool.SIZE)
    shared = await faulty.pid()
    faulty.release()

    assert {result.text for result in await asyncio.gather(*calls)} == {"done"}
    assert set(Counter(faulty.keys("wait")).values()) == {2}
    pids = {effect.pid for effect in effects(faulty.folder, "wait")[20:]}
    assert (len(pids), shared in pids) == (pool.SIZE, False)
    await until(lambda: all(map(has_ended, pids)))


async def test_a_death_is_noticed_though_a_fork_keeps_the_socket_open(faulty):
    call = faulty.start("fork_and_exit")
    await faulty.entered("hang")
    faulty.release()

    assert (await call).text == "The tool crashed (it exited with status 3). It may still have had an effect."
    await until(lambda: all(has_ended(fork.pid) for fork in effects(faulty.folder, "hang")))


async def test_a_call_that_takes_too_much_memory_gets_an_error_and_its_neighbour_a_result(faulty):
    innocent = faulty.start("wait")
    await faulty.entered("wait")
    result = await faulty.start("allocate", megabytes=200)
    faulty.release()

    assert (result.is_error, "more than 150 MB of memory" in result.text) == (True, True)
    assert (await innocent).text == "done"


@pytest.mark.parametrize(("fault", "cause"), [("segfault", "SIGSEGV"), ("hang", "over 10 seconds")])
async def test_a_validator_that_crashes_or_hangs_gives_the_calls_of_its_reply_a_problem(faulty, fault, cause):
    calls = [ToolCall("1", "validated", f'{{"fault": "{fault}"}}'), ToolCall("2", "unknown", "")]

    first, second = await faulty.box.tools.check(await faulty.box.specs(), calls)

    assert (first.use, first.checked, cause in first.problem) == ("tools:validated", None, True)
    assert "There is no tool" in second.problem
    assert (await faulty.box.call("validated", {"fault": "none"})).text == "none"


@pytest.mark.parametrize("name", ["hang", "hang_loop", "hang_in_executor"])
async def test_a_thread_that_outlasts_its_time_out_ends_its_process_after_the_other_calls(faulty, name):
    old, innocent = await faulty.pid(), faulty.start("wait")
    assert "within 0.5 seconds" in (await faulty.start(name, timeout=0.5)).text
    assert await faulty.pid() != old
    assert not has_ended(old)
    faulty.release()

    assert (await innocent).text == "done"
    await until(lambda: has_ended(old))
    assert (len(faulty.keys("wait")), len(faulty.keys("hang"))) == (1, 1)


@pytest.mark.parametrize(("name", "arguments"), [("hang", {}), ("hold_gil", {"seconds": 1000})])
async def test_a_cancelled_call_is_ended_at_its_time_out(faulty, name, arguments):
    old, call = await faulty.pid(), faulty.start(name, timeout=2, **arguments)
    await faulty.entered(name)
    call.cancel()

    await until(lambda: has_ended(old))
    assert len(faulty.keys(name)) == 1


async def test_an_async_call_that_stops_when_told_leaves_its_process_in_service(faulty):
    old, cancelled = await faulty.pid(), faulty.start("wait_async")
    await faulty.entered("wait_async")
    cancelled.cancel()

    assert "within 0.1 seconds" in (await faulty.start("wait_async", timeout=0.1)).text
    assert await faulty.pid() == old


@pytest.mark.parametrize(
    ("name", "arguments", "innocent"), [("hold_gil", {"seconds": 1000}, "wait"), ("hang_loop", {}, "wait_async")]
)
async def test_a_call_that_another_holds_up_past_its_time_out_runs_again_alone(faulty, name, arguments, innocent):
    old, waiting = await faulty.pid(), faulty.start(innocent, key="same", timeout=3)
    await faulty.entered(innocent)
    guilty = faulty.start(name, timeout=1, **arguments)
    await faulty.entered(innocent, 2)
    faulty.release()

    assert ((await waiting).text, faulty.keys(innocent)) == ("done", ["same", "same"])
    assert "within 1 seconds" in (await guilty).text
    await until(lambda: has_ended(old))


async def test_a_tool_that_stops_the_event_loop_does_not_strand_the_calls_on_it(tool_processes):
    stopper = "async def stop_loop(): asyncio.get_running_loop().stop()"
    faulty = Faulty(await tool_processes(FAULTY_TOOLS + stopper, "wait_async", "stop_loop"))
    innocent = faulty.start("wait_async", timeout=10)
    await faulty.entered("wait_async")
    await faulty.start("stop_loop")
    faulty.release()

    assert ((await innocent).text, len(faulty.keys("wait_async"))) == ("done", 1)


async def test_a_call_that_freezes_its_process_alone_is_not_repeated_and_those_that_wait_move_on(faulty):
    old, guilty = await faulty.pid(), faulty.start("hold_gil", timeout=0.5, seconds=1000)
    await faulty.entered("hold_gil")

    assert await faulty.pid() != old
    assert "within 0.5 seconds" in (await guilty).text
    assert len(faulty.keys("hold_gil")) == 1


async def test_a_call_that_was_cancelled_before_its_process_read_it_never_starts(faulty):
    os.kill(pid := await faulty.pid(), signal.SIGSTOP)
    call = faulty.start("wait", until="x" * 1_000_000)
    for _ in range(10):  # It is sent within a few turns of the loop.
        await asyncio.sleep(0)
    call.cancel()
    os.kill(pid, signal.SIGCONT)

    assert await faulty.pid() == pid
    assert faulty.keys("wait") == []


async def test_a_thousand_blocked_calls_leave_room_for_another(faulty):
    pid, blocked = await faulty.pid(), [faulty.start("hang") for _ in range(1000)]
    await faulty.entered("hang", 1000)

    assert await faulty.pid() == pid
    assert not any(call.done() for call in blocked)
    for call in blocked:
        call.cancel()
