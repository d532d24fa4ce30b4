"""Reruns of what a harness has recorded."""

import asyncio
import textwrap
from html.parser import HTMLParser

import pytest

from tests.support.harness_turns import BAD_REQUEST, OVERFLOW, failed, numbered
from tests.support.harnesses import write_files
from tests.support.release import Release
from turnlog.rerun.runner import Rerun
from turnlog.rerun.sources import STATUSES, InExport
from turnlog.store.queries.turn_list import TurnFilters
from turnlog.testing import call, fail, hang
from turnlog.testing.scripted_model import ScriptedModel
from turnlog.workflow.loading.catalog import read_workflows
from turnlog_cli.output import one_line
from turnlog_cli.rerun.command import _row
from turnlog_cli.rerun.report import report_page

FLOW = """
    agents:
      finder: {instructions: "Find. It is {{ now }}.", asks: true, tools: [{use: "tools:pay", approval: true}]}
      critic: {instructions: Judge., reads: []}
      counter: {run: "tools:count", reads: [critic]}
      writer: {instructions: Write.}
    routes:
      main: {when: Always., steps: [{parallel: [finder, critic]}, counter, writer]}
      other: {when: Never., reply: Hello.}
"""
TOOLS = """
    RAN = []

    def pay(amount: int, currency: str = "EUR") -> str:
        RAN.append("pay")
        return f"Paid {amount}."

    def count(context) -> int:
        RAN.append("count")
        return len(context.outputs["critic"])
"""


class InHarness:
    def __init__(self, harness):
        self._driver = harness._driver

    async def logs(self, ids):
        for id_ in ids:
            yield id_, self._driver.logs[id_].records

    async def definition(self, version):
        return self._driver.workflows["flow"].definition

    async def tool_set(self, digest):
        return list(self._driver.tool_sets[digest])


def collected(rerun, chosen):
    async def results():
        return [each async for each in rerun.results(chosen)]

    return asyncio.run(results())


@pytest.fixture
def recorded(harness_for):
    harness = harness_for(FLOW, TOOLS, replies=numbered("critic", "writer") | {"router": lambda _: "main"})
    harness.replies["finder"] = [fail(), call("pay", amount=5), call("ask_user", question="Where?"), "Found."]
    harness.chat = harness.create()
    harness.decide(harness.chat.send("<b>first</b>\u202e").approvals[0], True, arguments={"amount": 3})
    harness.chat.send("There")
    return harness


@pytest.fixture
def rerun(recorded, tmp_path):
    """`rerun(old, new, agent=[...])` gives the results with that text replaced. With no replies it is a dry run."""

    def rerun(old="", new="", **replies):
        write_files(
            tmp_path,
            {"flow.yaml": textwrap.dedent(FLOW).replace(old, new), "tools.py": TOOLS + "\n    def look(): ..."},
        )
        workflows, mistakes = read_workflows(tmp_path)
        assert not mistakes
        model, ran = ScriptedModel(["any"]), list(recorded.module("tools").RAN)
        model.replies["any"] = lambda request: replies[request.messages[0]["content"].split(".")[0].split()[0]].pop(0)

        ask = (lambda call, tools: model.answer("any", call, tools)) if replies else None
        chosen = [(recorded.chat.id, turn.turn_id) for turn in recorded.chat.turns()]
        found = collected(Rerun(InHarness(recorded), {"flow": workflows["flow"].definition}, ask), chosen)
        assert ran == recorded.module("tools").RAN and not any(replies.values())
        return found

    return rerun


def test_unchanged_files_give_the_same_however_the_turns_ended(recorded, rerun):
    chat = recorded.chat
    for replies in ([BAD_REQUEST], lambda _: fail(), [OVERFLOW, OVERFLOW]):
        recorded.replies["finder"] = replies
        failed(chat)
    recorded.replies["finder"] = [call("pay", amount=1), "Unpaid.", call("ask_user", question="Still there?")]
    for _ in range(2):
        chat.send("expires")
        recorded.advance("2d")

    results = rerun()

    assert [each.before.status for each in results] == ["completed", *["failed"] * 3, "completed", "rejected"]
    assert {(each.verdict, each.new_calls) for each in results} == {("same", 0)}
    assert [each.before for each in results] == [each.after for each in results]


def test_a_step_that_has_moved_is_still_answered_from_the_log(rerun):
    [result] = rerun("{parallel: [finder, critic]}", "{if: 'true', then: [finder]}, critic")
    assert (result.verdict, result.new_calls) == ("same", 0)


def test_only_the_changed_agent_is_called(rerun):
    assert rerun("Write.", "Write more.")[0].cause == "The request of writer has changed."
    [result] = rerun("Write.", "Write more.", Write=["Longer."])
    assert (result.verdict, result.changes, result.after.answer, result.new_calls) == (
        "changed",
        ("answer",),
        "Longer.",
        1,
    )
    assert 0 < result.spent < result.after.cost


def test_a_changed_agent_gets_the_recorded_decision_result_and_answer_for_the_same_calls(rerun):
    same_again = [call("pay", currency="EUR", amount=5), call("ask_user", question="Where?"), "Found."]
    [result] = rerun("Find.", "Find well.", Find=same_again)
    assert (result.verdict, result.new_calls) == ("same", 3)


@pytest.mark.parametrize(
    ("old", "new", "replies", "cause"),
    [
        ("Find.", "Find well.", {"Find": [call("pay", amount=6)]}, "May finder call pay with"),
        (", approval: true", "", {"Unused": []}, 'finder calls pay({"amount":5'),
        ("Find.", "Find well.", {"Find": [call("ask_user", question="Why?")]}, "Nobody was asked 'Why?'"),
        ("Judge.", "Judge hard.", {"Judge": ["Bad."]}, "The code agent counter"),
        ("Write.", "Write., tools: ['tools:look']", {"Unused": []}, "schema of the tool tools:look"),
    ],
)
def test_what_is_not_in_the_log_ends_the_turn_as_diverged(rerun, old, new, replies, cause):
    [result] = rerun(old, new, **replies)
    assert result.verdict == "diverged" and cause in result.cause


def test_a_changed_route_is_reported_and_users_text_stays_text(rerun):
    [result] = rerun("Never.", "Greetings.", You=["other"])
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.append(tag)

    parser.feed(page := report_page("1 turn", [result]))

    assert result.changes == ("route", "tool calls", "asked", "answer")
    assert "\u202e" not in one_line("".join(_row(result)))
    assert "b" not in tags and "&lt;b&gt;first" in page and "<ins>Hello.</ins>" in page


def rerun_of(harness, chat, workflow, folder):
    """A dry run of the conversation's only turn."""
    write_files(folder, {"flow.yaml": workflow, "tools.py": TOOLS + "\n    def ask(context): ..."})
    definitions = {"flow": read_workflows(folder)[0]["flow"].definition}
    [result] = collected(Rerun(InHarness(harness), definitions, None), [(chat.id, next(chat.turns()).turn_id)])
    return result


def test_branches_that_ask_the_same_get_their_own_answers_back(harness_for, tmp_path):
    flow = """
        agents: {drafter: {instructions: Draft., input: Go.}, judge: {instructions: Judge.}}
        steps: [{each: "[1, 2]", as: n, do: [drafter, {approval: "Good?"}]}, judge]
    """
    harness = harness_for(flow, replies={"drafter": [hang(), "Second.", "First."], "judge": ["Done."]})
    (chat := harness.create()).send("Hi")
    for approval in list(harness.approvals()):
        harness.decide(approval, True, approval.approval_id)

    assert rerun_of(harness, chat, flow, tmp_path).verdict == "same"


@pytest.mark.parametrize(
    ("old", "new", "verdict", "changes"),
    [
        (", {approval: Send it}", "", "changed", ("asked",)),
        ("Send it", "Send it, by: owner", "diverged", ()),
        ("Sent.", "Gone.", "changed", ("notice",)),
    ],
)
def test_a_change_that_no_model_sees_is_reported(harness_for, tmp_path, old, new, verdict, changes):
    flow = (
        "agents: {writer: {instructions: Write.}}\nsteps: [writer, {approval: Send it}]\nresult: writer\nnotice: Sent."
    )
    harness = harness_for(flow, replies={"writer": ["Dear Ada."]}, user="ada")
    harness.decide((chat := harness.create()).send("Hi").approvals[0], True)

    result = rerun_of(harness, chat, flow.replace(old, new), tmp_path)

    assert (result.verdict, result.changes) == (verdict, changes)


def test_a_code_agent_that_a_limit_cut_short_is_the_same_until_the_limit_goes(harness_for, tmp_path):
    flow, limit = "agents: {coder: {run: 'tools:ask'}}\nsteps: [coder]\n", "limits: {tokens_per_turn: 1}"
    python = """
        async def ask(context):
            await context.openai.chat.completions.create(model="m", messages=[{"role": "user", "content": "Hi"}])
    """
    harness = harness_for(flow + limit, python, replies={"coder": ["Hello."]})
    failed(chat := harness.create())

    assert rerun_of(harness, chat, flow + limit, tmp_path).verdict == "same"
    assert rerun_of(harness, chat, flow, tmp_path).verdict == "diverged"


def test_turns_of_release_0_1_0_are_the_same_but_for_a_changed_agent(tmp_path):
    release = Release("0.1.0")
    (export := tmp_path / "export.jsonl").write_text(release.read("export.jsonl"))

    def causes(old="", new=""):
        write_files(tmp_path, {name: text.replace(old, new) for name, text in release.workflows().items()})
        definitions = {name: each.definition for name, each in read_workflows(tmp_path)[0].items()}
        source = InExport(export, tmp_path)
        chosen = asyncio.run(source.choose(TurnFilters(STATUSES, workflows=definitions, only_own=True), 100))
        return {(each.verdict, each.cause) for each in collected(Rerun(source, definitions, None), chosen)}

    assert causes() == {("same", None)}
    assert causes("instructions: right", "instructions: other") == {
        ("same", None),
        ("would change", "The request of right has changed."),
    }


def test_turns_from_before_a_workflow_had_threads_are_not_remembered(harness_for):
    """The services wrote no thread for them, so a rerun that had one would make another request."""
    before = harness_for("{agents: {a: {instructions: A}}, steps: [a]}", replies=numbered("a"))
    after = harness_for("{threads: shared, agents: {a: {instructions: A, remember: true}}, steps: [a]}")
    chat = before.create()
    chat.send("one")
    chosen = [(chat.id, chat.send("two").turn_id)]

    rerun = Rerun(InHarness(before), {"flow": after._driver.workflows["flow"].definition}, None)

    assert [result.verdict for result in collected(rerun, chosen)] == ["same"]


def test_an_input_that_is_not_logged_is_rebuilt_after_an_overflow_an_edit_and_a_fork(harness_for):
    flow = "{agents: {a: {instructions: A, keep: all, input: '{{ kept.a }} {{ plan }} {{ message }}'}}, steps: [a]}"
    harness = harness_for(flow, replies={"a": ["one " * 900, OVERFLOW, "two " * 900, "edited", "forked"]})
    chat = harness.create()
    chat.send("long " * 200)
    chat.send("Edited", replaces=chat.send("Second").turn_id)
    fork = chat.fork()
    fork.send("In the fork")

    streams = [fork.follow(turn.turn_id) for turn in fork.turns()]
    rebuilt = [stream.request(each.n) for stream in streams for each in stream.calls()]
    rerun = Rerun(InHarness(harness), {"flow": harness._driver.workflows["flow"].definition}, None)
    results = collected(rerun, [(fork.id, stream.turn_id) for stream in streams])

    assert [event.data["inputLeftOut"] for event in fork.events() if event.type == "step.started"] == [True] * 4
    assert [each.messages for each in rebuilt if each.exact] == [each.messages for each in harness.requests]
    assert [result.verdict for result in results] == ["same"] * 4
