"""Approvals over HTTP, on the real clock, and of calls that are still running."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.api import Conversation, ok, until
from tests.support.model import Tools
from tests.support.waiting import eventually
from tests.system.flows.turns import assert_every_call_is_answered, decided, said

WORKFLOWS = {
    "gates.yaml": """
        agents:
          a: {instructions: agent-a}
          b: {instructions: agent-b}
          payer: {instructions: payer, tools: {use: "tools:pay_fee", approval: {if: arguments.amount > 50}}}
          brief: {instructions: brief, tools: {use: "tools:pay_fee", approval: {timeout: 100ms}}}
        routes:
          step: {when: x, steps: [a, {approval: "Send {{ a }}?"}, b]}
          owner: {when: x, steps: [{approval: Sure?, by: owner}, b]}
          expiring: {when: x, steps: [{approval: Quick?, timeout: 100ms}, b]}
          payer: {when: x, steps: payer}
          brief: {when: x, steps: brief}
    """,
}


@pytest.fixture
def flow(api):
    return api.conversation("gates")


def inbox(api, conversation):
    return [approval for approval in ok(api.get("/api/approvals")) if approval["conversationId"] == conversation.id]


def test_the_stream_stays_open_while_the_inbox_and_the_409_say_what_waits(api, flow):
    with flow.stream(route="step") as events:
        approval = until(events, "approval-required")[-1].data
        [listed], busy = inbox(api, flow), ok(flow.post(), 409)
        ok(flow.decide(approval))
        rest = list(events)

    assert (listed["approvalId"], listed["prompt"]) == (approval["approvalId"], "Send agent-a 1?")
    assert timedelta(hours=23) < datetime.fromisoformat(listed["expiresAt"]) - datetime.now(UTC) <= timedelta(hours=24)
    assert (busy["status"], busy["approvalIds"]) == ("waiting", [approval["approvalId"]])
    assert (rest[0].name, rest[0].data["decidedBy"]) == ("approval-decided", {"owner": "acme", "user": None})
    assert (rest[-2].data, inbox(api, flow)) == ({"plan": "agent-b 1"}, [])
    assert ok(flow.decide(approval, False), 409)["code"] == "approval.decided"


def test_an_expired_step_rejects_the_turn_and_an_expired_call_is_answered(api, flow, model, paid):
    model.on("brief", Tools(("pay_fee", {"amount": 5})))
    other = api.conversation("gates")
    turns = {flow: flow.say(route="expiring"), other: other.say(route="brief")}

    eventually(lambda: not any(conversation.read()["activeTurn"] for conversation in turns))

    step, call = (conversation.turn(turn["turnId"]) for conversation, turn in turns.items())
    assert (step["status"], step["approvals"][0]["status"], inbox(api, flow)) == ("rejected", "expired", [])
    assert ok(flow.decide(step["approvals"][0]), 409)["code"] == "approval.expired"
    assert (call["success"], paid(other)) == (True, [])
    assert "nobody approved it in time" in said(model.calls[-1])[-1]


def test_an_end_user_decides_unless_it_is_the_owners(stack, api):
    own = stack.client(user="ada").conversation("gates")
    turn = decided(own, own.say(route="step")["approvals"][0])
    assert turn["approvals"][0]["decidedBy"] == {"owner": "acme", "user": "ada"}

    [approval] = own.say(route="owner")["approvals"]

    assert ok(own.decide(approval), 403)["code"] == "approval.owner_only"
    assert inbox(stack.client(user="bob"), own) == []
    assert decided(Conversation(api, own.id), approval)["success"]


def test_later_prompts_are_told_of_the_approved_calls_of_a_cancelled_turn(flow, model, paid):
    calls = [("pay_fee", {"amount": 60}), ("pay_fee", {"amount": 70, "hang": True}), ("pay_fee", {"amount": 80})]
    model.on("payer", Tools(*calls))
    returned, hanging, undecided = flow.say(route="payer")["approvals"]
    decided(flow, returned)
    ok(flow.decide(hanging))
    eventually(lambda: paid(flow) == [60, 70])

    flow.cancel(undecided["turnId"])

    assert flow.say("again", route="payer")["success"]
    first, second, message = said(model.calls[-1])
    assert ("Paid 60." in first, "70" in second, "unknown" in second, message) == (True, True, True, "again")
    assert_every_call_is_answered(model)
