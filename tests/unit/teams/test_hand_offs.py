import textwrap

import pytest

from tests.support.harness_turns import BAD_REQUEST, failed, instructions, numbered, ran, requests_of, said, text_of
from tests.support.history import History
from turnlog.domain.messages import ToolCall
from turnlog.domain.outcomes import Reply
from turnlog.domain.team_tools import HAND_OFF
from turnlog.testing import call

TOOLS = """
    def look_up() -> str:
        return "Invoice 7."

    def pay() -> str:
        return "Paid."
"""
AGENTS = """
    agents:
      triage:
        instructions: triage
        handoffs: [billing, sales]
        tools: ["tools:look_up", {use: "tools:pay", approval: true}]
        keep: 1
      billing: {description: Invoices., instructions: billing, handoffs: triage, keep: 1}
      sales: {instructions: sales}
      closer: {instructions: "Close {{ triage }}|{{ kept.triage }}{{ kept.billing }}"}
"""
ALONE = "steps: [triage]\nproduces: reply"
TO_BILLING, TO_TRIAGE = call("transfer_to_billing"), call("transfer_to_triage")


@pytest.fixture
def desk(harness_for):
    return lambda top=ALONE, **replies: harness_for(textwrap.dedent(AGENTS) + top, TOOLS, replies=replies)


def test_the_target_answers_in_its_place_and_is_shown_what_it_did(desk):
    handing = ["One moment.", call("transfer_to_billing", note="She is cross."), call("look_up")]
    harness = desk(triage=[handing], billing=["Refunded."])
    stream = harness.create().stream("Money back")
    names, turn = [event.name for event in stream], stream.result()

    offered = {tool["name"]: tool for tool in harness.requests[0].tools}["transfer_to_billing"]
    assert (offered["description"].endswith("Invoices."), offered["parameters"]["required"]) == (True, [])
    assert [(step.agent, step.status, step.handed_to) for step in turn.steps] == [
        ("triage", "completed", "billing"),
        ("billing", "completed", None),
    ]
    assert turn.assistant_reply == "Refunded."
    told, message = said(harness.requests[1])
    assert message == "Money back" and all(text in told for text in ("One moment.", "She is cross.", "Invoice 7."))
    assert names[names.index("handoff") - 1 :][:3] == ["agent-complete", "handoff", "agent-start"]


def test_it_waits_for_the_replys_other_calls(desk):
    harness = desk(triage=[[TO_BILLING, call("pay")]], billing=["Refunded."])
    turn = harness.create().send("Money back")
    assert (turn.status, ran(turn)) == ("waiting", ["triage"])
    assert harness.decide(turn.approvals[0], True).result().assistant_reply == "Refunded."
    assert "Paid." in text_of(harness.requests[-1])


def test_of_two_in_one_reply_the_first_counts(desk):
    turn = desk(triage=[[call("transfer_to_sales"), TO_BILLING]], sales=["Buy."]).create().send("Hi")
    assert (ran(turn), [each.is_error for each in turn.steps[0].tool_calls]) == (["triage", "sales"], [False, True])


def test_its_answer_is_the_output_of_the_agent_that_the_flow_names(desk):
    harness = desk("steps: [triage, closer]", triage=[TO_BILLING], billing=["Refunded."], **numbered("closer"))
    harness.create().send("Hi")
    assert instructions(harness.requests[-1]) == "Close Refunded.|[][]"
    assert said(harness.requests[-1])[0] == "[Output of triage]\nRefunded."


def test_an_answer_is_kept_by_the_agent_that_gave_it(desk):
    replies = {"triage": [TO_BILLING, "Hello."], "billing": ["Refunded."], **numbered("closer")}
    chat = (harness := desk("steps: [triage, closer]", **replies)).create()
    chat.send("One")
    chat.send("Two")
    assert instructions(harness.requests[-1]) == 'Close Hello.|[]["Refunded."]'


def test_later_turns_start_with_the_last_holder_until_it_hands_back(desk):
    chat = desk(triage=[TO_BILLING, "Yes?", "Bye."], billing=["Refunded.", "Again.", TO_TRIAGE]).create()
    turns = [ran(chat.send("Hi")) for _ in range(4)]
    assert turns == [["triage", "billing"], ["billing"], ["billing", "triage"], ["triage"]]


def test_a_turn_that_does_not_complete_changes_no_holder(desk):
    chat = desk(triage=[TO_BILLING, "Yes?"], billing=[BAD_REQUEST]).create()
    assert ran(failed(chat)) == ["triage", "billing"]
    assert ran(chat.send("Hi")) == ["triage"]


def test_on_a_longer_route_each_turn_starts_with_the_flows_agent(desk):
    chat = desk("steps: [triage, closer]", triage=[TO_BILLING, "Yes?"], **numbered("billing", "closer")).create()
    chat.send("One")
    assert ran(chat.send("Two")) == ["triage", "closer"]


def test_each_route_has_its_own_holder(desk):
    routes = "routes: {one: {when: One., steps: triage}, two: {when: Two., steps: triage}}"
    chat = desk(routes, triage=[TO_BILLING, "Yes?"], **numbered("billing")).create()
    turns = [ran(chat.send("Hi", route=route)) for route in ("one", "two", "one")]
    assert turns == [["triage", "billing"], ["triage"], ["billing"]]


def test_a_fork_has_the_holder_of_its_moment(desk):
    chat = desk(triage=["Yes?", TO_BILLING, "Yes?"], **numbered("billing")).create()
    before, after = chat.send("One"), chat.send("Two")
    assert ran(chat.fork(before.turn_id).send("Three")) == ["triage"]
    assert ran(chat.fork(after.turn_id).send("Three")) == ["billing"]


@pytest.mark.parametrize("threads", ["shared", "per_agent", "fork_per_agent"])
def test_an_agent_remembers_the_step_that_it_handed_over(harness_for, threads):
    workflow = f"""
        threads: {threads}
        agents:
          triage: {{instructions: triage, handoffs: billing, remember: true}}
          billing: {{instructions: billing, handoffs: triage}}
        steps: [triage]
    """
    replies = {"triage": [call("transfer_to_billing", note="Cross."), "Yes?"], "billing": ["Refunded.", TO_TRIAGE]}
    chat = (harness := harness_for(workflow, replies=replies)).create()
    chat.send("One")
    chat.send("Two")
    [thread] = [text for text in said(requests_of(harness, "triage")[1]) if text.startswith("[Your own thread")]
    assert "Cross." in thread


def test_each_item_hands_off_for_itself(desk):
    top = "steps: [{each: [1, 2], do: triage}]\nresult: triage"
    assert desk(top, triage=[TO_BILLING, "Own"], billing=["Billed"]).create().send("Hi").plan == "Billed\n\nOwn"


def test_a_circle_ends_with_an_error_that_shows_it(desk):
    harness = desk(f"{ALONE}\nlimits: {{handoffs: 2}}", triage=lambda _: TO_BILLING, billing=lambda _: TO_TRIAGE)
    turn = failed(harness.create())
    assert turn.error_code == "step.handoff_limit"
    assert turn.error.endswith("(limits.handoffs): triage > billing > triage > billing.")


def test_a_code_agent_takes_over(harness_for):
    workflow = "{agents: {a: {instructions: a, handoffs: b}, b: {run: 'tools:look_up'}}, steps: [a]}"
    chat = harness_for(workflow, TOOLS, replies={"a": [call("transfer_to_b")]}).create()
    assert [chat.send("Hi").plan, chat.send("Again").plan] == ["Invoice 7."] * 2


@pytest.mark.parametrize(("handoffs", "holder"), [(["b"], "b"), ([], "a")])
def test_a_holder_goes_on_only_while_the_file_still_leads_to_it(handoffs, holder):
    def history_with(handoffs):
        agents = {"a": {"instructions": "a", "handoffs": handoffs}, "b": {"instructions": "b"}}
        return History(agents=agents, routes={"main": {"steps": ["a"]}})

    before, after = history_with(["b"]).started(), history_with(handoffs)
    before.when(before.report(Reply("", (ToolCall("c", "transfer_to_b", "{}", use=f"{HAND_OFF}b"),))))
    before.when(before.report())
    after.state, after.records = before.state, before.records
    assert [step.agent for step in after.started().turn.steps.values()] == [holder]
