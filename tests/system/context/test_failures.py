"""Each kind of provider failure, for an agent that sets `retries`. The cases run at once, since they mostly wait."""

import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import Conversation
from tests.support.model import Cut, Held, Status
from tests.system.context.providers import OVERFLOW, Chunks

FAILURES = {
    "429": (Status(429, headers={"Retry-After": "1"}), "rate_limited", 3),
    "429 for an hour": (Status(429, headers={"Retry-After": "3600"}), "rate_limited", 1),
    "503": (Status(503), "server_error", 3),
    "cut stream": (Cut("Half an ans"), "incomplete", 3),
    "server error in a 200": (Chunks([{"error": {"code": 502, "message": "upstream"}}]), "server_error", 3),
    "bad request in a 200": (Chunks([{"error": {"code": 400, "message": "no"}}]), "bad_request", 1),
    "length": (Cut("Half an ans", "length"), "cut_off", 1),
    "content filter": (Cut("Half an ans", "content_filter"), "content_filter", 1),
    "empty": ("", "empty", 3),
    "400": (Status(400), "bad_request", 1),
    "401": (Status(401), "unauthorized", 1),
    "overflow": (OVERFLOW, "context_overflow", 2),
    "stall": (Held("Half an ans"), "idle_timeout", 1),
    "unreachable": (None, "unreachable", 3),
}
RETRIED = ["429", "503", "cut stream", "server error in a 200", "empty", "overflow", "stall"]


@pytest.fixture(scope="module")
def runs(stack, second_model):
    """For each case: the turn that met it, the times of its calls, the next turn, and the history at the end."""
    times = defaultdict(list)

    def answer(call):
        message = call.messages[-1]["content"]
        times[message].append(time.monotonic())
        how, _, kind = message.partition(" ")
        return FAILURES[kind][0] if how == "always" or (how == "once" and len(times[message]) == 1) else "Fine."

    def run(case):
        chat = stack.api.conversation("impatient" if case == "always stall" else "counted")
        chat.say("before", provider="other")
        turn = chat.say(case, provider="down" if case == "always unreachable" else "other")
        following = chat.say("after", provider="other")
        return turn, times[case], following, [message["content"] for message in chat.read()["history"]]

    second_model.reset()
    second_model.default = answer
    cases = [*(f"always {kind}" for kind in FAILURES), *(f"once {kind}" for kind in RETRIED)]
    with ThreadPoolExecutor(len(cases)) as pool:
        return dict(zip(cases, pool.map(run, cases), strict=True))


@pytest.mark.parametrize("kind", FAILURES)
def test_a_lasting_failure_ends_the_turn_after_a_bounded_number_of_calls_and_the_next_turn_works(runs, kind):
    (_, code, calls), (turn, times, following, history) = FAILURES[kind], runs[f"always {kind}"]
    assert (turn["status"], turn["errorCode"], turn["assistantReply"]) == ("failed", f"model.{code}", None)
    assert [call["errorCode"] for call in turn["steps"][0]["modelCalls"]] == [f"model.{code}"] * calls
    assert len(times) == (0 if kind == "unreachable" else calls)
    assert following["success"]
    assert history == ["before", "Fine.", "after", "Fine."]


@pytest.mark.parametrize("kind", RETRIED)
def test_a_passing_failure_is_retried_and_only_the_second_answer_counts(runs, kind):
    turn, times, following, _ = runs[f"once {kind}"]
    assert (turn["assistantReply"], len(times), following["success"]) == ("Fine.", 2, True)
    assert [call["errorCode"] for call in turn["steps"][0]["modelCalls"]] == [f"model.{FAILURES[kind][1]}", None]


@pytest.mark.parametrize(("kind", "waits"), [("429", (1, 1)), ("503", (0.5, 1))])
def test_a_retry_waits_for_the_backoff_or_for_retry_after(runs, kind, waits):
    first, second, third = runs[f"always {kind}"][1]
    assert second - first >= waits[0] - 0.01 and third - second >= waits[1] - 0.01


def test_only_the_providers_own_trouble_counts_as_an_outage(stack, runs):
    def is_outage(kind):
        turn = runs[f"always {kind}"][0]
        log = Conversation(stack.api, turn["conversationId"]).log()
        return any(event["data"]["failure"].get("outage") for event in log if event["type"] == "model.failed")

    assert set(filter(is_outage, FAILURES)) == {"429", "429 for an hour", "503", "server error in a 200", "unreachable"}
