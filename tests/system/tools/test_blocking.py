import asyncio
import sys

import pytest

SOURCE = """
import asyncio, threading

entered, released, cancelled = threading.Semaphore(0), threading.Event(), threading.Event()
loops = set()

def hang():
    entered.release()
    released.wait()

async def hang_without_await():
    hang()

async def hang_after_await():
    await asyncio.sleep(0)
    hang()

async def hang_in_executor():
    await asyncio.to_thread(hang)

async def sleep():
    entered.release()
    try:
        await asyncio.sleep(1000)
    finally:
        cancelled.set()

async def quick():
    loops.add(asyncio.get_running_loop())
    return await asyncio.to_thread(len, loops)

def await_entered(calls: int):
    return all(entered.acquire(timeout=30) for _ in range(calls))

def await_cancelled():
    return cancelled.wait(30)

def release():
    released.set()
"""
HANGS = ["hang", "hang_without_await", "hang_after_await", "hang_in_executor"]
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


async def test_hung_tools_do_not_hold_up_exit(tmp_path):
    (tmp_path / "tools.py").write_text(SOURCE)
    (tmp_path / "flow.yaml").write_text("reply: Hello.")
    script = f"""
import asyncio, pathlib, sys
from turnlog.domain.jobs import ToolRun
from turnlog.tool import ToolContext
from turnlog.workflow.loading.catalog import read_workflows
from turnlog.toolbox.toolbox import Toolbox

async def main():
    async with Toolbox(read_workflows(pathlib.Path())[0]) as box:
        run = lambda name, **arguments: box.run("flow", ToolRun("tools:" + name, name, arguments, ToolContext()))
        hung = [asyncio.create_task(run(name)) for name in {HANGS}]
        print((await run("await_entered", calls=len(hung))).text)

asyncio.run(main())
"""
    child = await asyncio.create_subprocess_exec(sys.executable, "-c", script, cwd=tmp_path, stdout=-1, stderr=-2)
    try:
        output, _ = await asyncio.wait_for(child.communicate(), 90)
    finally:
        if child.returncode is None:
            child.kill()
    assert (child.returncode, output) == (0, b"true\n")
