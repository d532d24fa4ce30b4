import pytest

from tests.support.harness_turns import (
    BAD_REQUEST,
    assert_every_call_is_answered,
    failed,
    instructions,
    ran,
    requests_of,
    said,
)
from turnlog.domain.errors import Conflict
from turnlog.engine import starting
from turnlog.testing import call, hang

TOOLS = """
    from turnlog import AgentContext

    PAID = []

    def pay(amount: int) -> str:
        PAID.append(amount)
        return "Paid."

    def shout(context: AgentContext) -> str:
        return context.message.upper()
"""
CHECK = call("checker", task="Is it so?")


@pytest.fixture
def team(harness_for):
    def team(replies, editor="", checker="", top="steps: [editor]"):
        workflow = f"""
            agents:
              scout: {{instructions: scout}}
              shouter: {{run: "tools:shout"}}
              editor: {{instructions: editor, delegates: [checker, shouter], {editor}}}
              checker:
                {{description: Checks a claim., instructions: "Check {{{{ message }}}}",
                  tools: [{{use: "tools:pay", approval: true}}], {checker}}}
            {top}
        """
        return harness_for(workflow, TOOLS, replies=replies)

    return team


def test_a_delegate_is_a_tool_whose_result_is_its_output(team):
    harness = team({"editor": [CHECK, "Article"], "checker": ["It is."]})
    turn = harness.create().send("Write")

    offered, (editor, checker) = harness.requests[0].tools[0], turn.steps
    assert (offered["name"], offered["parameters"]["required"]) == ("checker", ["task"])
    assert offered["description"].endswith("Checks a claim.")
    assert (instructions(harness.requests[1]), said(harness.requests[1])) == ("Check Is it so?", ["Is it so?"])
    assert (editor.parent_step_id, checker.parent_step_id) == (None, editor.step_id)
    assert (editor.tool_calls[0].result, turn.plan) == ("It is.", "Article")
    assert turn.usage.input == editor.usage.input + checker.usage.input > editor.usage.input


def test_it_sees_the_history_and_earlier_outputs_and_gives_the_turn_none(team):
    replies = {"scout": ["Old", "New"], "editor": ["First", CHECK, "Second"], "checker": ["It is."]}
    top = """routes:
              write:
                when: Always.
                steps: [scout, editor]
                produces: reply
                result: "{{ editor }} {{ checker | default('unchecked') }}"
              check: {when: Never., steps: [checker]}
    """
    chat = (harness := team(replies, top=top)).create()
    chat.send("One", route="write")
    assert chat.send("Two", route="write").assistant_reply == "Second unchecked"
    [asked] = requests_of(harness, "checker")
    assert said(asked) == ["One", "First unchecked", "[Output of scout]\nNew", "Is it so?"]


def test_tasks_of_one_reply_run_at_once_and_each_gets_its_own_result(team):
    tasks = [call("checker", task="slow"), call("checker", task="quick"), call("shouter", task="code")]
    harness = team({"editor": [tasks, "Article"], "checker": [hang(), "quick one", "slow one"]})
    turn = harness.create().send("Write")
    assert [each.result for each in turn.steps[0].tool_calls] == ["slow one", "quick one", "CODE"]
    assert len({step.step_id for step in turn.steps}) == 4
    assert_every_call_is_answered(harness)


@pytest.mark.parametrize("arguments", [{}, {"task": " "}, {"task": 5}, {"task": "x", "more": "y"}])
def test_wrong_arguments_start_nothing(team, arguments):
    turn = team({"editor": [call("checker", **arguments), "Article"]}).create().send("Write")
    assert (ran(turn), turn.steps[0].tool_calls[0].is_error) == (["editor"], True)


def test_a_long_output_is_cut_as_any_result(team):
    top = "steps: [editor]\n            limits: {tool_result_chars: 5}"
    turn = team({"editor": [CHECK, "Article"], "checker": ["123456789"]}, top=top).create().send("Write")
    assert turn.steps[0].tool_calls[0].result.startswith("12345\n[Cut")


def test_its_approval_holds_its_caller(team):
    harness = team({"editor": [CHECK, "Article"], "checker": [call("pay", amount=3), "It is."]})
    turn = harness.create().send("Write")
    harness.advance("2h")

    assert (turn.status, [step.status for step in turn.steps]) == ("waiting", ["running", "running"])
    assert len(requests_of(harness, "editor")) == 1
    assert harness.decide(turn.approvals[0], True).result().plan == "Article"
    assert harness.module("tools").PAID == [3]


def test_cancelling_stops_both(team):
    harness = team({"editor": [CHECK], "checker": [call("pay", amount=3)]})
    stream = harness.create().stream("Write")
    [approval] = stream.result().approvals

    assert [step.status for step in stream.cancel().steps] == ["cancelled", "cancelled"]
    with pytest.raises(Conflict):
        harness.decide(approval, True)
    harness.advance("2d")
    assert (harness.module("tools").PAID, len(harness.requests)) == ([], 2)


def test_its_question_holds_its_caller(team):
    replies = {"editor": [CHECK, "Article"], "checker": [call("ask_user", question="Source?"), "It is."]}
    chat = team(replies, checker="asks: true").create()
    turn = chat.send("Write")
    assert (turn.status, turn.question.step_id) == ("waiting", turn.steps[1].step_id)
    assert chat.send("A book").plan == "Article"


def test_its_failure_fails_the_turn(team):
    turn = failed(team({"editor": [CHECK], "checker": [BAD_REQUEST]}).create())
    assert (turn.error_code, [step.status for step in turn.steps]) == ("model.bad_request", ["cancelled", "failed"])


@pytest.mark.parametrize("who", ["editor", "checker"])
def test_with_skip_its_caller_gets_an_error_result(team, who):
    turn = team({"editor": [CHECK, "Article"], "checker": [BAD_REQUEST]}, **{who: "on_error: skip"}).create().send("Go")
    [task] = turn.steps[0].tool_calls
    assert (turn.plan, task.is_error, task.result) == ("Article", True, "checker failed (model.bad_request).")


def test_a_delegate_that_hands_off_is_answered_for(team):
    replies = {"editor": [CHECK, "Article"], "checker": [call("transfer_to_scout")], "scout": ["Found."]}
    harness = team(replies, checker="handoffs: scout")
    editor, _, scout = harness.create().send("Write").steps
    assert (editor.tool_calls[0].result, scout.parent_step_id) == ("Found.", editor.step_id)
    assert said(requests_of(harness, "scout")[0])[-1] == "Is it so?"


def test_inside_each_it_gets_the_task_and_not_the_item(team):
    top = "steps: [{each: [tea], do: editor}]\n            result: editor"
    harness = team({"editor": [CHECK, "Article"], "checker": ["It is."]}, top=top)
    assert harness.create().send("Write").plan == "Article"
    assert said(requests_of(harness, "checker")[0]) == ["Is it so?"]


def test_its_tokens_count_towards_the_limit(team):
    top = "steps: [editor]\n            limits: {tokens_per_turn: 500}"
    turn = failed(team({"editor": [CHECK], "checker": ["word " * 1000]}, top=top).create())
    assert turn.error_code == "turn.token_limit"


CIRCLE = """
    limits: {delegate_depth: 3}
    agents:
      a: {instructions: a, delegates: b, on_error: skip}
      b: {instructions: b, delegates: a}
    steps: [a]
"""


def test_a_circle_ends_with_an_error_that_shows_it(harness_for):
    replies = {"a": lambda _: call("b", task="You"), "b": lambda _: call("a", task="No, you")}
    turn = failed(harness_for(CIRCLE, replies=replies).create())
    assert turn.error_code == "step.delegate_limit"
    assert turn.error.endswith("(limits.delegate_depth): a > b > a > b > a.")
    assert [step.status for step in turn.steps] == ["cancelled"] * 4


def test_a_circle_through_hand_offs_ends_too(harness_for):
    workflow = "{agents: {a: {instructions: a, delegates: b}, b: {instructions: b, handoffs: a}}, steps: [a]}"
    replies = {"a": lambda _: call("b", task="You"), "b": lambda _: call("transfer_to_a")}
    assert failed(harness_for(workflow, replies=replies).create()).error_code == "step.delegate_limit"


def test_a_turn_has_a_limit_on_its_tasks(harness_for, monkeypatch):
    monkeypatch.setattr(starting, "MAX_DELEGATED", 4)
    replies = {"a": lambda _: [call("b", task="You")] * 3, "b": lambda _: "Done"}
    turn = failed(harness_for(CIRCLE, replies=replies).create())
    assert (turn.error_code, ran(turn).count("b")) == ("step.delegate_limit", 4)
