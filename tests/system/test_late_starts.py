"""A call that was held up in its tool process starts only if it is still wanted."""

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
    "desk/workflow.yaml": """
        agents:
          clerk: {instructions: clerk, tools: ["tools:note", "tools:pid", "tools:stopping", "tools:stopping_async"]}
        steps: [clerk]
    """,
    "desk/tools.py": """
        import os
        import signal
        from pathlib import Path
        from typing import Annotated

        from pydantic import AfterValidator

        def _stop_if_armed(path):
            if (armed := Path(f"{path}.armed")).exists():
                armed.unlink()
                signal.raise_signal(signal.SIGSTOP)  # With os.kill, this thread could run on for a moment.
            return path

        def stopping(path: Annotated[str, AfterValidator(_stop_if_armed)]) -> None:
            note(path)

        async def stopping_async(path: Annotated[str, AfterValidator(_stop_if_armed)]) -> None:
            note(path)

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


def with_call_held_back(stack, api, model, mark, tool):
    """A conversation, its turn and the tool process. The turn's call is queued once the orchestrator is resumed."""
    model.on("clerk", Tools(("pid", {})), "ok")
    process = psutil.Process(int(api.conversation("desk").say()["steps"][0]["toolCalls"][0]["result"]))

    def answer(call):
        if call.messages[-1]["role"] == "tool":
            return "done"
        stack.orchestrator.process.send_signal(signal.SIGSTOP)
        return Tools((tool, {"path": str(mark)}))

    model.default, chat = answer, api.conversation("desk")
    turn_id = chat.start()
    eventually(lambda: psutil.Process(stack.orchestrator.process.pid).status() == psutil.STATUS_STOPPED)
    eventually(lambda: any(each.workflow == "results" for each in queued(stack, chat)))
    return chat, turn_id, process


@pytest.fixture
def stalled(stack, api, model, mark):
    """The tool process is stopped, and has been offered the turn's call."""
    chat, turn_id, process = with_call_held_back(stack, api, model, mark, "note")
    process.suspend()
    stack.orchestrator.process.send_signal(signal.SIGCONT)
    eventually(lambda: [each.is_job for each in queued(stack, chat)] == [True])
    time.sleep(0.5)  # Nothing shows that the offer has been made.
    return chat, turn_id, process


@pytest.fixture(params=["stopping", "stopping_async"])
def stalled_at_the_start(request, stack, api, model, mark):
    """The tool process was told to start the turn's call, and stopped just before the function."""
    chat, turn_id, process = with_call_held_back(stack, api, model, mark, request.param)
    mark.with_suffix(".armed").touch()
    stack.orchestrator.process.send_signal(signal.SIGCONT)
    eventually(lambda: process.status() == psutil.STATUS_STOPPED)
    time.sleep(1.1)  # Longer than a start may take.
    return chat, turn_id, process


def test_a_process_that_wakes_before_the_function_leaves_a_recorded_call_alone(stack, stalled_at_the_start, mark):
    chat, turn_id, process = stalled_at_the_start
    with frozen(stack.worker):
        other = stack.add("worker")
        assert chat.settled(turn_id)["success"]
        other.stop()
        process.resume()
        time.sleep(0.3)  # Nothing shows that it has gone on.
    stack.worker.stop()
    stack.worker.start()
    assert mark.read_text() == "x"


def test_a_process_that_wakes_before_the_function_runs_a_call_that_is_wanted(stalled_at_the_start, mark):
    chat, turn_id, process = stalled_at_the_start
    process.resume()
    assert chat.settled(turn_id)["success"]
    assert mark.read_text() == "x"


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


def test_a_stopping_worker_hands_it_back_while_no_orchestrator_answers(stack, stalled, mark):
    chat, turn_id, process = stalled
    with frozen(stack.orchestrator):
        process.resume()
        time.sleep(0.3)  # Nothing shows that the worker has asked.
        stack.worker.stop()
    assert mark.read_text() == ""
    stack.worker.start()
    assert chat.settled(turn_id)["success"]
    assert mark.read_text() == "x"
