"""Bodies and floods beyond the limits."""

import json
import re
import resource

import psutil
import pytest

from tests.support.api import ok
from tests.support.waiting import eventually
from tests.system.security.walk import operations
from turnlog.domain.codec import MAX_DEPTH
from turnlog_gateway.conversations.admission import BULK_FROM
from turnlog_gateway.http.bodies import MAX_BODY_BYTES


def nested(depth):
    """A body for a message, with this many levels in all."""
    return '{"message": "hello", "inputs": ' + '{"a": ' * (depth - 1) + "1" + "}" * depth


def lists_in_bodies(document):
    for _, path, spec in operations(document):
        for name in re.findall(r"schemas/(\w+)", str(spec.get("requestBody"))):
            fields = document["components"]["schemas"][name]["properties"]
            yield from ((path, field) for field, schema in fields.items() if "'array'" in str(schema))


def test_what_is_just_within_the_limits_completes_a_turn(api):
    conversation = api.conversation("chat")
    fullest = json.dumps({"message": "\U0001f600" * 100_000}, ensure_ascii=False).encode().ljust(MAX_BODY_BYTES)
    for body in (nested(MAX_DEPTH), fullest):
        assert ok(api.post(f"{conversation.path}/messages", content=body))["success"]


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can cap another process")
def test_huge_and_deep_bodies_are_refused_under_a_memory_cap(stack, model):
    gateway = stack.add("gateway")
    conversation = stack.client(gateway).conversation("chat")
    cap = psutil.Process(gateway.process.pid).memory_info().data + 64 * 2**20
    resource.prlimit(gateway.process.pid, resource.RLIMIT_DATA, (cap, cap))
    bodies = [
        (b" " * (MAX_BODY_BYTES + 1), 413, "request.too_large"),
        ((b" " * 2**20 for _ in range(256)), 413, "request.too_large"),
        (nested(MAX_DEPTH + 1), 422, "request.too_deep"),
        (nested(100_000), 422, "request.too_deep"),
        (b"[" * MAX_BODY_BYTES, 422, "request.too_deep"),
        (b"[" + b"[]," * 340_000 + b"[]]", 422, "request.invalid"),
        (json.dumps({f"{number:x}": 0 for number in range(80_000)}), 422, "request.invalid"),
        (b'{"expectedVersion": ' + b"9" * 1_000_000 + b"}", 422, "request.malformed"),
    ]

    for body, status, code in bodies:
        answer = conversation.api.post(f"{conversation.path}/messages", content=body)
        assert (ok(answer, status)["code"], len(answer.content) < 1000) == (code, True)

    for path, field in lists_in_bodies(ok(stack.api.get("/openapi.json"))):
        all_wrong = f'{{"{field}": [{"0," * 500_000}0]}}'
        assert conversation.api.post(path, content=all_wrong).status_code in (400, 422), (path, field)

    assert conversation.read()["version"] == 1
    assert conversation.say()["success"]
    gateway.kill()


def test_turns_beyond_the_limits_get_429_until_others_end(stack, model):
    gateway = stack.add("gateway", TURNLOG_MAX_TURNS_PER_OWNER="2", TURNLOG_MAX_BACKLOG="3")
    busy, other = (stack.client(gateway, stack.new_key(owner)) for owner in ("busy", "second"))
    assert stack.client(key=busy.headers["X-Api-Key"]).conversation("careful").say()["status"] == "waiting"
    held = [model.hold("helper") for _ in range(3)]
    first, second, third = (busy.conversation("chat") for _ in range(3))
    repeatable = {"Idempotency-Key": "1", "Prefer": "respond-async"}
    turn_id = ok(first.post(headers=repeatable), 202)["turnId"]
    assert [first.post().status_code for _ in range(3)] == [409] * 3
    second.start()

    refused = third.post()
    other.conversation("chat").start()
    overall = other.post("/api/runs/stream", json={"workflow": "chat", "message": "hello"})

    assert [ok(answer, 429)["code"] for answer in (refused, overall)] == ["limit.running_turns", "limit.backlog"]
    assert int(refused.headers["Retry-After"]) > 0
    assert third.read()["version"] == 1
    assert stack.sql("SELECT count(*) FROM conversations WHERE owner = 'second'") == [(1,)]
    assert ok(first.post(headers=repeatable), 202)["turnId"] == turn_id
    for call in held:
        call.wait().release()
    eventually(lambda: third.post().status_code == 200)
    gateway.kill()


def test_one_owners_flood_does_not_starve_another(stack, model, tmp_path):
    (tmp_path / "narrow.yaml").write_text("{agents: {clerk: {instructions: clerk}}, steps: [clerk]}")
    gateway = stack.add("gateway", TURNLOG_WORKFLOWS=str(tmp_path))
    worker = stack.add("worker", "--agents", "narrow.*", "--concurrency", "1", TURNLOG_WORKFLOWS=str(tmp_path))
    flooder, quiet = (stack.client(gateway, stack.new_key(owner)) for owner in ("flooder", "quiet"))
    held = model.hold("clerk")
    for _ in range(60):
        flooder.conversation("narrow").start("flood")
    conversation = quiet.conversation("narrow")
    turn_id = conversation.start("quiet")
    eventually(lambda: conversation.turn(turn_id)["steps"])

    held.wait().release()

    eventually(lambda: len(model.calls) == 61)
    # The flood's first turns share the lane of the quiet owner's, and the two lanes take turns.
    assert [call.text for call in model.calls].index("quiet") <= 2 * BULK_FROM + 2
    worker.stop()
    gateway.kill()
