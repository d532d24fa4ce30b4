"""Turns wait for a provider that is down, once for each outage."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from turnlog.client import TurnFailed
from turnlog.testing import call, fail

ROUTED = """
agents:
  first: {instructions: First., on_error: skip}
  second: {instructions: Second., tools: [tools:note]}
routes:
  work: {when: Work., steps: [first, second]}
  chat: {when: Chat., reply: Hello.}
"""
TOOLS = "NOTES = []\ndef note(): NOTES.append('noted')"


def down(request):
    return fail()


def until(harness, minutes, then):
    """A provider that is down for so long."""
    end = harness.now + timedelta(minutes=minutes)
    return lambda request: fail("model.rate_limited") if harness.now < end else then


def minutes_taken(turn):
    return round(turn.processing_time_seconds / 60)


def failed(harness, **options):
    with pytest.raises(TurnFailed) as raised:
        harness.create().send("Go", **options)
    return raised.value.turn


def test_a_turn_outlasts_an_outage_after_a_tool_and_says_so(harness_for):
    harness = harness_for(ROUTED, TOOLS, replies={"first": "One.", "second": [call("note"), *[fail()] * 5, "Two."]})
    events = list(harness.create().stream("Go", route="work"))
    retrying = [event.data for event in events if event.name == "retrying"]
    assert [(each["stepId"], each["code"], each["attempt"]) for each in retrying] == [
        ("second@1", "model.server_error", attempt) for attempt in range(2, 7)
    ]
    assert len({each["until"] for each in retrying}) == 1
    assert (events[-1].data["status"], harness.module("tools").NOTES) == ("completed", ["noted"])


@pytest.mark.parametrize("code", ["model.rate_limited", "model.unsupported_field"])
def test_the_router_is_retried_before_any_fallback(harness_for, code):
    turn = harness_for(ROUTED, TOOLS, replies={"router": [fail(code), "chat"]}).create().send("Hi")
    assert (turn.route, turn.router_fallback) == ("chat", None)


def test_one_outage_gets_one_wait_for_the_router_and_all_agents(harness_for):
    turn = failed(harness_for(ROUTED, TOOLS, replies=dict.fromkeys(("router", "first", "second"), down)))
    assert (turn.error_code, minutes_taken(turn)) == ("model.server_error", 5)
    assert "limits.provider_wait" in turn.error and "limits.provider_wait" in turn.router_fallback
    assert [len(step.model_calls) for step in turn.steps] == [1, 1]


def test_a_second_outage_gets_a_wait_of_its_own(harness_for):
    harness = harness_for(ROUTED, TOOLS)
    harness.replies = {"first": until(harness, 4, "One."), "second": until(harness, 8, "Two.")}
    assert harness.create().send("Go", route="work").plan == "Two."


def test_waiting_counts_towards_the_turns_time_out(harness_for):
    harness = harness_for(ROUTED + "limits: {turn_timeout: 2m}", TOOLS, replies={"first": down})
    turn = failed(harness, route="work")
    assert (turn.error_code, minutes_taken(turn)) == ("turn.timeout", 2)


@pytest.mark.parametrize("retries", [0, 2])
def test_a_files_own_retries_take_the_place_of_the_wait(harness_for, retries):
    harness = harness_for(f"agents: {{a: {{instructions: Go., retries: {retries}}}}}\nsteps: a", replies={"a": down})
    assert len(failed(harness).steps[0].model_calls) == retries + 1


def test_an_outage_uses_up_none_of_the_retries_for_other_failures(harness_for):
    replies = [fail("model.empty"), fail(), fail(), fail("model.empty"), fail(), "Done."]
    assert harness_for("agents: {a: {instructions: Go.}}\nsteps: a", replies={"a": replies}).create().send("Go").success


@pytest.mark.parametrize(
    "failure",
    [
        *map(fail, ("model.unauthorized", "model.not_found", "model.quota_exhausted")),
        fail("model.rate_limited", retry_after=301),
        fail("model.rate_limited", retry_after=1e300),
    ],
)
def test_what_waiting_cannot_mend_fails_at_once(harness_for, failure):
    turn = failed(harness_for("agents: {a: {instructions: Go.}}\nsteps: a", replies={"a": [failure]}))
    assert (turn.error_code, minutes_taken(turn)) == (failure.code, 0)


def test_a_retry_after_within_the_wait_is_kept_to(harness_for):
    replies = [fail("model.rate_limited", retry_after=120), "Done."]
    turn = harness_for("agents: {a: {instructions: Go.}}\nsteps: a", replies={"a": replies}).create().send("Go")
    assert minutes_taken(turn) == 2


@pytest.mark.parametrize(
    ("reply", "code"),
    [([call("note")] * 1001, "model.too_many_calls"), ("x" * 4_000_001, "model.too_large")],
    ids=["calls", "text"],
)
def test_a_reply_over_a_limit_fails_its_turn_and_runs_nothing(harness_for, reply, code):
    harness = harness_for(ROUTED, TOOLS, replies={"first": "One.", "second": [reply]})
    assert (failed(harness, route="work").error_code, harness.module("tools").NOTES) == (code, [])


def test_answers_that_keep_breaking_off_are_paid_for_only_a_few_times(harness_for):
    broken = replace(fail("model.incomplete"), begun=True)
    harness = harness_for("agents: {a: {instructions: Go.}}\nsteps: a", replies={"a": lambda request: broken})
    assert len(failed(harness).steps[0].model_calls) == 5
