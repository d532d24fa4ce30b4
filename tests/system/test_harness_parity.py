"""Each scenario runs on the harness and on the real services, and must leave the same logs, streams and prompts.

A scenario asserts that it did what its name says, and yields what the client gave it, which is compared too.
"""

import uuid
from functools import partial

import pytest

from tests.support.harness_turns import BAD_REQUEST, OVERFLOW, ran, results
from tests.support.stack import Stack
from tests.system.parity.outcome import outcome, per_step
from tests.system.parity.sides import OnHarness, OnServices
from tests.system.parity.workflows import POLICIES, WORKFLOWS
from turnlog import Client
from turnlog.client import TurnlogError
from turnlog.context.budget import CUT, EARLIER, SUPERSEDED
from turnlog.testing import Harness, call, fail, hang


def refusal(action, *arguments, **options):
    with pytest.raises(TurnlogError) as raised:
        action(*arguments, **options)
    return raised.value


def the_router_chooses_or_falls_back(side):
    side.replies.update(router=["edit", "clarify", "offtopic", "nonsense", fail(), fail("model.bad_request")])
    side.replies.update(finder=["F1", "F2", "F3"], writer=["P1", "P2", "Because.", "P3", "P4"])
    trip = side.client.create("trip")
    yield (turns := [trip.send(f"Message {number}") for number in range(6)])
    assert [turn.route for turn in turns] == ["full", "edit", "clarify", "offtopic", "full", "full"]
    yield trip.read(turns[1].version)


def a_stream_is_read_while_its_turn_runs(side):
    side.replies.update(finder=["Facts."], writer=["A plan."])
    stream = side.client.create("trip").stream("Rome")
    yield [event._asdict() for event in stream]
    assert stream.texts == {"finder@0": "Facts.", "writer@1": "A plan."}


def a_loop_ends_by_its_condition_or_its_max_and_if_follows(side):
    side.replies.update(a=["A1", "A2", "A3"], b=["B"], c=["C"], judge=[{"ok": ok} for ok in (True, False, False)])
    flow = side.client.create("steps")
    yield (turns := [flow.send("Go", route="loop") for _ in range(2)])
    assert list(map(ran, turns)) == [["a", "judge", "b"], ["a", "judge", "a", "judge", "c"]]


def parallel_branches_join(side):
    side.replies.update(a=["A"], b=["B"], c=["C1", "C2"], judge=[{"ok": True}])
    turn = side.client.create("steps").send("Go", route="parallel")
    assert sorted(ran(turn)) == ["a", "b", "c", "c", "judge"]
    yield turn.plan


def tools_return_raise_or_are_miscalled(side):
    calls = [["Let me see.", call("price", item="cup")], call("show"), call("price", item="moon")]
    calls += [call("price", item="cup", count=0), call("price", count="many"), call("prize")]
    side.replies.update(clerk=[*calls, "Done."])
    yield (turn := side.client.create("steps", inputs={"plan": "gold"}).send("How much?", route="clerk"))
    assert [each.is_error for each in turn.steps[0].tool_calls] == [False, False, True, True, True, True]


def one_reply_calls_several_tools(side):
    side.replies.update(clerk=[[call("price", item="cup"), call("show"), call("price", item="moon")], "Done."])
    yield (turn := side.client.create("steps").send("How much?", route="clerk"))
    assert len(results(turn)) == 3


def tool_calls_are_let_through_approved_and_refused(side):
    side.replies.update(clerk=[*(call("pay", amount=amount) for amount in (5, 60, 70)), "Done."])
    yield (turn := side.client.create("steps").send("Pay", route="clerk"))
    yield list(side.client.approvals())
    side.client.decide(turn.approvals[0], True).result()
    [approval] = side.client.approvals()
    yield (turn := side.client.decide(approval, False, "Too much.").result())
    assert results(turn)[:2] == ["Paid 5.", "Paid 60."] and "Too much." in results(turn)[2]


def an_approval_step_is_approved_and_refused(side):
    side.replies.update(a=["A1", "A2"], b=["B"])
    flow = side.client.create("steps")
    yield (turn := flow.send("Go", route="gate"))
    yield refusal(flow.send, "Meanwhile")
    yield side.client.decide(turn.approvals[0], True).result()
    yield refusal(side.client.decide, turn.approvals[0], False)
    yield (rejection := refusal(side.client.decide(flow.send("Again", route="gate").approvals[0], False, "No.").result))
    assert rejection.code == "turn.rejected"


def one_refusal_closes_the_other_approval(side):
    first, second = side.client.create("steps").send("Go", route="gates").approvals
    yield list(side.client.approvals())
    stream = side.client.decide(second, False)
    assert list(stream)[-1].data["status"] == "rejected"
    yield refusal(stream.result)
    yield (closed := refusal(side.client.decide, first, True))
    assert (closed.code, list(side.client.approvals())) == ("approval.closed", [])


def a_wrong_structured_answer_is_retried_only_so_often(side):
    side.replies.update(judge=[{"ok": "yes"}, 'So:\n```json\n{"ok": true}\n```', "Fine.", {}])
    flow = side.client.create("steps")
    yield flow.send("Judge", route="judge")
    yield (failure := refusal(flow.send, "Again", route="judge"))
    assert failure.code == "step.invalid_output"


def a_finish_tool_gives_the_output(side):
    side.replies.update(scorer=["Fine.", call("verdict", score=9), call("verdict", score=4)])
    yield (turn := side.client.create("steps").send("Score", route="score"))
    assert turn.notice == "4 of 5"


def a_failed_call_is_retried_only_so_often(side):
    side.replies.update(writer=[fail(), "A plan.", fail(), fail(), BAD_REQUEST])
    trip = side.client.create("trip")
    yield trip.send("One", route="edit")
    yield (failures := [refusal(trip.send, message, route="edit") for message in ("Two", "Three")])
    assert [failure.code for failure in failures] == ["model.server_error", "model.bad_request"]


def a_skipped_step_empties_its_output(side):
    side.replies.update(spare=["Earlier.", fail()], a=["A"])
    yield (turn := side.client.create("steps").send("Go", route="skip"))
    assert [step.status for step in turn.steps] == ["completed", "failed", "completed"]


def a_turn_is_cancelled_and_another_interrupted(side):
    side.replies.update(finder=["F1", hang(), "F2"], writer=[hang(), "A plan."])
    trip = side.client.create("trip")
    first = trip.stream("One")
    side.wait_until_the_model_hangs()
    yield refusal(trip.send, "Meanwhile")
    yield first.cancel()
    trip.stream("Two")
    side.wait_until_the_model_hangs()
    yield trip.send("Three", on_busy="interrupt")
    assert [turn.status for turn in trip.turns()] == ["cancelled", "cancelled", "completed"]


def a_fork_goes_its_own_way(side):
    side.replies.update(finder=["F1", "F2"], writer=["P1", "P2", "P3", "P4"])
    trip = side.client.create("trip", title="Rome")
    first = trip.send("One")
    trip.send("Two", route="full")
    fork = trip.fork(first.turn_id)
    yield fork.rename("Oslo")
    yield [fork.send("Three", route="edit"), trip.send("Four", route="edit")]
    assert [message.content for message in fork.read().history] == ["One", "P1", "Three", "P3"]


def a_one_shot_run_is_unlisted_and_can_be_repeated(side):
    side.replies.update(router=["offtopic", "clarify"], finder=["F"], writer=["P"])
    yield side.client.run("trip", "Who won?")
    yield from (side.client.run("trip", "Rome", inputs={"tone": "warm"}, key="once") for _ in range(2))
    yield refusal(side.client.run, "trip", "Oslo", key="once")
    assert list(side.client.conversations()) == []


def inputs_come_from_the_file_the_conversation_and_the_turn(side):
    side.replies.update(writer=["P1", "P2"])
    trip = side.client.create("trip", inputs={"language": "French", "size": "long"})
    yield [trip.send("One", route="edit", inputs={"size": "huge"}), trip.send("Two", route="edit")]
    instructions = [prompt["messages"][0]["content"] for prompt in side.prompts()]
    assert instructions == ["writer plain French huge", "writer plain French long"]


def a_small_window_is_learnt(side):
    def answer(request):
        return OVERFLOW if sum(len(message["content"]) for message in request.messages) > 8000 else "Fine."

    side.replies.update(helper=answer)
    chat = side.client.create("chat")
    yield (turns := [chat.send(f"Message {number}. ".ljust(1000, "x")) for number in range(20)])
    assert 1 < sum(len(turn.steps[0].model_calls) == 2 for turn in turns) < 6


def a_long_conversation_is_trimmed(side, policy):
    flow = side.client.create(f"long_{policy}")
    for number in range(64):
        message = f"Wish {number}. ".ljust(9000 if number == 20 else 40 + number * 37 % 200, "x")
        if number % 4 == 3:
            side.replies.update(explainer=[f"Answer {number}."])
            flow.send(message, route="ask")
            continue
        side.replies.update(finder=[call("price", item=f"item {number}"), f"Finding {number}. ".ljust(200, "y")])
        side.replies.update(writer=[BAD_REQUEST if number % 10 == 8 else f"Plan {number}."])
        yield refusal(flow.send, message, route="write") if number % 10 == 8 else flow.send(message, route="write")

    prompts = side.prompts()
    last = {prompt["agent"]: "\n".join(message["content"] for message in prompt["messages"]) for prompt in prompts}
    history, thread, (kept, _, refinements) = last["explainer"], last["finder"], last["writer"].partition("Wish 0.")
    assert "Answer 59." in history and SUPERSEDED in history and "Answer 3." not in history
    assert "item 61" in thread and "item 58" not in thread and 'item 1"' not in thread
    assert "Finding 61." in kept and EARLIER in kept and "Finding 1." not in kept
    assert "Wish 61." in refinements and EARLIER in refinements and "Wish 1." not in refinements
    assert any(CUT in message["content"] for prompt in prompts for message in prompt["messages"])


IN_ORDER = [
    the_router_chooses_or_falls_back,
    a_stream_is_read_while_its_turn_runs,
    a_loop_ends_by_its_condition_or_its_max_and_if_follows,
    tools_return_raise_or_are_miscalled,
    tool_calls_are_let_through_approved_and_refused,
    an_approval_step_is_approved_and_refused,
    one_refusal_closes_the_other_approval,
    a_wrong_structured_answer_is_retried_only_so_often,
    a_finish_tool_gives_the_output,
    a_failed_call_is_retried_only_so_often,
    a_skipped_step_empties_its_output,
    a_turn_is_cancelled_and_another_interrupted,
    a_fork_goes_its_own_way,
    a_one_shot_run_is_unlisted_and_can_be_repeated,
    inputs_come_from_the_file_the_conversation_and_the_turn,
    a_small_window_is_learnt,
]
CONCURRENT = [parallel_branches_join, one_reply_calls_several_tools]


class PlainWireStack(Stack):
    def environment(self, command):
        """Under this name the scripted model is sent each message on its own, and an agent's output schema."""
        provider = {"TURNLOG_PROVIDER": "groq", "TURNLOG_PROVIDER_GROQ_BASE_URL": self.model.url}
        return super().environment(command) | (provider if command == "worker" else {})


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with PlainWireStack(tmp_path_factory.mktemp("stack"), WORKFLOWS) as running:
        yield running


@pytest.fixture(scope="module")
def key(stack):
    """Of an owner with the name that the harness's has."""
    return stack.new_key("test")


@pytest.fixture
def on_both(stack, model, key):
    def on_both(scenario):
        user = uuid.uuid4().hex
        with Harness(stack.folder, user=user) as harness, Client(stack.gateway.url, key, user=user) as client:
            sides = OnHarness(harness), OnServices(client, stack.client(key=key), model)
            return [outcome(scenario, side) for side in sides]

    return on_both


def assert_same(on_harness, on_services):
    for part in on_services:
        assert on_harness[part] == on_services[part], f"the {part} differ"


@pytest.mark.parametrize("scenario", IN_ORDER)
def test_the_harness_does_what_the_services_do(on_both, scenario):
    assert_same(*on_both(scenario))


@pytest.mark.parametrize("scenario", CONCURRENT)
def test_where_calls_run_at_once_each_step_is_the_same(on_both, scenario):
    assert_same(*map(per_step, on_both(scenario)))


@pytest.mark.parametrize("policy", POLICIES)
def test_the_harness_recalls_what_postgres_does(on_both, policy):
    assert_same(*on_both(partial(a_long_conversation_is_trimmed, policy=policy)))
