"""The demo model, as a process of its own, drives the bundled workflows and an unknown one."""

import json
import socket
import subprocess
import sys

import pytest

from tests.support.doc_examples import example
from tests.support.waiting import eventually
from turnlog_cli.dev.servers import free_port

WORKFLOWS = {
    "essay.yaml": example("../README.md", "Write a workflow", "yaml").code,
    "shop/workflow.yaml": """
        agents:
          triage:
            instructions: Sort the request.
            output: {type: object, properties: {kind: {enum: [refund, other]}}, required: [kind]}
          judge: {instructions: Start by calling the tool refund., tools: ["tools:refund"], finish: "tools:rate"}
          helper: {instructions: Be brief., tools: ["tools:refund"]}
        steps: [triage, judge, helper]
    """,
    "team.yaml": """
        inputs: {towns: [Bath, York]}
        agents:
          front: {instructions: Greet., handoffs: [expert]}
          expert: {instructions: Advise.}
          scout: {instructions: Look around.}
          closer: {instructions: Sum up., reads: [scout]}
        steps: [front, {each: inputs.towns, do: scout}, closer]
    """,
    "shop/tools.py": """
        def refund(order: str) -> str:
            return "refunded"

        def rate(stars: int, why: str) -> dict:
            return {"stars": stars}
    """,
}


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def model_settings():
    port = free_port()
    with subprocess.Popen([sys.executable, "-m", "turnlog_cli.dev.demo", "--port", str(port), "--delay", "0"]) as demo:
        try:
            eventually(lambda: listening(port))
            yield {"OPENAI_BASE_URL": f"http://127.0.0.1:{port}/v1", "TURNLOG_MODEL": "demo"}
        finally:
            demo.terminate()


@pytest.fixture(autouse=True)
def stays_offline(services):
    yield
    assert services.requests == []


def run(conversation, message):
    """The turn, and the tools that it called."""
    with conversation.stream(message) as stream:
        events = list(stream)
    turn = conversation.turn(events[0].data["turnId"])
    assert turn["status"] == "completed", turn["error"]
    return turn, {event.data["name"] for event in events if event.name == "tool-call"}


def section(plan, heading):
    return plan.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]


def test_a_trip_is_planned_and_refined_along_all_six_routes(api):
    trip = api.conversation("travel")
    first, tools = run(trip, "Plan 4 days in Lisbon for two people who love food, with a budget of €1,500.")
    assert tools == {"add_up", "check_days", "check_budget", "verdict"}
    assert first["plan"].startswith("# 4 days in Lisbon\n\n**Status: APPROVED**")
    assert first["plan"].count("### Day ") == 4 and "€1,500" in section(first["plan"], "Budget")
    assert "demo model" in first["plan"] and "OPENAI_API_KEY" in first["plan"]

    messages = [
        "Make day 2 a beach day",
        "Make it cheaper",
        "Check the plan again",
        "What is on day 2?",
        "Write a poem",
    ]
    replan, rebudget, reaudit, clarify, offtopic = turns = [trip.say(message) for message in messages]
    assert [turn["route"] for turn in turns] == ["replan", "rebudget", "reaudit", "clarify", "offtopic"]
    assert "Day 2: By the water" in replan["plan"] and "By the water" not in first["plan"]
    assert section(rebudget["plan"], "Itinerary") == section(replan["plan"], "Itinerary")
    assert "guesthouse" in rebudget["plan"] and "guesthouse" not in replan["plan"]
    assert section(reaudit["plan"], "Budget") == section(rebudget["plan"], "Budget")
    assert "Boat trip" in clarify["assistantReply"] and not offtopic["agentsRun"]
    assert trip.say("Can you tell me the total cost?")["assistantReply"].startswith("The trip comes to")
    assert "**Status: REJECTED**" in trip.say("My budget is now €100")["plan"]
    assert trip.say("Go to Porto instead, for 6 days")["plan"].startswith("# 6 days in Porto")


def test_a_post_is_refused_once_and_then_revised_by_a_follow_up(api):
    blog = api.conversation("blog")
    turn, tools = run(blog, "Write a post about city trees.")
    assert [json.loads(step["output"])["approved"] for step in turn["steps"] if step["agent"] == "reviewer"] == [
        False,
        True,
    ]
    assert tools == {"count_words"} and turn["plan"].startswith("# City trees\n")
    asked = blog.say("Can you tell me how long it is?")
    assert "“Why it matters”" in asked["assistantReply"] and blog.read()["latestPlan"] == turn["plan"]
    revised = blog.say("Add a section on costs")["plan"]
    assert revised.startswith("# City trees\n") and "You asked: “Add a section on costs”" in revised
    assert "how long" not in revised


def test_the_panel_edits_the_users_text(api):
    panel = api.conversation("panel")
    plan = panel.say("Review this: Our very fast app is the best.")["plan"]
    assert "\nOur fast app is the best [evidence needed].\n" in plan and "Cut “very”" in plan
    assert plan.startswith("## Verdict\n\n**NEEDS WORK**")
    assert "NEEDS WORK" in panel.say("Why did the review say that?")["assistantReply"]
    assert panel.read()["latestPlan"] == plan
    assert "Our fast app" in panel.say("Can you make it shorter?")["plan"]
    assert "**READY**" in panel.say("Review this: The office is closed on Friday.")["plan"]


def test_an_unknown_workflow_completes_and_only_its_finish_tool_is_called(api):
    turn, tools = run(api.conversation("shop"), "Refund order 7")
    assert tools == {"rate"}
    assert [json.loads(step["output"]) for step in turn["steps"][:2]] == [{"kind": "refund"}, {"stars": 1}]
    assert "\n    Refund order 7\n" in turn["plan"] and "demo model" in turn["plan"]


def test_a_message_dictates_a_call_of_the_users_tool(api):
    turn, tools = run(api.conversation("shop"), 'Please\r\ncall refund {"order": "A-7"}\r\n')
    calls = [(call["arguments"], call["result"]) for step in turn["steps"] for call in step["toolCalls"]]
    assert tools == {"refund", "rate"} and calls.count(({"order": "A-7"}, "refunded")) == 2
    assert "The call gave:\n\n    refunded" in turn["plan"]

    refused, _ = run(api.conversation("shop"), "call refund")
    assert "    Error: " in refused["plan"] and "order" in refused["plan"]


def test_a_message_dictates_the_fields_of_outputs(api):
    turn, _ = run(api.conversation("shop"), 'output {"kind": "other", "stars": 4}')
    assert [json.loads(step["output"]) for step in turn["steps"][:2]] == [{"kind": "other"}, {"stars": 4}]

    unfit, _ = run(api.conversation("shop"), 'output {"kind": "no such kind", "stars": "many"}')
    assert [json.loads(step["output"]) for step in unfit["steps"][:2]] == [{"kind": "refund"}, {"stars": 1}]


def test_the_message_is_told_from_what_a_team_puts_before_it(api):
    handed, _ = run(api.conversation("team"), "Two\n\nparagraphs\ncall transfer_to_expert")
    said = {step["agent"]: step["output"] for step in handed["steps"]}
    echo = "You wrote:\n\n    Two\n\n    paragraphs\n    call transfer_to_expert\n\nA real model"
    assert echo in said["expert"] and echo in said["closer"]
    assert "build on the output of scout." in said["closer"]


VERDICTS = {"blog": "The reviewer approved this draft.", "panel": "The editor's verdict is NEEDS WORK."}


def test_every_example_gets_a_plan(api):
    bundled = [workflow for workflow in api.get("/api/workflows").json() if workflow["name"] not in ("shop", "team")]
    examples = [(workflow["name"], prompt) for workflow in bundled for prompt in workflow["examples"]]
    assert {name for name, _ in examples} == {"travel", "blog", "panel"}
    for name, prompt in examples:
        turn, _ = run(api.conversation(name), prompt)
        assert turn["plan"].startswith("#") and "demo model" in turn["plan"], prompt
        assert turn.get("notice") == VERDICTS.get(name), prompt


def test_the_readmes_examples_run(stack, api, tmp_path):
    script = example("../README.md", "Talk to it", "python")
    printed = script.run(tmp_path, TURNLOG_URL=stack.gateway.url, TURNLOG_API_KEY=stack.key)

    assert printed.startswith("rebudget ['accountant', 'auditor', 'aggregator'] #")
    assert api.conversation("essay").say("An essay on bees", route="draft")["agentsRun"] == ["writer", "critic"]
