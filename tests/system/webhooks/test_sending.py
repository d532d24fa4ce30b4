"""Receivers that misbehave, and orchestrators that die."""

import json
import re
import time

import httpx2
import pytest

from tests.support.receivers import hang, status
from tests.support.waiting import eventually
from tests.system.operators.shop import run
from tests.system.webhooks.outbox import backlog, settled, stored
from turnlog_cli.dev.servers import free_port
from turnlog_orchestrator.webhooks.sender import AT_ONCE


def endless(connection):
    connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
    while True:
        connection.sendall(b"x" * 65536)


def trickling(connection):
    connection.sendall(b"HTTP/1.1 200 OK\r\nX-Slow: ")
    while True:
        connection.sendall(b"x")
        time.sleep(0.1)


def test_a_failure_is_tried_again_with_the_same_id_for_a_day_and_then_on_request(stack, api, receivers):
    receiver = receivers()
    receiver.answers += [status(503, "Retry-After: 600\r\n"), status(500)]
    api.conversation("plain").say()
    [(state, result, wait)] = eventually(
        lambda: stored(stack, "status, last_result, next_at - now()", "last_result IS NOT NULL")
    )
    assert (state, result) == ("pending", "503 Service Unavailable") and 590 < wait.total_seconds() <= 720

    stack.sql("UPDATE webhook_deliveries SET queued_at = now() - interval '1 day', next_at = now()")
    settled(stack)
    [failed] = run(stack, "webhooks", "deliveries", "--status", "failed", "--json")
    assert (failed["attempts"], failed["lastResult"]) == (2, "500 Internal Server Error")

    assert run(stack, "webhooks", "deliveries", receiver.id, "--retry") == "Queued 1 delivery again.\n"
    assert receiver.events(3) == [failed["body"]] * 3
    assert {request.id for request in receiver.requests} == {failed["id"]}
    settled(stack)
    assert stored(stack, "status") == [("delivered",)]


def test_a_receiver_that_is_gone_is_not_asked_again(stack, api, receivers):
    receivers().default = status(410)
    api.conversation("plain").say()
    tried = eventually(lambda: stored(stack, "status, last_result, attempts", "last_result IS NOT NULL"))
    assert tried == [("failed", "410 Gone", 1)]


def test_no_answer_is_followed_or_waited_for_and_no_credential_or_answer_is_kept(stack, api, receivers):
    elsewhere, url = receivers(None), "http://ann:xyzzy@{}/xyzzy?key=%2Fxyzzy"
    answers = {
        "307 Temporary Redirect": status(307, f"Location: {elsewhere.url}\r\n"),
        "404 Not Found": status("404 \x1b[2Jxyzzy", body="\x1b[2J Cannot POST /xyzzy"),
        "200 OK": endless,
        "no answer in time": trickling,
        "answer is not valid HTTP": lambda connection: connection.sendall(b"\x1b[2J xyzzy\r\n\r\n"),
        "connection closed": lambda _: None,
    }
    hooks = {result: receivers(url=url) for result in answers}
    for result, answer in answers.items():
        hooks[result].default = answer
    hooks["cannot connect"] = receivers(url=url, listening=False)

    api.conversation("plain").say()

    eventually(lambda: not stored(stack, where="last_result IS NULL"))
    assert dict(stored(stack, "last_result, webhook_id")) == {result: hook.id for result, hook in hooks.items()}
    assert elsewhere.requests == []
    [request] = hooks["200 OK"].requests
    assert (request.path, request.headers["authorization"]) == ("/xyzzy?key=%2Fxyzzy", "Basic YW5uOnh5enp5")
    shown = [run(stack, "webhooks", "list"), run(stack, "webhooks", "deliveries"), stack.logs()]
    shown += [json.dumps(run(stack, "webhooks", command, "--json")) for command in ("list", "deliveries")]
    for text in shown:
        assert hooks["cannot connect"].id in text and not re.search("xyzzy|whsec_|\x1b", text)


def test_dead_and_slow_receivers_with_backlogs_hold_up_no_turn_and_no_other_receiver(stack, api, receivers):
    dead, slow, healthy = receivers(listening=False), receivers(), receivers()
    slow.default = hang
    began = time.monotonic()
    for receiver in (dead, slow):
        backlog(stack, receiver, 5000)
    eventually(lambda: slow.requests)

    turns = {api.conversation("plain").say()["turnId"] for _ in range(5)}

    assert {event["data"]["turnId"] for event in healthy.events(5)} == turns
    [(tries,)] = stack.sql(f"SELECT sum(attempts) FROM webhook_deliveries WHERE webhook_id = '{dead.id}'")
    most = 2 * AT_ONCE * (1 + time.monotonic() - began)
    assert 0 < tries <= most and len(slow.requests) <= most


def test_orchestrators_share_a_backlog_and_repeat_only_what_a_killed_one_held(stack, api, receivers):
    receiver = receivers()
    receiver.answers.append(hang)
    api.conversation("plain").say()
    [held] = eventually(lambda: list(receiver.requests))
    stack.orchestrator.kill()
    stack.orchestrator.launch()
    second = stack.add("orchestrator")
    stack.orchestrator.ready()
    try:
        backlog(stack, receiver, 600)
        assert len(receiver.events(602)) == 602
        settled(stack)
    finally:
        assert second.stop() == 0

    assert sorted(request.id for request in receiver.requests) == sorted([held.id, *(id_ for (id_,) in stored(stack))])


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_requests_go_through_the_proxy_and_are_counted(stack, receivers, request, scheme):
    proxy, behind, direct = receivers(None), receivers(listening=False), receivers(listening=False)
    stack.orchestrator.stop()
    request.addfinalizer(stack.orchestrator.start)
    for receiver in (behind, direct):
        backlog(stack, receiver, 1)
    port, proxies = free_port(), {"HTTP_PROXY": scheme + proxy.host, "NO_PROXY": direct.host}
    request.addfinalizer(stack.add("orchestrator", TURNLOG_METRICS_PORT=str(port), **proxies).stop)

    eventually(lambda: not stored(stack, where="last_result IS NULL"))

    assert [sent.path for sent in proxy.requests] == [behind.url]
    metrics = httpx2.get(f"http://127.0.0.1:{port}/metrics", trust_env=False).text
    assert 'turnlog_webhook_attempts_total{outcome="delivered"} 1.0' in metrics
    assert 'turnlog_webhook_attempts_total{outcome="retried"}' in metrics and "turnlog_webhook_pending 1.0" in metrics
