"""Conversations over HTTP, and bad requests."""

import base64
import json
import uuid

import pytest

from tests.support.api import Conversation, ok, until
from tests.support.waiting import eventually
from turnlog.store.read import PAGE
from turnlog.store.tables import metadata

WORKFLOWS = {
    "notes.yaml": "{threads: per_agent, agents: {writer: {instructions: writer}}, steps: [writer]}",
    "careful.yaml": """
        threads: per_agent
        agents: {writer: {instructions: writer}}
        steps: [writer, {approval: "Go on?"}, writer]
    """,
}


@pytest.fixture
def api(stack, model):
    """An end user who has nothing yet."""
    return stack.client(user=uuid.uuid4().hex)


@pytest.fixture
def notes(api):
    return api.conversation("notes")


def pages(api, url, **params):
    answer = api.get(url, params=params)
    found = [ok(answer)]
    while "next" in answer.links:
        found.append(ok(answer := api.get(answer.links["next"]["url"])))
    return found


def titles(api, **params):
    return [item["title"] for item in ok(api.get("/api/conversations", params=params))]


def test_a_conversation_needs_no_body(api):
    created = ok(api.post("/api/conversations"), 201)

    assert created == Conversation(api, created["id"]).read()
    assert (created["workflow"], created["version"], created["history"]) == ("travel", 1, [])
    assert [created[field] for field in ("title", "latestPlan", "activeTurn")] == [None] * 3
    assert created["createdAt"].endswith("Z")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_body_from_a_file_is_read_whatever_its_label(api, encoding):
    body = '{\r\n"title": "Köln"\r\n}\r\n'.encode(encoding)
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert ok(api.post("/api/conversations", content=body, headers=form), 201)["title"] == "Köln"


def test_the_list_is_latest_first_and_can_be_searched(api):
    first = api.conversation("notes", title="100% Köln", sessionId="s")
    api.conversation("travel", title="100 days_off")
    assert titles(api) == ["100 days_off", "100% Köln"]

    first.say()

    assert titles(api) == ["100% Köln", "100 days_off"]
    for params in [{"q": "KÖLN"}, {"q": "0%"}, {"workflow": "notes"}, {"sessionId": "s"}]:
        assert titles(api, **params) == ["100% Köln"]
    assert titles(api, q="_") == ["100 days_off"]
    assert [titles(api, q=text) for text in ("\\", "'", "\0")] == [[]] * 3


def test_a_search_finds_the_words_of_the_title_and_the_first_message(api, notes):
    api.conversation("notes").say("Something else")
    notes.say("Mum\u2019s birthday in Zürich, with a long weekend of museums and then the lake at Küsnacht")
    ok(api.patch(notes.path, json={"title": "Tromsø"}))

    for query in ("zurich", "Mum's", "lake, birthday", "kusnacht TROMSO"):
        assert titles(api, q=query) == ["Tromsø"], query
    assert titles(api, q="zurich else") == []
    assert titles(api, q="zurich " * 5000) == ["Tromsø"]


def test_a_listed_fork_names_its_source_and_has_its_title(api, notes):
    first = notes.say("first")
    ok(api.patch(notes.path, json={"title": "Renamed"}))
    fork = ok(api.post(f"{notes.path}/fork", json={"afterTurn": first["turnId"]}), 201)

    rows = [(row["id"], row["title"], row["forkedFrom"]) for row in ok(api.get("/api/conversations?q=renamed+first"))]
    assert rows == [(fork["id"], "Renamed", notes.id), (notes.id, "Renamed", None)]


def test_pages_keep_the_search_and_miss_nothing(api):
    for number in range(5):
        api.conversation("notes", title=f"a&b #{number}")
        api.conversation("notes", title="other")

    found = pages(api, "/api/conversations", q="a&b #", limit=2)

    assert [[item["title"][-1] for item in page] for page in found] == [["4", "3"], ["2", "1"], ["0"]]


def test_turns_events_and_approvals_come_in_pages(api, notes):
    turns = [notes.say(str(number)) for number in range(3)]
    approvals = [api.conversation("careful").say()["approvals"][0] for _ in range(3)]

    assert pages(api, f"{notes.path}/turns", limit=2) == [turns[:2], turns[2:]]
    assert pages(api, f"{notes.path}/turns", limit=2, order="desc") == [turns[:0:-1], turns[:1]]
    assert pages(api, "/api/approvals", limit=2) == [approvals[:2], approvals[2:]]
    events = [event for page in pages(api, f"{notes.path}/events", after=1, limit=4) for event in page]
    assert [event["version"] for event in events] == [*range(2, turns[-1]["version"] + 1)]
    assert events[0].keys() == {"version", "type", "turnId", "at", "data"}


@pytest.mark.parametrize("name", ["team/a?b#c %2F é", "two\nlines", "a/threads"])
def test_any_text_can_name_a_session(api, name):
    for _ in range(2):
        api.conversation("notes", sessionId=name).say()
    path = "/api/sessions/" + "".join(f"%{byte:02X}" for byte in name.encode()) + "/threads"

    (first,), (second,) = pages(api, path, limit=1)

    assert first["conversationId"] != second["conversationId"]
    assert ok(api.get(f"{path}/{first['id']}"))["messages"][-1]["role"] == "assistant"


def test_a_conversations_address_may_end_with_a_slash(api):
    answer = api.get("/c/some-id/?tab=log", headers={"X-Api-Key": ""}, follow_redirects=True)
    assert (answer.url.raw_path, answer.text) == (b"/c/some-id?tab=log", api.get("/").text)


def test_a_title_set_during_a_turn_stays(api, notes, model):
    held = model.hold("writer")
    turn_id = notes.start()
    assert ok(api.patch(notes.path, json={"title": " Mine "}))["title"] == "Mine"
    held.release()

    assert notes.settled(turn_id)["success"]
    assert titles(api) == ["Mine"]


def test_an_earlier_version_is_shown_as_it_was(api, notes):
    turn = notes.say("first")
    then = notes.read()
    notes.say("second")
    api.patch(notes.path, json={"title": "Later"})

    assert notes.read(version=turn["version"]) == then
    assert notes.read(version=2)["activeTurn"]["turnId"] == turn["turnId"]
    assert ok(api.get(notes.path, params={"version": 1000}), 404)["code"] == "version.not_found"


def test_a_fork_is_independent_of_its_source(api, notes, model):
    first = notes.say("first")
    notes.say("second")
    fork = Conversation(api, ok(api.post(f"{notes.path}/fork", json={"afterTurn": first["turnId"]}), 201)["id"])
    assert api.delete(notes.path).status_code == 204

    assert fork.read()["latestPlan"] == "writer 1"
    assert fork.say("third")["success"]
    assert [message["content"] for message in fork.read()["history"]][::2] == ["first", "third"]
    assert "second" not in model.calls[-1].text


def test_a_repeated_request_makes_one_conversation_and_one_fork(api):
    key, new = {"Idempotency-Key": "1"}, {"workflow": "notes", "title": "One"}
    (created,) = {ok(api.post("/api/conversations", json=new, headers=key), 201)["id"] for _ in range(2)}
    conversation = Conversation(api, created)
    fork = ok(api.post(f"{conversation.path}/fork", headers=key), 201)
    conversation.say()

    assert ok(api.post(f"{conversation.path}/fork", headers=key), 201) == fork
    assert api.post("/api/conversations", json=new | {"title": "Two"}, headers=key).status_code == 422
    assert titles(api) == ["One", "One"]


def test_a_fork_of_a_long_log_can_be_repeated(api, notes):
    for number in range(PAGE):
        api.patch(notes.path, json={"title": str(number)})
    first, second = (ok(api.post(f"{notes.path}/fork", headers={"Idempotency-Key": "1"}), 201) for _ in range(2))
    assert (first["version"], first) == (PAGE + 2, second)


def test_a_fork_leaves_out_the_unfinished_turn(api):
    conversation = api.conversation("careful")
    turn_id, path = conversation.say()["turnId"], f"{conversation.path}/fork"

    assert ok(api.post(path), 201)["activeTurn"] is None
    assert ok(api.post(path, json={"afterTurn": turn_id}), 409)["code"] == "turn.unfinished"
    assert ok(api.post(path, json={"afterTurn": "nothing"}), 404)["code"] == "turn.not_found"


def test_deleting_ends_the_running_turn_and_leaves_nothing_in_any_table(stack, api, model):
    def tables_that_hold_it():
        search = "SELECT 1 FROM {} AS row WHERE strpos(CAST(row AS text), '{}') > 0"
        return {table for table in metadata.tables if stack.sql(search.format(table, conversation.id))}

    conversation, kept = api.conversation("careful"), api.conversation("notes")
    model.on("writer", "first")
    held = model.hold("writer", "half")
    turn = conversation.say()
    ok(conversation.decide(turn["approvals"][0]))
    held.wait()
    assert tables_that_hold_it() == {"events", "conversations", "turns", "approvals", "spending", "thread_entries"}

    with conversation.follow(turn["turnId"]) as events:
        until(events, "approval-decided")
        assert api.delete(conversation.path).status_code == 204
        assert list(events)[-1].data["status"] == "cancelled"

    eventually(lambda: held.disconnected)
    assert kept.say()["success"]
    assert tables_that_hold_it() == set()
    assert [api.get(conversation.path).status_code, api.delete(conversation.path).status_code] == [404, 404]


def cursor(place):
    return base64.urlsafe_b64encode(json.dumps(place).encode()).decode()


ID = str(uuid.UUID(int=0))
BAD = [
    ("POST ./messages", b'{"message": "hi"', 422, "request.malformed", "line 1 column 17"),
    ("POST ./messages", b'{"message": "\xff"}', 422, "request.malformed", "utf-8"),
    ("POST ./messages", b'{"message": "hi", "inputs": {"a": NaN}}', 422, "request.malformed", "NaN"),
    ("POST ./messages", b'{"message": "hi", "inputs": {"a": 1e999}}', 422, "request.malformed", "1e999"),
    ("POST ./messages/stream", b"", 422, "request.body_missing", "no body"),
    ("POST ./messages", ["hi"], 422, "request.invalid", "JSON object"),
    ("POST ./messages", {"mesage": "hi"}, 422, "request.invalid", "mesage"),
    ("POST ./messages", {"message": 7}, 422, "request.invalid", "message"),
    ("POST ./messages", {"message": " \n\u00a0"}, 422, "message.blank", "blank"),
    ("POST ./messages/stream", {"message": "x" * 100_001}, 413, "message.too_large", "100,000"),
    ("POST ./messages", {"message": "hi", "route": "scenic"}, 422, "route.unknown", "scenic"),
    ("POST ./messages", {"message": "hi", "provider": "acme"}, 422, "provider.unknown", "openai"),
    ("POST ./messages", {"message": "hi", "onBusy": "wait"}, 422, "request.invalid", "interrupt"),
    ("PATCH .", {"title": " "}, 422, "request.invalid", "title"),
    ("PUT .", {}, 405, "http.method_not_allowed", "Method"),
    ("GET ./turns/1", b"", 404, "turn.not_found", "'1'"),
    ("GET ./turns?limit=0", b"", 422, "request.invalid", "limit"),
    ("GET ./events?after=99999999999", b"", 422, "request.invalid", "after"),
    ("POST /api/conversations", {"workflow": "note"}, 422, "workflow.unknown", "notes"),
    ("POST /api/runs", {"workflow": "note", "message": "hi"}, 422, "workflow.unknown", "notes"),
    ("POST /api/runs", {"workflow": "notes", "message": ""}, 422, "message.blank", "blank"),
    ("GET /api/travel/plan/stream", b"", 422, "request.invalid", "request"),
    (f"POST /api/conversations/{ID}/messages", {"message": "hi"}, 404, "conversation.not_found", ID),
    ("GET /api/conversations/%00%ff", b"", 404, "conversation.not_found", "no conversation"),
    ("GET /api/sessions/none/threads", b"", 404, "session.not_found", "none"),
    ("GET /api/conversations?cursor=x", b"", 422, "request.invalid", "cursor"),
    (f"GET /api/approvals?cursor={cursor(['0001-01-01T00:00:00+23:00', ID])}", b"", 422, "request.invalid", "cursor"),
    ("GET /api/nothing", b"", 404, "http.not_found", "/api/nothing"),
]


@pytest.mark.parametrize(("line", "body", "status", "code", "cause"), BAD, ids=[f"{row[3]}-{row[4]}" for row in BAD])
def test_a_bad_request_names_its_cause_and_changes_nothing(api, notes, line, body, status, code, cause):
    method, path = line.split()
    url = notes.path + path[1:] if path.startswith(".") else path

    problem = ok(api.request(method, url, content=body if isinstance(body, bytes) else json.dumps(body)), status)

    assert (problem["code"], cause in problem["error"]) == (code, True), problem
    assert notes.read()["version"] == len(titles(api)) == 1
