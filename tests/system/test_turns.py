"""Turns over HTTP: streams, conflicts and repeats."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.support.api import Conversation, events_of, ok, outputs, texts, until
from tests.support.model import Cut, Tools
from tests.support.waiting import eventually

WORKFLOWS = {
    "trip.yaml": """
        agents:
          finder: {instructions: finder}
          writer: {instructions: writer}
        router: {first: full, one_shot: [full, offtopic], fallback: full}
        routes:
          full: {when: New., steps: [finder, writer]}
          edit: {when: A change., steps: [writer]}
          clarify: {when: A question., steps: [writer], produces: reply}
          offtopic: {when: Else., reply: Only trips.}
    """
}


@pytest.fixture
def trip(api):
    return api.conversation("trip")


@pytest.fixture(scope="module")
def other_api(stack):
    return stack.client(stack.add("gateway"))


def test_text_that_is_written_at_one_time_reaches_only_its_own_streams_on_every_gateway(api, other_api, model):
    long_text = "é" * 70_000
    with ExitStack() as stack:
        writing = []
        for later in ("one", "two", long_text):
            chat, held = api.conversation("trip"), model.hold("finder", "First ")
            here = stack.enter_context(chat.stream())
            turn_id = until(here, "content")[0].data["turnId"]
            there = stack.enter_context(Conversation(other_api, chat.id).follow(turn_id))
            until(there, "content")
            writing.append((held, later, (here, there)))
        for held, later, _ in writing:
            held.meanwhile.append(later)
        for held, later, streams in writing:
            for events in streams:
                seen = ""
                while len(seen) < len(later):
                    seen += until(events, "content")[-1].data["content"]
                assert seen == later
            held.release()
            assert until(streams[0], "complete")[-1].data["status"] == "completed"


def test_the_stream_tells_the_turn_in_order(trip):
    with trip.stream() as events:
        events = list(events)

    step = ["agent-start", "content", "agent-complete"]
    assert [event.name for event in events] == ["init", "route", *step, *step, "plan-final", "complete"]
    assert (events[0].data["provider"], events[0].data["model"]) == ("openai", "scripted")
    turn = trip.turn(events[0].data["turnId"])
    assert texts(events) == outputs(turn)
    usage = {"input": 20, "cached": 4, "output": 10, "cost": None}
    ended_at = turn["steps"][-1]["endedAt"]
    assert events[-1].data == {"status": "completed", "version": turn["version"], "usage": usage, "at": ended_at}
    starts, ends = ([event.data for event in events if event.name == name] for name in step[::2])
    assert [(start["at"], end["at"], end["usage"]) for start, end in zip(starts, ends, strict=True)] == [
        (each["startedAt"], each["endedAt"], each["usage"]) for each in turn["steps"]
    ]
    assert turn["usage"] == trip.read()["usage"] == usage


def test_a_failed_turn_changes_nothing_and_the_next_works(trip, model):
    model.on("writer", Cut("half a pl", "length"))

    failed = trip.say("first")

    assert (failed["status"], failed["plan"], failed["steps"][1]["output"]) == ("failed", None, "half a pl")
    assert [trip.read()[field] for field in ("history", "latestPlan", "title", "activeTurn")] == [
        [],
        None,
        "first",
        None,
    ]
    assert trip.say("x" * 70)["success"]
    assert trip.read()["title"] == "x" * 60


def test_of_100_racing_posts_on_two_gateways_one_wins(trip, model, api, other_api):
    held = model.hold("finder")
    racers = [Conversation(client, trip.id) for client in (api, other_api)] * 50

    with ThreadPoolExecutor(100) as pool:
        answers = list(pool.map(lambda racer: racer.post(headers={"Prefer": "respond-async"}), racers))

    assert sorted(answer.status_code for answer in answers) == [202] + [409] * 99
    assert len({answer.json()["turnId"] for answer in answers}) == 1
    assert {answer.json().get("code") for answer in answers} == {None, "conversation.busy"}
    held.release()
    assert trip.settled(answers[0].json()["turnId"])["success"]
    assert [event["type"] for event in trip.log()].count("turn.accepted") == 1
    assert len(model.calls) == 2


def test_a_refusal_comes_before_any_stream_byte(trip, api):
    version = trip.say()["version"]
    answer = api.post(f"{trip.path}/messages/stream", json={"message": "hi", "expectedVersion": version - 1})
    assert ok(answer, 409)["code"] == "conversation.version_conflict"
    assert trip.say(expectedVersion=version)["success"]


def test_a_stream_resumes_mid_answer_on_another_gateway(trip, model, other_api):
    held = model.hold("writer", "Day 1. ", "Day 2.")
    with trip.stream() as events:
        seen = until(events, "agent-complete") + until(events, "content")

    with Conversation(other_api, trip.id).follow(seen[0].data["turnId"], seen[-1].id) as events:
        seen += until(events, "content")
        assert seen[-1].data["replace"]
        while texts(seen)["writer@1"] != "Day 1. ":
            seen += until(events, "content")
        held.release()
        seen += events

    assert texts(seen) == {"finder@0": "finder 1", "writer@1": "Day 1. Day 2."}
    assert [event.name for event in seen].count("agent-start") == 2


def test_an_ended_turn_resumes_from_every_id(trip, api):
    turn = trip.say()
    with trip.follow(turn["turnId"]) as events:
        whole = list(events)

    for cut in range(1, len(whole)):
        with trip.follow(turn["turnId"], whole[cut - 1].id) as events:
            joined = whole[:cut] + list(events)
        assert [event for event in joined if event.name != "content"] == [e for e in whole if e.name != "content"]
        assert texts(joined) == outputs(turn)
    path = f"{trip.path}/turns/{turn['turnId']}/stream"
    assert api.get(path, headers={"Last-Event-ID": whole[-1].id}).status_code == 204
    assert api.get(path, headers={"Last-Event-ID": "soon"}).status_code == 422


def test_more_listeners_than_connections_all_get_the_text(trip, model, api):
    held = model.hold("writer", "a", "b")
    turn_id = trip.start()
    request = api.build_request("GET", f"{trip.path}/turns/{turn_id}/stream")
    responses = [api.send(request, stream=True) for _ in range(40)]
    for response in responses[:10]:
        response.close()

    assert trip.read()["activeTurn"]["turnId"] == turn_id
    held.release()
    assert [texts(events_of(response))["writer@1"] for response in responses[10:]] == ["ab"] * 30


def test_a_retry_never_shows_two_attempts_joined(trip, model):
    model.on("writer", Cut("Rome is"), "Paris")
    with trip.stream() as events:
        assert texts(events)["writer@1"] == "Paris"


def test_cancel_closes_the_call_and_keeps_what_was_written(trip, model):
    held = model.hold("writer", "Day 1.")
    with trip.stream() as events:
        seen = until(events, "agent-complete") + until(events, "content")
        turn = trip.cancel(seen[0].data["turnId"])
        seen += events

    assert turn["status"] == seen[-1].data["status"] == "cancelled"
    assert texts(seen) == outputs(turn)
    assert outputs(turn)["finder@0"] == "finder 1"
    eventually(lambda: held.disconnected)
    assert trip.read()["history"] == []
    assert trip.cancel(turn["turnId"]) == turn
    assert trip.say()["success"]


def test_interrupt_replaces_the_running_turn(trip, model):
    held = model.hold("finder", "So far")
    with trip.stream("first") as events:
        first = until(events, "content")[0].data["turnId"]

    assert trip.say("second", onBusy="interrupt")["success"]

    assert outputs(trip.turn(first)) == {"finder@0": "So far"}
    assert trip.turn(first)["status"] == "cancelled"
    eventually(lambda: held.disconnected)
    assert [message["content"] for message in trip.read()["history"][:2]] == ["first", "second"]


def test_an_idempotency_key_gives_the_original_turn(trip, model, other_api):
    held, key = model.hold("finder"), {"Idempotency-Key": "k1"}
    twins = [trip, Conversation(other_api, trip.id)] * 5
    with ThreadPoolExecutor(10) as pool:
        answers = list(pool.map(lambda twin: twin.post(headers={**key, "Prefer": "respond-async"}), twins))
    held.release()
    first = ok(trip.post(headers=key))
    trip.say("route=edit")

    assert {ok(answer, 202)["turnId"] for answer in answers} == {first["turnId"]}
    assert ok(trip.post(headers=key)) == first
    assert ok(trip.post("another", headers=key), 422)["code"] == "idempotency.mismatch"
    assert len(model.calls_of("finder")) == 1


def test_a_one_shot_run_is_unlisted_and_cancelled_by_a_disconnect(api, model):
    turn = ok(api.post("/api/runs", json={"workflow": "trip", "message": "route=offtopic"}))
    assert turn["assistantReply"] == "Only trips."
    assert "clarify" not in model.calls[0].system
    assert turn["conversationId"] not in [item["id"] for item in ok(api.get("/api/conversations"))]

    held = model.hold("finder", "...")
    with api.events("POST", "/api/runs/stream", json={"workflow": "trip", "message": "route=full"}) as events:
        ids = until(events, "content")[0].data
    assert Conversation(api, ids["conversationId"]).settled(ids["turnId"])["status"] == "cancelled"
    eventually(lambda: held.disconnected)


def test_text_that_postgres_dislikes_is_replaced_and_all_else_survives(trip, api, model):
    valid = "\U0001f600 \u05e9\u05dc\u05d5\u05dd \\u0000 '; -- {{ plan }} \r\n\ndata: x \uffff"
    model.on("writer", f"a\0b\ud800c{valid}")

    turn = ok(api.post(f"{trip.path}/messages", content=json.dumps({"message": f"x\0y\udc00z{valid}"})))

    assert (turn["message"], turn["plan"]) == (f"x\ufffdy\ufffdz{valid}", f"a\ufffdb\ufffdc{valid}")
    assert valid in model.calls[0].text
    assert trip.read()["latestPlan"] == turn["plan"]


def test_a_prompt_of_3_mb_completes(trip, model):
    model.on("finder", found := "found " * 520_000)
    with trip.stream() as events:
        events = list(events)

    assert events[-1].data["status"] == "completed"
    assert texts(events)["finder@0"] == found
    assert found in model.calls_of("writer")[0].text


def test_a_request_repeated_after_its_conversation_was_deleted_runs_again(api, model):
    held, key = model.hold("finder"), {"Idempotency-Key": "again"}
    run = {"workflow": "trip", "message": "route=full"}
    first = ok(api.post("/api/runs", json=run, headers={**key, "Prefer": "respond-async"}), 202)
    held.wait()
    api.delete(f"/api/conversations/{first['conversationId']}").raise_for_status()
    eventually(lambda: held.disconnected)

    second = ok(api.post("/api/runs", json=run, headers=key))

    assert (second["turnId"], second["success"]) == (first["turnId"], True)


def test_a_fork_of_a_run_is_an_ordinary_conversation(api):
    turn = ok(api.post("/api/runs", json={"workflow": "trip", "message": "route=full"}))
    fork = ok(api.post(f"/api/conversations/{turn['conversationId']}/fork"), 201)

    assert ok(api.get("/api/conversations"))[0]["id"] == fork["id"]
    assert Conversation(api, fork["id"]).say("route=edit")["route"] == "edit"


def test_cancel_after_a_tool_round_keeps_the_newer_text_and_deep_arguments_stay_text(trip, model):
    deep = '{"a":' * 300 + "1" + "}" * 300
    model.on("finder", Tools(("absent", deep), text="Let me look."))
    model.hold("finder", "Found")
    with trip.stream() as events:
        seen = until(events, "tool-result") + until(events, "content")

    turn = trip.cancel(seen[0].data["turnId"])

    assert (outputs(turn), turn["steps"][0]["toolCalls"][0]["arguments"]) == ({"finder@0": "Found"}, deep)
