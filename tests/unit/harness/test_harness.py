"""The test harness, as the author of a workflow uses it."""

import inspect
from unittest import mock
from unittest.mock import Mock

import pytest

from turnlog import client
from turnlog.client import Conflict, Forbidden, Invalid, NotFound, TurnFailed
from turnlog.testing import Harness, call, conversation, fail, hang, stream

SHOP = """
agents:
  helper:
    instructions: Help.
    tools: [tools:price, {use: "tools:refund", approval: {by: owner, timeout: 2d}}]
steps: [helper]
produces: reply
"""
TOOLS = '''
from turnlog import ToolContext

REFUNDED = []

async def price(item: str, currency: str = "EUR") -> str:
    """What an item costs."""
    return f"40 {currency}"

def refund(number: int, context: ToolContext) -> str:
    REFUNDED.append((context.user, number))
    return "Refunded 40"
'''
REFUND = [call("refund", number=1001), "Refunded."]
ROUTED = """
agents: {writer: {instructions: Write.}}
routes:
  write: {when: Write., steps: [writer]}
  greet: {when: Greet., reply: Hello.}
"""


@pytest.fixture
def shop(harness_for):
    return lambda *replies, **options: harness_for(SHOP, TOOLS, replies={"helper": replies}, **options)


@pytest.mark.parametrize(
    ("real", "twin"),
    [(client.Client, Harness), (client.Conversation, conversation.Conversation), (client.Stream, stream.Stream)],
)
def test_it_has_the_clients_methods_with_their_parameters(real, twin):
    for name, method in inspect.getmembers(real, inspect.isfunction):
        if not name.startswith("_") or name in ("__iter__", "__enter__"):
            wanted = list(inspect.signature(method).parameters)
            assert list(inspect.signature(getattr(twin, name)).parameters)[: len(wanted)] == wanted


def test_real_tools_run_and_each_harness_has_its_own_modules(shop):
    for harness in shop(*REFUND), shop(*REFUND):
        turn = harness.create(user="ada").send("Refund my teapot")
        assert harness.module("tools").REFUNDED == []
        harness.decide(turn.approvals[0], True)
        assert harness.module("tools").REFUNDED == [("ada", 1001)]


def test_requests_show_what_the_model_was_asked(shop):
    harness = shop(["Let me see.", call("price", item="teapot"), call("price", item="cup", currency="USD")], "Done.")
    harness.create().send("How much?")
    first, second = harness.requests
    assert (first.agent, [tool["name"] for tool in first.tools]) == ("helper", ["price", "refund"])
    assert [(message["role"], message["content"]) for message in second.messages] == [
        *[("system", "Help."), ("user", "How much?"), ("assistant", "Let me see.")],
        *[("tool", "40 EUR"), ("tool", "40 USD")],
    ]
    assert second.messages[2]["tool_calls"][0]["arguments"] == {"item": "teapot"}


def test_an_agent_with_no_reply_left_fails_the_test_by_name(shop):
    with pytest.raises(AssertionError, match=r"'helper' has no reply left.*40 EUR"):
        shop(call("price", item="teapot")).create().send("How much?")


def test_the_router_picks_routes_and_replies_can_be_added_later(harness_for):
    harness = harness_for(ROUTED, replies={"router": ["greet", "write"]})
    chat = harness.create()
    assert chat.send("Hi").assistant_reply == "Hello."
    harness.replies["writer"].append(lambda request: request.messages[-1]["content"].upper())
    assert chat.send("a poem").plan == "A POEM"
    with pytest.raises(AssertionError, match="'router' has no reply left"):
        chat.send("More")


def test_a_function_gives_every_reply_and_a_lone_text_gives_one(harness_for):
    harness = harness_for(ROUTED, replies={"router": lambda request: "write", "writer": "Once."})
    chat = harness.create()
    assert chat.send("Go").plan == "Once."
    with pytest.raises(AssertionError, match="'writer' has no reply left"):
        chat.send("Again")


def test_the_clock_expires_an_approval(shop):
    harness = shop(*REFUND)
    chat = harness.create()
    waiting = chat.follow(chat.send("Refund").turn_id)
    harness.advance("47h")
    assert [approval.tool for approval in harness.approvals()] == ["refund"]
    harness.advance("1h")
    assert (waiting.turn().status, waiting.turn().approvals[0].status) == ("completed", "expired")
    assert "nobody approved it in time" in harness.requests[-1].text


def test_retries_and_time_outs_take_the_harnesss_time(shop):
    harness = shop(fail(), hang(), "At last.")
    before = harness.now
    turn = harness.create().send("Hello")
    assert [each.error_code for each in turn.steps[0].model_calls] == ["model.server_error", "model.timeout", None]
    assert round((harness.now - before).total_seconds(), 1) == 0.5 + 600 + 1


def test_a_hanging_turn_is_busy_and_can_be_interrupted_or_cancelled(shop):
    chat = shop(hang(), hang()).create()
    first = chat.stream("One")
    with pytest.raises(Conflict, match="still running"):
        chat.send("Two")
    second = chat.stream("Two", on_busy="interrupt")
    assert (first.turn().status, second.cancel().status) == ("cancelled", "cancelled")
    with pytest.raises(TurnFailed, match="cancelled"):
        second.result()


def test_a_stream_stops_at_an_approval_and_goes_on_after_the_decision(shop):
    harness = shop(*REFUND)
    events = harness.create().stream("Refund")
    assert [event.name for event in events] == ["init", "route", "agent-start", "tool-call", "approval-required"]
    events.decide(events.turn().approvals[0].approval_id, True)
    assert [event.name for event in events][-4:] == ["content", "agent-complete", "clarified", "complete"]
    assert events.texts == {"helper@0": "Refunded."}


def test_an_end_user_has_only_their_own_conversations_and_rights(shop):
    harness = shop(*REFUND, user="ada")
    turn = harness.create().send("Refund")
    with pytest.raises(Forbidden):
        harness.decide(turn.approvals[0], True)
    with pytest.raises(NotFound):
        harness.conversation(harness.create(user="bob").id).read()


def test_forks_versions_keys_and_runs(harness_for):
    harness = harness_for(ROUTED, replies={"router": lambda request: "write", "writer": ["A", "B", "C", "D"]})
    chat = harness.create(title="Poems")
    first, _ = chat.send("one", key="k"), chat.send("two")
    assert chat.send("one", key="k").turn_id == first.turn_id
    with pytest.raises(Invalid, match="different request"):
        chat.send("other", key="k")
    fork = chat.fork(first.turn_id)
    fork.send("three")
    assert [each.content for each in fork.rename("Fork").history] == ["one", "A", "three", "C"]
    assert (chat.read().latest_plan, chat.read(first.version).latest_plan) == ("B", "A")
    assert harness.run("flow", "four", key="r").plan == harness.run("flow", "four", key="r").plan == "D"
    assert [each.title for each in harness.conversations()] == ["Fork", "Poems"]
    fork.delete()
    assert [each.title for each in harness.conversations(q="O")] == ["Poems"]


def test_a_stand_in_gets_the_checked_arguments_that_it_names(shop):
    price = Mock(return_value="free")
    replies = [[call("price", item="cup"), call("refund", number="1001")], "Done."]
    harness = shop(*replies, tools={"price": price, "refund": lambda number, context: [number, context.user]})
    harness.decide(harness.create(user="ada").send("Go").approvals[0], True)
    price.assert_called_once_with(item="cup", currency="EUR")
    assert [message["content"] for message in harness.requests[-1].messages[-2:]] == ["free", '[1001,"ada"]']
    assert harness.requests[0].tools[0]["description"] == "What an item costs."


def test_a_failed_assertion_in_a_stand_in_fails_the_test(shop):
    async def price(item):
        assert item == "teapot"

    with pytest.raises(AssertionError, match="teapot"):
        shop(call("price", item="cup"), "Done.", tools={"price": price}).create().send("Go")


def test_functions_stand_in_for_an_mcp_server(harness_for):
    def stock(item: str) -> int:
        return len(item)

    workflow = """
        mcp: {shop: {url: "${SHOP_URL}"}}
        agents: {clerk: {instructions: Help., tools: ["mcp:shop"]}}
        steps: [clerk]
    """
    harness = harness_for(
        workflow, replies={"clerk": [call("stock", item="cup"), "Done."]}, tools={"mcp:shop": [stock]}
    )
    assert harness.create().send("Go").steps[0].tool_calls[0].result == "3"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"replies": {"helpr": ["Hi"]}}, "no agent 'helpr'. Did you mean 'helper'"),
        ({"tools": {"refnud": print}}, "no such tool. Did you mean 'refund'"),
        ({"tools": {"refund": lambda numbr: ""}}, "no parameter 'numbr'. Did you mean 'number'"),
        ({"tools": {"refund": "Refunded."}}, "Give a function"),
    ],
)
def test_a_mistake_in_the_test_is_named_at_once(harness_for, options, cause):
    with pytest.raises(Invalid, match=cause):
        harness_for(SHOP, TOOLS, **options)


def test_bad_input_is_refused_as_the_api_refuses_it(shop, harness_for):
    chat = shop().create()
    for message, options, cause in [
        (" ", {}, "blank"),
        ("Hi", {"route": "x"}, "no route"),
        ("Hi", {"a": 1}, "a: Extra"),
    ]:
        with pytest.raises(Invalid, match=cause):
            chat.send(message, **options)
    with pytest.raises(Invalid, match=r"flow.yaml:1: There is no agent 'nobody'"):
        harness_for("steps: [nobody]")


async def test_it_works_inside_an_async_test(shop):
    assert shop(call("price", item="cup"), "40").create().send("How much?").assistant_reply == "40"


def test_the_code_of_a_failure_decides_whether_it_is_retried(shop):
    with pytest.raises(TurnFailed, match=r"model\.unauthorized"):
        shop(fail("model.unauthorized"), "Never said.").create().send("Hi")
    with pytest.raises(AssertionError, match=r"failed with model\.empty, and a retry takes a reply too"):
        shop(fail("model.empty")).create().send("Hi")
    with pytest.raises(Invalid, match=r"Did you mean 'model\.rate_limited'"):
        fail("rate_limited")


@pytest.mark.parametrize("reply", ["", None, fail, ["part", fail()], ValueError(), mock.call("price")])
def test_what_cannot_be_a_reply_fails_the_test(shop, reply):
    with pytest.raises(AssertionError, match="cannot be a reply of the agent 'helper'"):
        shop(reply).create().send("Hi")


def test_replies_can_be_replaced_and_their_names_are_checked(shop):
    harness = shop("Old.")
    harness.replies = {"helper": ["New."]}
    assert harness.create().send("Hi").assistant_reply == "New."
    with pytest.raises(Invalid, match="Did you mean 'helper'"):
        harness.replies["helpr"].append("More.")


def test_a_mock_with_no_return_value_is_a_harmless_tool(shop):
    turn = shop(call("price", item="cup"), "Done.", tools={"price": Mock()}).create().send("Go")
    assert not turn.steps[0].tool_calls[0].is_error


def test_a_closed_harness_can_be_read_and_says_why_it_does_no_more(shop):
    with shop("Hello.") as harness:
        chat = harness.create()
        chat.send("Hi")
    assert len(chat.read().history) == 2
    for action in lambda: chat.send("More"), lambda: harness.module("tools"):
        with pytest.raises(Invalid, match="harness is closed"):
            action()
