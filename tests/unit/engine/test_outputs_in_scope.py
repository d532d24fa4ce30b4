"""What steps, templates and conditions see of other steps' outputs."""

import json

import pytest

from tests.support.history import History
from turnlog.client import Invalid, TurnFailed
from turnlog.domain.outcomes import Reply
from turnlog.testing import call, fail

NOTES = {"type": "object", "properties": {"notes": {"type": "string"}}}
DEFINED = {"$defs": {"verdict": NOTES}}
VERDICT = {"$ref": "#/$defs/verdict"}


def shown_to(harness, agent):
    """For each of the agent's calls, the outputs in its prompt."""
    requests = [request for request in harness.requests if request.agent == agent]
    return [[message["content"].partition("\n")[2] for message in request.messages[1:-1]] for request in requests]


def saying_their_names(*agents):
    return {agent: lambda request: request.agent for agent in agents}


@pytest.mark.parametrize(
    ("schema", "answer", "field"),
    [
        (DEFINED | VERDICT, {}, "critic.notes"),
        (DEFINED | {"properties": {"verdict": VERDICT}}, {"verdict": {}}, "critic.verdict.notes"),
        (DEFINED | {"properties": {"verdict": VERDICT}}, {}, "critic.verdict.notes"),
        (DEFINED | {"properties": {"v": {"anyOf": [VERDICT, {"type": "null"}]}}}, {"v": {}}, "critic.v.notes"),
        (DEFINED | {"items": VERDICT}, [{}], "critic[0].notes"),
        (DEFINED | {"prefixItems": [{}, VERDICT]}, [1, {}], "critic[1].notes"),
        (DEFINED | {"additionalProperties": VERDICT}, {"any": {}}, "critic.any.notes"),
        (DEFINED | {"patternProperties": {"^v": VERDICT}}, {"v1": {}}, "critic.v1.notes"),
        ({"allOf": [NOTES]}, {}, "critic.notes"),
        ({"oneOf": [NOTES, {"type": "string"}]}, {}, "critic.notes"),
        ({"if": {"required": ["bad"]}, "then": NOTES}, {}, "critic.notes"),
        ({"properties": {"notes": {}, "next": {"$ref": "#"}}}, {"next": {"next": {}}}, "critic.next.next.notes"),
    ],
)
def test_a_field_that_the_model_left_out_is_empty_however_the_schema_reaches_it(harness_for, schema, answer, field):
    agents = {"critic": {"instructions": "Judge.", "output": schema}}
    result = f"[{{{{ {field} }}}}] {{{{ {field} | default('none') }}}} {{{{ critic }}}}"
    workflow = json.dumps({"agents": agents, "steps": ["critic"], "result": result})
    turn = harness_for(workflow, replies={"critic": [answer]}).create().send("Go")
    assert turn.plan == f"[] none {json.dumps(answer, separators=(',', ':'))}"


def test_a_field_that_the_model_left_out_is_not_counted_or_listed(harness_for):
    agents = {"a": {"instructions": "Go.", "output": {"anyOf": [NOTES, {"properties": {"error": {}}}]}}}
    result = "{{ 'error' in a }} {{ a | length }} {{ a | tojson }} [{{ a['error'] }}]"
    harness = harness_for(json.dumps({"agents": agents, "steps": "a", "result": result}), replies={"a": {"notes": "x"}})
    assert harness.create().send("Go").plan == 'False 1 {"notes": "x"} []'


def test_a_field_of_a_null_input_does_not_skip_an_approval_step(harness_for):
    workflow = "steps: {if: inputs.order.total > 100, then: {approval: OK?}}\nresult: Paid in full."
    with pytest.raises(TurnFailed, match="template"):
        harness_for(workflow).create().send("Go", inputs={"order": None})


def test_a_field_of_null_does_not_waive_an_approval(harness_for):
    workflow = """
        agents:
          clerk: {instructions: Pay., tools: [{use: "tools:pay", approval: {if: arguments.order.urgent}}]}
        steps: [clerk]
    """
    harness = harness_for(workflow, "def pay(order: dict | None = None): ...", replies={"clerk": [call("pay")]})
    assert harness.create().send("Go").status == "waiting"


REVIEW = """
agents:
  writer: {instructions: Write., on_error: skip, retries: 0}
  critic: {instructions: Judge., on_error: skip, retries: 0, output: {properties: {approved: {type: boolean}}}}
steps: [{loop: [writer, critic], max: 2}]
result: writer
notice: "{{ 'approved' if critic.approved else 'unapproved' }}"
"""


def test_a_skipped_critics_earlier_approval_does_not_stand_for_a_new_draft(harness_for):
    harness = harness_for(REVIEW, replies={"writer": ["One", "Two"], "critic": [{"approved": True}, fail()]})
    turn = harness.create().send("Go")
    assert (turn.plan, turn.notice) == ("Two", "unapproved")


def test_a_skipped_writers_earlier_draft_is_neither_shown_nor_the_result(harness_for):
    harness = harness_for(REVIEW, replies={"writer": ["One", fail()], "critic": [{}, {"approved": True}]})
    with pytest.raises(TurnFailed, match="writer, which gave none"):
        harness.create().send("Go")
    assert shown_to(harness, "critic") == [["One"], ["{}"]]


def test_a_branch_sees_what_came_before_it_and_its_own_outputs_but_no_siblings(harness_for):
    agents = {name: {"instructions": name} for name in "abcdefg"}
    steps = ["a", {"parallel": [["b", {"parallel": [["c", "d"], "e"]}], "f"]}, "g"]
    harness = harness_for(json.dumps({"agents": agents, "steps": steps}), replies=saying_their_names(*agents))
    harness.create().send("Go")
    seen = {name: "".join(*shown_to(harness, name)) for name in agents}
    assert seen == {"a": "", "b": "a", "c": "ab", "d": "abc", "e": "ab", "f": "a", "g": "abcdef"}


def test_in_a_loop_a_branch_sees_its_siblings_outputs_of_the_round_before(harness_for):
    agents = {name: {"instructions": name} for name in "abc"}
    steps = [{"loop": {"parallel": [["a", "b"], "c"]}, "max": 2}]
    replies = {name: [f"{name}1", f"{name}2"] for name in agents}
    harness = harness_for(json.dumps({"agents": agents, "steps": steps, "result": "b"}), replies=replies)
    harness.create().send("Go")
    assert shown_to(harness, "b") == [["a1"], ["b1", "c1", "a2"]]


def test_a_tool_and_a_condition_in_a_branch_see_no_sibling(harness_for):
    workflow = """
        agents:
          quick: {instructions: Go.}
          slow: {instructions: Go., tools: [tools:seen]}
        steps:
          - parallel: [quick, [slow, {if: quick, then: quick}]]
        result: slow
    """
    tools = "from turnlog import ToolContext\ndef seen(context: ToolContext) -> list: return list(context.outputs)"
    turn = harness_for(workflow, tools, replies={"quick": ["Q"], "slow": [call("seen"), "S"]}).create().send("Go")
    assert [step.agent for step in turn.steps] == ["quick", "slow"]
    assert turn.steps[1].tool_calls[0].result == "[]"


@pytest.mark.parametrize(
    ("payer", "branch"),
    [
        ("{use: 'tools:pay', approval: {if: risk}}", "payer"),
        ("tools:pay", "[{if: risk, then: {approval: OK?}}, payer]"),
    ],
)
def test_a_condition_on_a_sibling_is_a_mistake(harness_for, payer, branch):
    agents = (
        f"agents: {{risk: {{instructions: Judge.}}, payer: {{instructions: Pay., tools: [{payer}]}}}}\nresult: payer"
    )
    with pytest.raises(Invalid, match="'risk' runs in another branch"):
        harness_for(f"{agents}\nsteps: [{{parallel: [risk, {branch}]}}]", "def pay(): ...")
    assert harness_for(f"{agents}\nsteps: [risk, {{parallel: [risk, {branch}]}}]", "def pay(): ...").workflows()


def test_a_skipped_branch_leaves_its_siblings_output(harness_for):
    workflow = "agents: {a: {instructions: Go., on_error: skip, retries: 0}}\nsteps: {parallel: [a, a, a]}\nresult: a"
    assert harness_for(workflow, replies={"a": ["One", "Two", fail()]}).create().send("Go").plan == "Two"


def test_a_condition_in_a_loop_may_read_a_siblings_output_of_the_round_before(harness_for):
    agents = {name: {"instructions": name} for name in ("critic", "fixer")}
    steps = {"loop": {"parallel": ["critic", {"if": "critic", "then": "fixer"}]}, "max": 2}
    workflow = json.dumps({"agents": agents, "steps": steps, "result": "fixer"})
    assert harness_for(workflow, replies=saying_their_names(*agents)).create().send("Go").plan == "fixer"


@pytest.mark.parametrize("order", [(0, 1, 1), (1, 0, 1), (1, 1, 0)])
def test_the_output_after_branches_does_not_depend_on_which_was_faster(order):
    routes = {"main": {"steps": [{"parallel": ["a", ["a", "a"]]}], "result": "[{{ a }}]"}}
    history = History(agents={"a": {"instructions": "Go.", "on_error": "skip"}}, routes=routes).started()
    answers = {0: [Reply("first branch")], 1: [Reply("second branch"), fail("model.bad_request")]}
    for branch in order:
        [call] = [call for call in history.pending if call.step_id.startswith(f"a@0.{branch}")]
        history.when(history.report(answers[branch].pop(0), call))
    assert history.last_change.ended.answer == "[first branch]"
