"""A failure or a time-out closes the model calls that are in flight."""

import pytest

from tests.support.model import Status
from tests.support.waiting import eventually

WORKFLOWS = {
    "steps.yaml": """
        agents:
          a: {instructions: agent-a}
          b: {instructions: agent-b}
          c: {instructions: agent-c}
          slow: {instructions: slow, timeout: 200ms, retries: 0}
        routes:
          both: {when: x, steps: [{parallel: [a, b]}, c]}
          slow: {when: x, steps: slow}
    """,
    "hasty.yaml": "{limits: {turn_timeout: 1s}, agents: {a: {instructions: agent-a}}, steps: a}",
}


@pytest.fixture
def flow(api):
    return api.conversation("steps")


def test_a_failed_branch_ends_the_turn_and_its_siblings(flow, model):
    sibling = model.hold("agent-a")
    model.on("agent-b", Status(500), Status(500), Status(400))

    turn = flow.say(route="both")

    assert [turn["status"], *(step["status"] for step in turn["steps"])] == ["failed", "cancelled", "failed"]
    eventually(lambda: sibling.disconnected)


def test_an_agents_timeout_ends_its_model_call(flow, model):
    model.hold("slow")
    assert flow.say(route="slow")["errorCode"] == "model.timeout"


def test_a_turn_ends_at_its_timeout(api, model):
    held = model.hold("agent-a")

    turn = api.conversation("hasty").say()

    assert (turn["errorCode"], turn["error"].endswith("It awaited: a.")) == ("turn.timeout", True)
    eventually(lambda: held.disconnected)
