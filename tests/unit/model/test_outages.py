"""How a worker lets waiting calls through to a model that has been failing."""

import asyncio

import pytest

from turnlog.domain.outcomes import Failure
from turnlog_worker import outages
from turnlog_worker.outages import LET_THROUGH, TURNS_TO_BE_SURE, ModelGate

DOWN = Failure("model.server_error", "Down.", retryable=True, outage=True)


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(outages, "jittered", lambda seconds: 0)


async def through(waiting):
    """The calls that have been let through, once the loop has nothing left to do."""
    for _ in range(10):
        await asyncio.sleep(0)
    return [name for name, task in waiting.items() if task.done() and not task.cancelled()]


async def test_one_call_probes_at_a_time_and_those_that_have_tried_least_go_first():
    gate = ModelGate()
    gate.on_failure("turn", DOWN)
    waiting = {name: asyncio.create_task(gate.wait(tries)) for name, tries in {"a": 3, "b": 0, "c": 0}.items()}
    assert await through(waiting) == ["b"]
    gate.on_failure("turn", DOWN)
    assert await through(waiting) == ["b", "c"]


async def test_each_answer_lets_a_few_more_through():
    gate = ModelGate()
    gate.on_failure("turn", DOWN)
    waiting = {number: asyncio.create_task(gate.wait(0)) for number in range(20)}
    await through(waiting)
    waiting[1].cancel()
    await through(waiting)
    gate.on_answer()
    assert await through(waiting) == [0, *range(2, 2 + LET_THROUGH)]


async def test_one_turns_failures_do_not_make_a_model_count_as_down():
    gate = ModelGate()
    for _ in range(20):
        gate.on_failure("one turn", DOWN)
    assert not gate.is_down
    for number in range(TURNS_TO_BE_SURE):
        gate.on_failure(str(number), DOWN)
    assert gate.is_down
    gate.on_answer()
    assert not gate.is_down
