"""Approval steps, and approvals of single tool calls."""

import pytest

from tests.support.harness_turns import BAD_REQUEST, assert_every_call_is_answered, numbered, ran, results, said
from turnlog.client import Conflict
from turnlog.testing import call

GATES = """
limits: {turn_timeout: 1m}
agents:
  a: {instructions: agent-a}
  b: {instructions: agent-b}
  payer: {instructions: payer, tools: {use: "tools:pay_fee", approval: {if: arguments.amount > 50}}}
  typo: {instructions: typo, tools: {use: "tools:pay_fee", approval: {if: arguments.amount > inputs.nil}}}
  order: {instructions: order, on_error: skip, output: {properties: {total: {type: integer}}}}
  capped: {instructions: capped, tools: {use: "tools:pay_fee", approval: {if: arguments.amount > order.total}}}
routes:
  step: {when: x, steps: [a, {approval: "Send {{ a }}?"}, b]}
  two: {when: x, steps: [{parallel: [[{approval: A?}, a], [{approval: B?}, b]]}], result: b}
  rounds: {when: x, steps: {loop: [a, {approval: Again?}], max: 2}, result: a}
  payer: {when: x, steps: payer}
  typo: {when: x, steps: typo}
  capped: {when: x, steps: [order, capped]}
"""


@pytest.fixture
def harness(harness_with_tools):
    return harness_with_tools(GATES, replies=numbered("a", "b", "payer"))


@pytest.fixture
def flow(harness):
    return harness.create()


@pytest.fixture
def paid(harness):
    return harness.module("tools").PAID


def pay(*amounts):
    return [call("pay_fee", amount=amount) for amount in amounts]


def test_a_refused_step_rejects_the_turn(harness, flow):
    turn = harness.decide(flow.send("hi", route="step").approvals[0], False, "Too long.").turn()

    assert (turn.status, ran(turn), flow.read().history) == ("rejected", ["a"], [])
    assert turn.error == "The approval was refused. Too long."
    assert flow.send("hi", route="payer").success


def test_the_turns_clock_stops_while_it_waits(harness, flow):
    [approval] = flow.send("hi", route="step").approvals
    harness.advance("1h")
    assert harness.decide(approval, True).result().success


def test_parallel_approvals_are_decided_in_any_order(harness, flow):
    first, second = flow.send("hi", route="two").approvals
    turn = harness.decide(second, True).result()
    assert (turn.status, ran(turn)) == ("waiting", ["b"])
    assert ran(harness.decide(first, True).result()) == ["b", "a"]


def test_one_refusal_closes_the_turns_other_approvals(harness, flow):
    first, second = flow.send("hi", route="two").approvals

    assert (harness.decide(second, False).turn().status, list(harness.approvals())) == ("rejected", [])

    with pytest.raises(Conflict) as refusal:
        harness.decide(first, True)
    assert refusal.value.code == "approval.closed"


def test_each_round_of_a_loop_asks_again(harness, flow):
    turn = harness.decide(flow.send("hi", route="rounds").approvals[0], True).result()
    assert harness.decide(turn.approvals[1], True).result().plan == "a 2"


def test_each_call_of_a_reply_is_judged_and_decided_on_its_own(harness, flow, paid):
    harness.replies["payer"] = [pay(50, "60", 70), "Done."]

    sixty, seventy = flow.send("hi", route="payer").approvals
    assert (sixty.tool, sixty.arguments, paid) == ("pay_fee", {"amount": 60, "currency": "EUR"}, [50])
    assert harness.decide(seventy, False, "Too much.").result().status == "waiting"
    turn = harness.decide(sixty, True).result()

    assert (turn.success, paid) == (True, [50, 60])
    refusal = "Error: This call did not run: it was refused. Feedback: Too much."
    assert said(harness.requests[-1])[-3:] == ["Paid 50.", "Paid 60.", refusal]
    assert_every_call_is_answered(harness)


def test_an_approval_does_not_cover_the_same_call_made_again(harness, flow, paid):
    harness.replies["payer"] = [pay(60), pay(60)]
    turn = harness.decide(flow.send("hi", route="payer").approvals[0], True).result()
    assert (turn.status, results(turn), paid) == ("waiting", ["Paid 60.", None], [60])


@pytest.mark.parametrize(("route", "order"), [("typo", None), ("capped", {}), ("capped", BAD_REQUEST)])
def test_a_condition_that_cannot_be_judged_asks(harness, flow, paid, route, order):
    harness.replies.update({"order": [order], route: [pay(5)]})
    assert (flow.send("hi", route=route).status, paid) == ("waiting", [])


def test_a_condition_reads_other_agents_outputs(harness, flow, paid):
    harness.replies.update(order=[{"total": 5}], capped=[pay(5), "Done."])
    assert (flow.send("hi", route="capped").status, paid) == ("completed", [5])
