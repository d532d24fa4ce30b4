"""What `remember` shows an agent of earlier turns."""

import pytest

from tests.support.harness_turns import BAD_REQUEST, failed, requests_of, said, text_of
from turnlog.testing import call

RECALL = """
agents:
  a: {instructions: agent-a, remember: true, tools: "tools:find_clause"}
  b: {instructions: agent-b}
  c: {instructions: agent-c}
steps: [a, b, c]
"""


@pytest.mark.parametrize("policy", ["shared", "per_agent", "fork_per_agent"])
def test_remember_shows_an_agent_its_own_steps_of_completed_turns(harness_with_tools, policy):
    replies = {
        "a": [call("find_clause", topic="rent"), "first", "of a failed turn", "latest"],
        "b": lambda request: "another agent's",
        "c": ["plan", BAD_REQUEST, "new plan"],
    }
    harness = harness_with_tools(f"{RECALL}threads: {policy}", replies=replies)
    flow = harness.create()

    flow.send("one")
    failed(flow, "two")
    flow.send("three")

    prompt = text_of(requests_of(harness, "a")[-1])
    assert all(text in prompt for text in ('find_clause({"topic":"rent"})', "A clause on rent.", "first"))
    assert not any(text in prompt for text in ("of a failed turn", "another agent's"))
    assert said(requests_of(harness, "b")[-1]) == ["one", "plan", "[Output of a]\nlatest", "three"]
