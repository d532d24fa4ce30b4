"""Which route a turn takes, and what it then runs."""

import pytest

from tests.support.harness_turns import numbered, requests_of
from turnlog.domain.errors import Invalid
from turnlog.testing import fail

TRIP = """
agents:
  finder: {instructions: finder}
  writer: {instructions: writer}
router: {first: full, fallback: full}
routes:
  full: {when: New., steps: [finder, writer]}
  edit: {when: A change., steps: [writer]}
  clarify: {when: A question., steps: [writer], produces: reply}
  offtopic: {when: Else., reply: Only trips.}
"""


@pytest.fixture
def harness(harness_for):
    return harness_for(TRIP, replies=numbered("finder", "writer"))


@pytest.fixture
def trip(harness):
    return harness.create()


def test_each_route_runs_exactly_its_agents(harness, trip):
    harness.replies["router"] = ["edit", "clarify", "offtopic", "nonsense"]

    turns = [trip.send("hi") for _ in range(5)]

    assert [(turn.route, turn.agents_run) for turn in turns] == [
        ("full", ["finder", "writer"]),
        ("edit", ["writer"]),
        ("clarify", ["writer"]),
        ("offtopic", []),
        ("full", ["finder", "writer"]),
    ]
    assert len(requests_of(harness, "router")) == 4
    assert "nonsense" in turns[-1].router_fallback
    assert trip.read(turns[3].version).latest_plan == "writer 2"
    assert [message.content for message in trip.read().history][1::2] == [
        *("writer 1", "writer 2", "writer 3", "Only trips.", "writer 4")
    ]


def test_a_router_that_fails_for_good_gives_the_fallback(harness, trip):
    trip.send("hi")
    harness.replies["router"] = [fail("model.bad_request"), "edit"]

    turn = trip.send("hi")

    assert (turn.route, len(requests_of(harness, "router"))) == ("full", 1)
    assert "failed" in turn.router_fallback


def test_a_named_route_skips_the_router(harness, trip):
    trip.send("hi")
    assert trip.send("hi", route="clarify").assistant_reply == "writer 2"
    assert not requests_of(harness, "router")


def test_the_result_agents_name_is_never_the_answer(harness_for):
    flow = "agents: {a: {instructions: A}}\nsteps: [a]\nresult: "
    assert harness_for(flow + "|\n  a\n", replies={"a": ["Its output."]}).create().send("Go").plan == "Its output."
    with pytest.raises(Invalid, match=r"would be the answer word for word\. Write 'a'"):
        harness_for(flow + "a.")
