"""A call that lay unread in a stalled tool process starts only if it is still wanted."""

import signal
import time

import psutil
import pytest

from tests.support.model import Tools
from tests.support.waiting import eventually
from tests.system.test_faults import frozen, queued
from turnlog.engine.commands import Cancel
from turnlog.store.log import Log

WORKFLOWS = {
    "desk/workflow.yaml": "agents: {clerk: {instructions: clerk, tools: ['tools:note', 'tools:pid']}}\nsteps: [clerk]",
    "desk/tools.py": """
        import os

        def note(path: str) -> None:
            with open(path, "a") as file:
                file.write("x")

        def pid() -> int:
            return os.getpid()
    """,
}


@pytest.fixture
def mark(tmp_path):
    (tmp_path / "mark").touch()
    return tmp_path / "mark"


@pytest.fixture
def stalled(stack, api, model, mark):
    """A conversation, its turn, and the stopped tool process that has been offered the turn's call."""
    model.on("clerk", Tools(("pid", {})), "ok")
    process = psutil.Process(int(api.conversation("desk").say()["steps"][0]["toolCalls"][0]["result"]))

    def answer(call):
        if call.messages[-1]["role"] == "tool":
            return "done"
        stack.orchestrator.process.send_signal(signal.SIGSTOP)
        return Tools(("note", {"path": str(mark)}))

    model.default, chat = answer, api.conversation("desk")
    turn_id = chat.start()
    eventually(lambda: psutil.Process(stack.orchestrator.process.pid).status() == psutil.STATUS_STOPPED)
    eventually(lambda: any(each.workflow == "results" for each in queued(stack, chat)))
    process.suspend()
    stack.orchestrator.process.send_signal(signal.SIGCONT)
    eventually(lambda: [each.is_job for each in queued(stack, chat)] == [True])
    time.sleep(0.5)  # Nothing shows that the offer has been made.
    return chat, turn_id, process


def test_a_worker_that_wakes_does_not_start_a_call_that_another_has_made(stack, stalled, mark):
    chat, turn_id, process = stalled
    with frozen(stack.worker):
        process.resume()
        other = stack.add("worker")
        assert chat.settled(turn_id)["success"]
        other.stop()
    stack.worker.stop()  # It finishes what it has begun.
    stack.worker.start()
    assert mark.read_text() == "x"


def test_it_does_not_start_after_a_cancel_that_no_worker_heard_of(stack, stalled, mark):
    chat, turn_id, process = stalled
    stack.with_database(lambda database: Log(database, notices=None).execute(chat.id, Cancel(turn_id)))
    process.resume()
    eventually(lambda: queued(stack, chat) == [])
    assert mark.read_text() == ""


def test_it_starts_if_it_is_still_wanted(stalled, mark):
    chat, turn_id, process = stalled
    process.resume()
    assert chat.settled(turn_id)["success"]
    assert mark.read_text() == "x"
