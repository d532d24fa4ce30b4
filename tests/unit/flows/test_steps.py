"""Loops, conditions, parallel branches, results, errors and limits."""

import pytest

from tests.support.harness_turns import failed, numbered, ran, requests_of, said
from turnlog.testing import fail

STEPS = """
agents:
  a: {instructions: agent-a}
  b: {instructions: agent-b}
  c: {instructions: agent-c}
  spare: {instructions: spare, on_error: skip, retries: 0}
  judge: {instructions: judge, output: {type: object, properties: {ok: {type: boolean}}}}
routes:
  loop:
    when: x
    steps: [{loop: [a, judge], until: judge.ok, max: 3}]
    result: a
    notice: "{% if not judge.ok %}Unapproved.{% endif %}"
  either:
    when: x
    steps: [{if: inputs.left, then: a, else: [b, c]}]
    result: "a={{ a }}, c={{ c }}"
  nested:
    when: x
    steps:
      - loop:
          - parallel:
              - [a, {if: "'1' in a", then: {approval: "Go on from {{ a }}?"}, else: {parallel: [c, c]}}]
              - {loop: b, max: 2}
        max: 2
    result: "{{ a }}, {{ b }}"
  idle: {when: x, steps: [{loop: {if: "false", then: a}, max: 1000000}, b]}
  skip: {when: x, steps: [spare, {if: not spare, then: a}, b]}
  unrun: {when: x, steps: [a, {if: "false", then: b}], result: b}
  blank: {when: x, steps: [a], result: "{{ b }}"}
  typo: {when: x, steps: [{if: inputs.lfet, then: a}, b]}
"""
THRICE = "agents: {a: {instructions: agent-a}}\nsteps: [a, a, a]\n"


@pytest.fixture
def harness(harness_for):
    return harness_for(STEPS, replies=numbered("a", "b", "c"))


@pytest.fixture
def flow(harness):
    return harness.create()


@pytest.mark.parametrize(
    ("verdicts", "notice"), [([True], None), ([False, True], None), ([False, False, False], "Unapproved.")]
)
def test_a_loop_ends_when_its_condition_holds_or_at_max(harness, flow, verdicts, notice):
    harness.replies["judge"] = [{"ok": ok} for ok in verdicts]

    turn = flow.send("hi", route="loop")

    assert ran(turn) == ["a", "judge"] * len(verdicts)
    assert (turn.plan, turn.notice) == (f"a {len(verdicts)}", notice)


def test_a_round_sees_the_latest_output_of_each_agent_its_own_too(harness, flow):
    harness.replies["judge"] = [{"ok": False}, {}, {"ok": True}]
    flow.send("hi", route="loop")
    assert said(requests_of(harness, "a")[2]) == ["[Output of a]\na 2", "[Output of judge]\n{}", "hi"]


def test_a_loop_in_which_nothing_runs_ends_at_once(flow):
    assert ran(flow.send("hi", route="idle")) == ["b"]
    assert [event.type for event in flow.events()].count("condition.evaluated") == 1


def test_if_runs_one_branch_and_an_agent_that_has_not_run_is_empty(flow):
    assert flow.send("hi", route="either", inputs={"left": True}).plan == "a=a 1, c="
    assert flow.send("hi", route="either", inputs={"left": False}).plan == "a=, c=c 1"


def test_steps_nest_and_an_approval_holds_only_its_own_branch(harness, flow):
    turn = flow.send("hi", route="nested")
    assert (turn.status, sorted(ran(turn))) == ("waiting", ["a", "b", "b"])
    assert [approval.prompt for approval in turn.approvals] == ["Go on from a 1?"]

    turn = harness.decide(turn.approvals[0], True).result()

    assert (turn.plan, "".join(sorted(ran(turn)))) == ("a 2, b 4", "aabbbbcc")


def test_a_skipped_failure_leaves_no_output_and_the_turn_goes_on(harness, flow):
    harness.replies["spare"] = [fail()]

    turn = flow.send("hi", route="skip")

    assert (turn.plan, ran(turn), turn.steps[0].status) == ("b 1", ["spare", "a", "b"], "failed")
    assert said(requests_of(harness, "a")[0]) == ["hi"]


@pytest.mark.parametrize(
    ("route", "code", "cause"),
    [("unrun", "turn.no_result", "of b"), ("blank", "turn.no_result", ""), ("typo", "workflow.template_error", "lfet")],
)
def test_a_turn_without_a_result_fails_and_says_why(flow, route, code, cause):
    turn = failed(flow, route=route)
    assert (turn.error_code, cause in turn.error, flow.read().history) == (code, True, [])


def test_no_model_call_starts_once_the_tokens_are_spent(harness_for):
    unlimited = harness_for(THRICE, replies=numbered("a")).create().send("hello")
    two_steps = sum(step.usage.input + step.usage.output for step in unlimited.steps[:2])
    harness = harness_for(f"{THRICE}limits: {{tokens_per_turn: {two_steps}}}", replies=numbered("a"))

    turn = failed(harness.create(), "hello")

    assert (turn.error_code, len(harness.requests), ran(turn)) == ("turn.token_limit", 2, ["a", "a"])
