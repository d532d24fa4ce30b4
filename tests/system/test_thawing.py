"""A process that thaws does not begin a call that others have made meanwhile."""

import asyncio
import signal

import psutil
import pytest

from tests.support.model import Status
from tests.support.waiting import eventually
from turnlog.bus.subjects import Queued
from turnlog_orchestrator.sweeper import QUIET

WORKFLOWS = {
    "chat.yaml": "agents: {helper: {instructions: helper, tools: [tools:note]}}\nsteps: [helper]",
    "tools.py": """
        import os
        import time
        from pathlib import Path

        HERE = Path(__file__).parent
        while (HERE / f"hold-{os.getppid()}").exists():
            (HERE / "importing").touch()
            time.sleep(0.02)

        def note() -> str:
            return "noted"
    """,
}


def finish_while_frozen(stack, chat, turn_id):
    stack.worker.process.send_signal(signal.SIGSTOP)
    try:
        stack.model.default = None
        other = stack.add("worker")
        assert chat.settled(turn_id)["success"]
        other.stop()
        return len(stack.model.calls)
    finally:
        stack.worker.process.send_signal(signal.SIGCONT)


def assert_no_call_after(model, calls):
    with pytest.raises(AssertionError, match="still false"):
        eventually(lambda: len(model.calls) > calls, seconds=2)


def test_a_job_that_a_frozen_orchestrator_queues_after_its_result_is_dropped(stack, api, model):
    async def queue_the_job_again(queue):
        jobs = await queue.bus.client.subscribe(str(Queued("jobs")))
        await queue.bus.client.flush()
        assert (await asyncio.to_thread(api.conversation("chat").say))["success"]
        job = await jobs.next_msg()
        await asyncio.sleep(QUIET.total_seconds())
        await queue.bus.client.request(job.subject, job.data)

    stack.with_queue(queue_the_job_again)

    assert_no_call_after(model, 1)


def test_a_call_that_waited_for_its_provider_through_a_freeze_is_dropped(stack, api, model):
    model.default = Status(503)
    chat = api.conversation("chat")
    turn_id = chat.start()
    eventually(lambda: len(model.calls) >= 2)

    calls = finish_while_frozen(stack, chat, turn_id)

    assert_no_call_after(model, calls)


def test_a_job_that_waited_for_a_tool_process_through_a_freeze_is_dropped(stack, api, model):
    worker = psutil.Process(stack.worker.process.pid)
    hold = stack.folder / f"hold-{worker.pid}"
    hold.touch()
    [tool_process] = [child for child in worker.children() if str(stack.folder) in child.cmdline()]
    tool_process.kill()
    eventually(lambda: "tool_process.died" in stack.logs())
    chat = api.conversation("chat")
    turn_id = chat.start()
    eventually((stack.folder / "importing").exists)

    finish_while_frozen(stack, chat, turn_id)
    hold.unlink()

    assert_no_call_after(model, 1)
