"""A tool's fault stays with its turn, in a whole deployment."""

import signal
from collections import Counter

import psutil
import pytest

from tests.support.effects import FAULTY_TOOLS, effects, has_ended
from tests.support.model import Tools
from tests.support.waiting import eventually
from tests.system.flows.turns import results


def flow(name, tools):
    return f"{{agents: {{a: {{instructions: {name}, tools: {tools}}}}}, steps: a}}"


WORKFLOWS = {
    "tools.py": FAULTY_TOOLS,
    "innocent.yaml": flow("innocent", "['tools:wait', 'tools:quick']"),
    "faulty.yaml": flow("faulty", "['tools:segfault', 'tools:hold_gil', {use: 'tools:hang', timeout: 5s}]"),
}


@pytest.fixture(autouse=True)
def no_effects(stack):
    for name in ("effects.log", "released"):
        (stack.folder / name).unlink(missing_ok=True)


@pytest.fixture
def bystanders(stack, model):
    """Another owner's turns, half of them in a tool call and half in a model call."""

    def bystanders(count):
        other, in_tools = stack.client(key=stack.new_key("other")), count // 2
        model.on("innocent", *[Tools(("wait", {}))] * in_tools)
        held = [model.hold("innocent") for _ in range(count - in_tools)]
        chats = [other.conversation("innocent") for _ in range(count)]
        turn_ids = [chat.start() for chat in chats]
        eventually(lambda: len(effects(stack.folder, "wait")) == in_tools and all(each.reached for each in held))

        def finish():
            (stack.folder / "released").touch()
            for each in held:
                each.release()
            turns = [chat.settled(turn_id) for chat, turn_id in zip(chats, turn_ids, strict=True)]
            assert {turn["status"] for turn in turns} == {"completed"}
            assert [result for turn in turns for result in results(turn)] == ["done"] * in_tools
            assert len(model.calls_of("innocent")) == count + in_tools

        return finish

    return bystanders


def runs_by_key(stack, name):
    return list(Counter(effect.key for effect in effects(stack.folder, name)).values())


def test_a_segfault_beside_twenty_turns_is_an_error_result_for_its_call_alone(stack, api, model, bystanders):
    finish, faulty = bystanders(20), api.conversation("faulty")
    model.on("faulty", Tools(("segfault", {})))

    turn_id = faulty.start()
    eventually(lambda: len(effects(stack.folder, "wait")) > 10, 60)
    finish()

    turn = faulty.settled(turn_id)
    assert (turn["status"], "killed by SIGSEGV" in results(turn)[0]) == ("completed", True)
    assert (runs_by_key(stack, "wait"), runs_by_key(stack, "segfault")) == ([2] * 10, [2])
    assert stack.worker.alive
    assert "tool_process.died" in stack.logs() and "tool.crashed" in stack.logs()


def test_a_tool_that_holds_the_gil_for_six_seconds_is_only_slow(stack, api, model, bystanders):
    second = stack.add("worker")
    finish = bystanders(20)
    model.on("faulty", Tools(("hold_gil", {"seconds": 6})))

    turn = api.conversation("faulty").say()
    finish()

    assert results(turn) == ["done"]
    assert (runs_by_key(stack, "wait"), runs_by_key(stack, "hold_gil")) == ([1] * 10, [1])
    second.stop()


def test_three_hundred_sync_tools_that_hang_are_ended(stack, api, model, bystanders):
    finish = bystanders(2)
    model.on("faulty", *[Tools(*[("hang", {})] * 30)] * 10)
    chats = [api.conversation("faulty") for _ in range(10)]

    turns = [chat.settled(turn_id) for chat, turn_id in [(chat, chat.start()) for chat in chats]]
    finish()

    assert ["within 5 seconds" in result for turn in turns for result in results(turn)] == [True] * 300
    assert (runs_by_key(stack, "wait"), runs_by_key(stack, "hang")) == ([1], [1] * 300)
    pids = {effect.pid for effect in effects(stack.folder, "hang")}
    eventually(lambda: all(map(has_ended, pids)))


def test_a_tool_process_dies_with_its_worker_even_while_it_holds_the_gil(stack, api, model):
    model.on("faulty", Tools(("hold_gil", {"seconds": 1000})))
    chat = api.conversation("faulty")
    turn_id = chat.start()
    [effect] = eventually(lambda: effects(stack.folder, "hold_gil"))
    # As a service manager does, first SIGTERM to every process, and later SIGKILL.
    for child in psutil.Process(stack.worker.process.pid).children():
        child.send_signal(signal.SIGTERM)

    stack.worker.kill()

    eventually(lambda: has_ended(effect.pid))
    chat.cancel(turn_id)
    stack.worker.start()
