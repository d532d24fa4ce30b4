"""Approvals that outlive their turns."""

import pytest

from tests.support.harness_turns import BAD_REQUEST, OVERFLOW, numbered, said, text_of
from tests.support.history import History
from turnlog.client import Conflict, Forbidden, Invalid
from turnlog.domain.codec import encode
from turnlog.domain.messages import ToolCall
from turnlog.domain.outcomes import Reply
from turnlog.engine.commands import Advance, Claim, StartNext
from turnlog.testing import call, hang


@pytest.fixture
def asked(desk):
    """A customer's conversation, and the approval that its completed turn has left open."""
    desk.script(call("refund", amount=40), "I have asked.")
    chat = desk.create(user="ada", view="user")
    assert chat.send("Refund me").status == "completed"
    [approval] = desk.approvals()
    return chat, approval


def test_the_customer_chats_on_and_is_told_when_the_call_has_run(desk, asked):
    chat, approval = asked
    assert "awaits approval" in said(desk.requests[-1])[-1]
    chat.send("Any news?")
    assert "Do not make it again" in text_of(desk.requests[-1]) and desk.ran == []
    calls_before = len(desk.requests)

    desk.decide(approval, True, arguments={"amount": 15}, note="PRIVATE")

    first, _, told = chat.turns()
    assert desk.ran == [("refund", 15)] and len(desk.requests) == calls_before + 1
    assert said(desk.requests[-1])[-1].endswith("Refunded 15.") and "PRIVATE" not in desk.requests[-1].text
    assert (told.source, told.message, told.follows_approval) == ("approval", "", approval.approval_id)
    assert (told.assistant_reply, first.approvals[0].status) == ("helper 2", "approved")
    assert chat.read().latest_plan == "helper 1" and list(desk.approvals()) == []


@pytest.mark.parametrize("how", ["refused", "expired"])
def test_a_call_that_is_not_approved_does_not_run_and_the_customer_is_told(desk, asked, how):
    chat, approval = asked

    desk.decide(approval, False) if how == "refused" else desk.advance("1d")

    first, told = chat.turns()
    assert (desk.ran, first.approvals[0].status, told.status) == ([], how, "completed")
    assert first.approvals[0].followed_by == told.turn_id
    assert "did not run" in said(desk.requests[-1])[-1]
    with pytest.raises(Conflict):
        desk.decide(approval, True)


@pytest.mark.parametrize("approve", [True, False])
def test_deciding_gives_the_stream_of_the_turn_that_follows(desk, asked, approve):
    chat, approval = asked

    told = desk.decide(approval, approve).result()

    assert (told.follows_approval, told.assistant_reply) == (approval.approval_id, "helper 1")
    assert (approval.followed_by, next(chat.turns()).approvals[0].followed_by) == (None, told.turn_id)


def test_the_customer_cannot_decide_it(desk, asked):
    chat, approval = asked
    with pytest.raises(Forbidden):
        chat.follow(approval.turn_id).decide(approval.approval_id, True)


def test_no_full_queue_interrupt_or_cancel_of_the_customers_loses_an_approved_call(desk, asked):
    chat, approval = asked
    desk.script(hang())
    chat.stream("running")
    for _ in range(20):
        chat.stream("queued", on_busy="queue")
    desk.decide(approval, True)
    with pytest.raises(Forbidden):
        chat.follow(chat.read().queued_turns[-1].turn_id).cancel()

    chat.send("stop", on_busy="interrupt")

    assert desk.ran == [("refund", 40)]
    assert [turn.source for turn in chat.turns() if turn.success] == ["user", "approval", "user"]


def test_it_closes_if_its_turn_does_not_complete_unless_it_was_decided_by_then(desk):
    desk.script([call("refund", amount=1), call("refund", amount=2)], hang())
    stream = desk.create().stream("Refund both")
    decided, undecided = stream.turn().approvals
    desk.decide(decided, True)

    stream.cancel()

    assert [approval.status for approval in stream.turn().approvals] == ["approved", "closed"]
    assert desk.ran == [("refund", 1)]
    with pytest.raises(Conflict):
        desk.decide(undecided, True)


def test_later_prompts_hear_of_the_call_if_the_customer_could_not_be_told(desk, asked):
    chat, approval = asked
    desk.script(BAD_REQUEST)
    desk.decide(approval, True)

    chat.send("Well?")

    assert "Refunded 40." in text_of(desk.requests[-1])


@pytest.mark.parametrize(("is_claimed", "then"), [(False, ["turn.queued"]), (True, [])])
def test_an_approved_call_that_no_worker_took_in_time_is_queued_again(is_claimed, then):
    refund = {"use": "tools:refund", "approval": {"background": True}}
    agents = {"helper": {"instructions": "x", "tools": [refund]}}
    history = History(agents=agents, routes={"main": {"steps": ["helper"]}}).started()
    history.when(history.report(Reply("", (ToolCall("c1", "refund", "{}", use="tools:refund", checked={}),))))
    decision = history.decision()
    for command in (history.report(), decision, StartNext(history.definition), Advance()):
        history.when(command)
    if is_claimed:
        history.when(Claim(history.turn.id, history.pending[0], "claim"))

    assert history.wait(days=1) == ["turn.failed", *then]


def test_twenty_may_be_open_in_a_conversation(desk):
    desk.script([call("refund", amount=1)] * 21)

    turn = desk.create().send("Refund all")

    assert (len(turn.approvals), turn.steps[0].tool_calls[-1].is_error) == (20, True)


@pytest.mark.parametrize(
    ("agent", "steps", "cause"),
    [
        ("output: {type: object}", "[helper]", "`output`"),
        ("visible: false", "[helper]", "`visible: false`"),
        ("keep: 0", "[helper, {approval: 'Send?', by: owner}, helper]", "staff must approve"),
    ],
)
def test_an_agent_that_cannot_tell_the_user_is_a_mistake(harness_for, agent, steps, cause):
    tools = "[{use: 'tools:pay', approval: {background: true}}]"
    with pytest.raises(Invalid, match=cause):
        harness_for(
            f"agents: {{helper: {{instructions: x, {agent}, tools: {tools}}}}}\nsteps: {steps}", "def pay(): ..."
        )


SHOP = """
    users: {see: [events]}
    agents:
      planner: {instructions: Plan., keep: 1}
      finder: {instructions: Find., visible: false, output: {type: object, properties: {orders: {type: array}}}}
      noter: {instructions: Note.}
      lead: {instructions: Lead., delegates: [clerk]}
      clerk:
        instructions: >-
          Refund {{ order }} of {{ finder.orders }}: {{ message }}, {{ plan }}, {{ kept.planner }}, {{ refinements }}
        tools: [{use: "tools:refund", approval: {by: owner, background: true}}]
    routes:
      plan: {when: a, steps: [planner]}
      each: {when: b, result: clerk, steps: [noter, finder, {each: finder.orders, as: order, do: clerk}]}
      lead: {when: c, result: lead, steps: [noter, finder, {each: finder.orders, as: order, do: lead}]}
"""
REFUND = """
    from turnlog import ToolContext

    SEEN = []

    def refund(context: ToolContext) -> None:
        SEEN.append((context.outputs, context.plan, context.kept["planner"]))
"""
FOUND = {"orders": ["HIDDEN-1", "HIDDEN-2"]}
OUTPUTS = {"noter": "noter 1", "finder": FOUND}


@pytest.fixture
def shop(harness_for):
    """Its clerk asks for a refund whenever it has no result of one, and its lead delegates likewise."""

    def calling(tool, **arguments):
        return lambda asked: "Done." if asked.messages[-1]["role"] == "tool" else call(tool, **arguments)

    replies = {"finder": [FOUND], "clerk": calling("refund"), "lead": calling("clerk", task="See to it")}
    return harness_for(SHOP, REFUND, replies=replies | numbered("planner") | numbered("noter"))


def instructions_of_clerk(shop):
    return [asked.messages[0]["content"] for asked in shop.requests if asked.agent == "clerk"]


@pytest.mark.parametrize(("route", "message"), [("each", "Refund me"), ("lead", "See to it")])
def test_the_call_and_the_templates_get_what_they_had_when_it_was_asked_for(shop, route, message):
    chat = shop.create()
    chat.send("Plan", route="plan")
    _, second = chat.send("Refund me", route=route).approvals
    when_asked = next(text for text in instructions_of_clerk(shop) if text.startswith("Refund HIDDEN-2"))
    chat.send("Plan again", route="plan")

    shop.decide(second, True)

    assert shop.module("tools").SEEN == [(OUTPUTS, "planner 1", ["planner 1"])]
    assert instructions_of_clerk(shop)[-1] == when_asked and f"{message}, planner 1" in when_asked
    assert "[Output of noter]" in shop.requests[-1].text and "planner 2" in shop.requests[-1].text


def test_a_call_that_is_asked_for_after_a_decision_has_the_first_ones_context(shop):
    first, _ = shop.create().send("Refund me", route="each").approvals
    shop.replies["clerk"] = [call("refund"), "I have asked again.", "Done."]
    shop.decide(first, False)

    shop.decide(list(shop.approvals())[-1], True)

    assert shop.module("tools").SEEN == [(OUTPUTS, None, [])]
    assert instructions_of_clerk(shop)[-1].startswith("Refund HIDDEN-1 of")


def test_the_context_is_neither_copied_into_the_state_nor_shown_to_the_customer(shop):
    shop.replies["router"] = ["lead"]
    chat = shop.create(user="ada", view="user")
    chat.send("Refund me")

    shop.decide(next(shop.approvals()), True)

    assert b"HIDDEN" not in encode(shop._driver.logs[chat.id].state)
    assert not any(word in str(chat.events()) for word in ("HIDDEN", "See to it", "origin"))


def test_an_overflow_does_not_put_the_agents_input_in_the_place_of_the_notice(harness_for):
    flow = """
        agents:
          a: {instructions: A, input: "Do {{ message }}", tools: [{use: "tools:go", approval: {background: true}}]}
        steps: [a]
    """
    harness = harness_for(flow, "def go(): ...", replies={"a": [call("go"), "Asked.", OVERFLOW, "Done."]})

    harness.decide(harness.create().send("it").approvals[0], True).result()

    retried = text_of(harness.requests[-1])
    assert "Tell the user what came of it" in retried and "Do it" not in retried
