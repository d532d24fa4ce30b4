"""Providers that are down, replies without end, and floods of calls."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import until
from tests.support.model import Endless, Held, Status, Tools
from tests.support.waiting import eventually
from turnlog.bus.queue.work_queue import Queue
from turnlog_gateway.conversations.admission import BULK_FROM

SHAPED = "agents: {shaper: {instructions: shaper, output: {type: object, title: %s}}}\nsteps: [shaper]"
WORKFLOWS = {
    "chat.yaml": "agents: {helper: {instructions: helper, tools: [tools:note]}}\nsteps: [helper]",
    "other.yaml": "agents: {other: {instructions: other, model: healthy}}\nsteps: [other]",
    "brief.yaml": "agents: {helper: {instructions: helper}}\nsteps: [helper]\nlimits: {provider_wait: 2s}",
    "routed.yaml": "routes: {plan: {when: Plan., reply: A plan.}, ask: {when: Ask., reply: An answer.}}",
    "odd.yaml": SHAPED % "odd",
    "plain.yaml": SHAPED % "plain",
    "tools.py": """
        def note(path: str) -> str:
            with open(path, "a") as file:
                file.write("x")
            return "noted"
    """,
}
ENVIRONMENT = {"TURNLOG_PROVIDER_OPENAI_JSON_SCHEMA": "true"}


@pytest.fixture(autouse=True)
def healthy_afterwards(api, model):
    yield
    model.reset()
    assert api.conversation("chat").say()["success"]


def types_in(chat):
    return [event["type"] for event in chat.log()]


@pytest.mark.parametrize("status", [503, 429])
def test_turns_wait_out_an_outage_with_few_requests_and_say_so(api, model, status):
    model.default = Status(status)
    chats = [api.conversation("chat") for _ in range(40)]
    turn_ids = [chat.start() for chat in chats]
    for chat, turn_id in zip(chats, turn_ids, strict=True):
        with chat.follow(turn_id) as events:
            assert until(events, "retrying")[-1].data["until"]
    first_tries = len(model.calls)
    eventually(lambda: len(model.calls) >= first_tries + 2)
    model.default, refused = None, len(model.calls)

    assert all(chat.settled(turn_id)["success"] for chat, turn_id in zip(chats, turn_ids, strict=True))
    assert refused < 50
    assert [types_in(chat).count("model.failed") for chat in chats] == [1] * 40


def test_a_waiting_call_holds_no_slot_and_is_handed_back_by_a_stopping_worker(stack, api, model):
    stack.worker.stop()
    small = stack.add("worker", "--concurrency", "1")
    model.default = lambda call: None if call.body["model"] == "healthy" else Status(503)
    chat = api.conversation("chat")
    turn_id = chat.start()
    eventually(lambda: len(model.calls) >= 2)

    assert api.conversation("other").say()["success"]
    assert small.stop() == 0
    model.default = None
    stack.worker.start()
    assert chat.settled(turn_id)["success"]


def test_one_owners_bad_requests_do_not_make_another_wait(stack, api, model):
    model.default = lambda call: Status(500) if "poison" in call.text else None
    chats = [api.conversation("chat") for _ in range(20)]
    turn_ids = [chat.start("poison") for chat in chats]
    eventually(lambda: all("retry.scheduled" in types_in(chat) for chat in chats))
    neighbour = stack.client(key=stack.new_key("neighbour")).conversation("chat")
    assert neighbour.say()["success"] and "model.failed" not in types_in(neighbour)
    for chat, turn_id in zip(chats, turn_ids, strict=True):
        chat.cancel(turn_id)


def test_a_flood_that_wakes_from_an_outage_leaves_a_slot_for_others(stack, api, model):
    stack.worker.stop()
    small, held = stack.add("worker", "--concurrency", "10"), Held()
    model.default = Status(503)
    chats = [api.conversation("chat") for _ in range(30)]
    turn_ids = [chat.start() for chat in chats]
    eventually(lambda: all("retry.scheduled" in types_in(chat) for chat in chats))
    for chat, turn_id in zip(chats[:BULK_FROM], turn_ids, strict=False):
        chat.cancel(turn_id)  # These are not a part of the flood.
    held.first, refused = "Begun", len(model.calls)
    model.default = lambda call: None if call.body["model"] == "healthy" else held
    eventually(lambda: len(model.calls) >= refused + 9)

    assert stack.client(key=stack.new_key("neighbour")).conversation("other").say()["success"]
    held.release()
    assert all(chat.settled(id_)["success"] for chat, id_ in list(zip(chats, turn_ids, strict=True))[BULK_FROM:])
    small.stop(), stack.worker.start()


def test_a_stopping_worker_does_not_wait_for_an_orchestrator(stack, api, model):
    stack.worker.stop()
    chat = api.conversation("chat")
    turn_id = chat.start()
    eventually(lambda: "step.started" in types_in(chat))
    stack.orchestrator.stop()
    stack.worker.start()  # A job from before its start must be claimed.
    eventually(lambda: stack.with_queue(Queue.depths)["chat~helper~jobs"] == (0, 1))
    assert (stack.worker.stop(), model.calls) == (0, [])
    stack.orchestrator.start(), stack.worker.start()
    assert chat.settled(turn_id)["success"]


def test_a_blip_after_a_tool_does_not_run_it_again(api, model, tmp_path):
    model.on("helper", Tools(("note", {"path": str(tmp_path / "marks")})), *[Status(503)] * 3)
    assert api.conversation("chat").say()["success"]
    assert (tmp_path / "marks").read_text() == "x"


def test_the_wait_ends_with_the_providers_own_error(api, model):
    model.default = Status(503, "no capacity")
    turn = api.conversation("brief").say()
    assert turn["errorCode"] == "model.server_error"
    assert "no capacity" in turn["error"] and "2 s" in turn["error"]


def test_a_refused_connection_fails_the_turn_at_once_under_dev_and_is_waited_for_elsewhere(stack, api):
    stack.worker.stop()
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{refusing.getsockname()[1]}/v1"
        for under_dev, workflow, waits in (("1", "chat", False), ("", "brief", True)):
            worker = stack.add("worker", OPENAI_BASE_URL=address, TURNLOG_UNDER_DEV=under_dev)
            chat = api.conversation(workflow)
            assert chat.say()["errorCode"] == "model.unreachable"
            assert ("retry.scheduled" in types_in(chat)) == waits
            worker.stop()
    stack.worker.start()


def test_a_call_that_waits_with_others_is_not_told_what_the_provider_said_to_them(api, model):
    model.default = Status(500, "cannot read: another owner's secret")
    others = [api.conversation("chat") for _ in range(10)]
    turn_ids = [other.start() for other in others]
    eventually(lambda: all("retry.scheduled" in types_in(other) for other in others))
    with api.conversation("chat").stream() as events:
        error = until(events, "retrying")[-1].data["error"]
        assert "for other calls too" in error and "secret" not in error
        model.default = None
        assert until(events, "complete")[-1].data["status"] == "completed"
    assert all(other.settled(turn_id)["success"] for other, turn_id in zip(others, turn_ids, strict=True))


@pytest.mark.parametrize("refusal", [Status(429), Status(400, "Unknown parameter: stream_options")])
def test_the_router_is_retried_and_does_not_fall_back(stack, api, model, refusal):
    model.on("router", refusal)
    turn = api.conversation("routed").say("route=ask")
    assert (turn["route"], turn["routerFallback"]) == ("ask", None)


def test_a_refused_schema_turns_off_the_response_format_for_that_schema_alone(api, model):
    model.on("shaper", Status(400, "Invalid schema for response_format"), {}, {}, {})
    assert [api.conversation(name).say()["error"] for name in ("odd", "plain", "odd")] == [None] * 3
    assert ["response_format" in call.body for call in model.calls] == [True, False, True, False]


@pytest.mark.parametrize(
    "delta",
    [
        {"content": "word " * 4000},
        {"reasoning_content": "hmm " * 4000},
        {"tool_calls": [{"index": 0, "function": {"name": "note", "arguments": "word " * 4000}}]},
    ],
    ids=["text", "reasoning", "arguments"],
)
def test_a_reply_without_end_fails_its_turn_once(api, model, delta):
    model.on("helper", Endless(delta))
    assert api.conversation("chat").say()["errorCode"] == "model.too_large"
    assert len(model.calls) == 1


def test_the_results_of_a_large_reply_share_their_appends(stack, api, model, tmp_path):
    model.on("helper", Tools(*[("note", {"path": str(tmp_path / "marks")})] * 300))
    chat = api.conversation("chat")
    with ThreadPoolExecutor() as pool:
        flood = pool.submit(chat.say)
        assert stack.client(key=stack.new_key("neighbour")).conversation("other").say()["success"]
        assert flood.result()["success"]

    assert len((tmp_path / "marks").read_text()) == 300 and "call.claimed" not in types_in(chat)
    assert len({event["at"] for event in chat.log()}) < 200
