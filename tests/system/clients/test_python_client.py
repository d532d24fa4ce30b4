"""turnlog.Client against real gateways."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.model import Cut, Status, Tools
from turnlog import Client, TurnlogError
from turnlog import client as errors
from turnlog_cli.dev.servers import free_port


@pytest.fixture
def client(stack, model):
    with Client(stack.gateway.url, stack.key) as client:
        yield client


def test_a_conversation_from_start_to_deletion(stack, model):
    with Client(stack.gateway.url, stack.key, user="Zoë") as client:
        trip = client.create("trip", inputs={"tone": " dry"})
        first = trip.send("Rome")
        reply = trip.send("Why? \udc80", route="clarify", expected_version=first.version)

        assert (first.plan, reply.assistant_reply, reply.message) == ("writer dry 1", "writer dry 2", "Why? \ufffd")
        assert [turn.turn_id for turn in trip.turns()] == [first.turn_id, reply.turn_id]
        assert len(trip.fork(first.turn_id).read().history) == 2
        assert trip.rename("Italy").title == "Italy"
        assert [found.id for found in client.conversations(q="Italy")] == [trip.id]
        trip.delete()
        with pytest.raises(errors.NotFound):
            trip.read()


def test_a_list_is_read_to_its_last_page(client):
    made = {client.create("trip", session_id="many & more").id for _ in range(103)}
    assert {found.id for found in client.conversations(session_id="many & more")} == made


def test_a_run_with_ones_own_key_is_made_once(client, model):
    assert client.run("trip", "route=full", key="é 1") == client.run("trip", "route=full", key="é 1")
    assert len(model.calls_of("writer")) == 1


def test_streams_and_calls_outlast_a_gateway_that_is_killed_and_restarted(stack, model):
    gateway = stack.add("gateway")
    with Client(gateway.url, stack.key) as client, ThreadPoolExecutor() as pool:
        blocked = model.hold("writer", "Blocking ", "call.")
        sending = pool.submit(client.create("trip").send, "Oslo")
        blocked.wait()
        held = model.hold("writer", "Day 1. ", "Day 2.")
        stream, names = client.create("trip").stream("Rome"), []
        for event in stream:
            names.append(event.name)
            if stream.texts.get("writer@1") == "Day 1. " and not held.released:
                gateway.kill()
                held.release()
                blocked.release()
                gateway.launch()

        assert stream.texts == {"finder@0": "finder 2", "writer@1": "Day 1. Day 2."}
        assert (stream.result().plan, sending.result().plan) == ("Day 1. Day 2.", "Blocking call.")
    step = ["agent-start", "agent-complete"]
    assert [name for name in names if name != "content"] == ["init", "route", *step, *step, "plan-final", "complete"]
    assert len(model.calls) == 4
    gateway.kill()


def test_an_outage_longer_than_its_patience_is_an_error(stack, model):
    gateway = stack.add("gateway")
    with Client(gateway.url, stack.key, patience=0.3) as client:
        trip = client.create("trip")
        gateway.kill()
        with pytest.raises(errors.Unavailable, match=r"Cannot reach.*`turnlog dev`.*TURNLOG_URL"):
            trip.send("Rome")


def test_a_turn_longer_than_the_read_timeout_is_awaited(stack, model, monkeypatch):
    monkeypatch.setattr("turnlog.client.http.SILENT_SECONDS", 0.3)
    model.on("writer", Status(503, headers={"Retry-After": "1"}))
    with Client(stack.gateway.url, stack.key) as client:
        assert client.create("trip").send("Rome").plan == "writer 2"
    assert len(model.calls_of("finder")) == 1


def test_a_large_answer_with_odd_line_breaks_streams_whole(client, model):
    model.on("writer", Cut("wrong"), text := "a\u2028b\x85c\r\n\ndata: d " * 100_000)
    stream = client.create("trip").stream("Rome")
    assert list(stream)[-2].data["plan"] == stream.texts["writer@1"] == text
    assert list(stream) == []


def test_approvals_are_decided_one_after_another(client, model):
    model.on("clerk", Tools(("refund", {"order": "A1"})), Tools(("refund", {"order": "A2"})), "Done.")
    turn, asked = client.create("shop").send("Refund both"), []
    assert turn.approvals[0] in list(client.approvals())
    while not turn.success:
        asked.append(turn.approvals[-1].arguments["order"])
        turn = client.decide(turn.approvals[-1], len(asked) == 1, "One is enough.").result()

    assert (asked, turn.assistant_reply) == (["A1", "A2"], "Done.")
    assert [approval.status for approval in turn.approvals] == ["approved", "refused"]


def test_refusals_and_unfinished_turns_raise_typed_errors(client, stack, model):
    trip = client.create("trip")
    model.on("finder", Status(400))
    with pytest.raises(errors.TurnFailed) as failed:
        trip.send("Rome")
    assert (failed.value.code, failed.value.turn.status) == ("model.bad_request", "failed")

    model.hold("finder")
    stream = trip.stream("Rome")
    with pytest.raises(errors.Conflict) as busy:
        trip.send("Oslo")
    assert busy.value.details["turnId"] == stream.cancel().turn_id
    with pytest.raises(errors.TurnFailed, match="cancelled"):
        stream.result()
    for kind, call in (
        (errors.Invalid, lambda: trip.send(" ")),
        (errors.TooLarge, lambda: trip.stream("x" * 100_001)),
        (errors.NotFound, client.conversation("..").read),
        (errors.Unauthorized, Client(stack.gateway.url, "wrong").workflows),
        (errors.Unavailable, Client(f"http://127.0.0.1:{free_port()}", patience=1e6).workflows),
    ):
        with pytest.raises(kind):
            call()
    with pytest.raises(TurnlogError, match="not a turnlog gateway"):
        Client(model.url).workflows()


def test_a_users_name_may_hold_any_space_or_joiner(stack, api):
    name = "山田\u3000太郎\u200c"
    with Client(stack.gateway.url, stack.key, user=name) as client:
        assert client.create("shop").read().user == name
