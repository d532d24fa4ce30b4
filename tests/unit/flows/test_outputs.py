"""What agents and templates are shown, and answers that must have a form."""

import pytest

from tests.support.harness_turns import (
    BAD_REQUEST,
    assert_every_call_is_answered,
    failed,
    instructions,
    numbered,
    requests_of,
    said,
)
from turnlog.testing import call

OUTPUTS = """
inputs: {a: file, b: file, c: file}
agents:
  finder: {instructions: finder, keep: 2, tools: "tools:find_clause"}
  hoarder: {instructions: hoarder, keep: all, reads: []}
  narrow: {instructions: narrow, reads: hoarder, input: "{{ finder }} {{ hoarder }}"}
  tuned: {instructions: "tuned {{ inputs.a }}", temperature: 0.3, max_tokens: 77}
  critic:
    instructions: critic
    keep: 1
    retries: 1
    output:
      type: object
      required: [issues]
      properties:
        score: {type: integer}
        issues: {type: array, items: {type: object, properties: {what: {type: string}, fix: {type: string}}}}
  legal: {instructions: legal, finish: "tools:verdict"}
routes:
  find: {when: x, steps: [finder, hoarder, narrow], produces: reply}
  narrow: {when: x, steps: narrow}
  tuned: {when: x, steps: tuned}
  kept:
    when: x
    reply: "{{ kept.finder }} {{ kept.hoarder }} {{ kept.critic | map(attribute='score') | join }}"
  names: {when: x, reply: "{{ task }} | {{ refinements | join(',') }} | {{ plan }} | {{ route }}"}
  inputs: {when: x, reply: "{{ inputs.a }} {{ inputs.b }} {{ inputs.c }} {{ inputs.d | default('none') }}"}
  critic:
    when: x
    steps: critic
    result: "{{ critic.score | default('?') }}:{% for i in critic.issues %}{{ i.what }}/{{ i.fix }}{% endfor %}"
  legal: {when: x, steps: legal, notice: "{{ legal.sound }}"}
"""
MISS, HIT = call("find_clause", topic="nothing"), call("find_clause", topic="rent")


@pytest.fixture
def harness(harness_with_tools):
    return harness_with_tools(OUTPUTS, replies=numbered("finder", "hoarder", "narrow", "tuned", "critic", "legal"))


@pytest.fixture
def flow(harness):
    return harness.create()


def test_reads_narrows_fresh_and_kept_outputs_and_input_replaces_the_message(harness, flow):
    flow.send("one", route="find")
    flow.send("two", route="find")

    assert said(requests_of(harness, "hoarder")[1]) == ["one", "narrow 1", "two"]
    assert said(harness.requests[-1])[2:] == [
        *("[Earlier output of hoarder]\nhoarder 1", "[Output of hoarder]\nhoarder 2", "finder 2 hoarder 2")
    ]
    assert {message["role"] for message in harness.requests[-1].messages[3:]} == {"user"}


def test_a_blank_input_gives_way_to_the_message(harness, flow):
    flow.send("hi", route="narrow")
    assert said(harness.requests[0]) == ["hi"]


def test_keep_carries_the_latest_outputs_of_completed_turns_whose_tools_worked(harness, flow):
    harness.replies["finder"] = ["f1", [MISS, HIT], "f2", "f3", MISS, "a guess", "of a failed turn"]
    harness.replies["narrow"] = [*["fine"] * 4, BAD_REQUEST]

    assert [flow.send("hi", route="find").success for _ in range(4)] == [True] * 4
    failed(flow, route="find")

    kept = '["f2","f3"] ["hoarder 1","hoarder 2","hoarder 3","hoarder 4"] '
    assert flow.send("hi", route="kept").assistant_reply == kept


def test_task_and_refinements_are_the_messages_that_made_plans(flow):
    assert flow.send("Hello", route="names").assistant_reply == "Hello |  |  | names"
    for message in ("A lease", "Shorter", " shorter ", "In French"):
        flow.send(message, route="tuned")
    assert flow.send("Now?", route="names").assistant_reply == "A lease | Shorter,In French,Now? | tuned 4 | names"


def test_a_turns_inputs_override_the_conversations_and_those_the_files(harness):
    flow = harness.create(inputs={"b": "conversation", "c": "conversation"})
    assert flow.send("hi", route="inputs", inputs={"c": "{{ 1 }}"}).assistant_reply == "file conversation {{ 1 }} none"
    assert flow.send("hi", route="inputs").assistant_reply == "file conversation conversation none"


def test_an_agents_settings_reach_the_model(harness, flow):
    flow.send("hi", route="tuned")
    flow.send("hi", route="tuned", inputs={"a": "up"})
    settings = [(instructions(request), request.temperature, request.max_tokens) for request in harness.requests]
    assert settings == [("tuned file", 0.3, 77), ("tuned up", 0.3, 77)]


def test_a_wrong_answer_is_shown_its_mistake_and_a_fenced_one_is_read(harness, flow):
    harness.replies["critic"] = [{"issues": "none"}, 'Here:\n```json\n{"score": 3, "issues": []}\n```']

    turn = flow.send("hi", route="critic")

    assert (turn.plan, turn.steps[0].output) == ("3:", '{"score": 3, "issues": []}')
    assert '$.issues: "none" is not of type "array"' in said(harness.requests[1])[-1]
    assert flow.send("hi", route="kept").assistant_reply == "[] [] 3"


def test_fields_that_the_model_leaves_out_are_empty_at_any_depth(harness, flow):
    harness.replies["critic"] = [{"issues": [{"what": "long"}]}]
    assert flow.send("hi", route="critic").plan == "?:long/"
    assert flow.send("hi", route="kept").success


@pytest.mark.parametrize(("route", "calls"), [("critic", 2), ("legal", 3)])
def test_wrong_answers_are_retried_only_so_often(harness, flow, route, calls):
    assert (failed(flow, route=route).error_code, len(harness.requests)) == ("step.invalid_output", calls)


def test_a_finish_tools_result_is_the_output_and_its_errors_are_shown(harness, flow):
    harness.replies["legal"] = ["Looks fine.", call("verdict", score=9), call("verdict", score=4)]

    turn = flow.send("hi", route="legal")

    assert (turn.plan, turn.notice) == ('{"score":4,"sound":true}', "True")
    assert "End by calling the tool verdict" in said(harness.requests[1])[-1]
    assert said(harness.requests[2])[-1] == "Error: A score is at most 5."
    assert_every_call_is_answered(harness)


def test_wrong_calls_of_a_finish_tool_are_retried_only_so_often(harness, flow):
    harness.replies["legal"] = lambda request: call("verdict", score="high")
    assert (failed(flow, route="legal").error_code, len(harness.requests)) == ("step.invalid_output", 3)
