"""No route shows or changes one user's data for anyone else. The routes come from the OpenAPI document."""

import pytest
from fastapi.routing import iter_route_contexts

from tests.support.api import Api, ok
from tests.system.security.walk import SECRET, operations, private_data, requests_for
from turnlog_gateway.app import create_app
from turnlog_gateway.http import request_guard
from turnlog_gateway.settings import GatewaySettings

# Written out again, so that opening a route to everyone takes a change here too.
PUBLIC = {"/", "/favicon.ico", "/docs", "/openapi.json", "/asyncapi", "/asyncapi.json", "/metrics"}
PUBLIC |= {"/health/live", "/health/ready", "/inbox", "/usage"}
PUBLIC_PREFIXES = ("/static/", "/c/")


@pytest.fixture(scope="module")
def document(stack):
    return ok(stack.api.get("/openapi.json"))


@pytest.fixture
def alice(stack, model):
    model.on("helper", SECRET)
    return stack.client(user="alice")


@pytest.fixture(params=["no key", "an unknown key", "another owner", "another owner's alice", "another end user"])
def stranger(request, stack):
    key, user, status = {
        "no key": (None, "alice", 401),
        "an unknown key": (stack.key[:-1] + "x", "alice", 401),
        "another owner": (stack.new_key("rival"), None, 404),
        "another owner's alice": (stack.new_key("rival"), "alice", 404),
        "another end user": (stack.key, "bob", 404),
    }[request.param]
    with Api(stack.gateway.url, key, user) as api:
        yield api, status


def test_a_stranger_gets_no_data_from_any_route(document, alice, stranger, model):
    api, refusal = stranger
    conversation, ids = private_data(alice)
    log = conversation.log()
    model.reset()

    for aimed in requests_for(document, ids):
        status, text = aimed.send(api)
        if not request_guard.is_public(aimed.url) and (refusal == 401 or aimed.names_data):
            # An earlier request of the walk may have given the stranger a session of the same name.
            own_session = refusal == 404 and aimed.url.endswith("/threads") and status == 200
            # To anyone else, a chat's id names a chat of their own that has not begun.
            own_chat = refusal == 404 and aimed.url.startswith("/ai-sdk/") and status == 204
            assert status == refusal or own_session or own_chat, (aimed, text)
        assert status < 500, (aimed, text)
        unsent = [value for value in ids.values() if value not in repr(aimed)]
        assert [private for private in (SECRET, *unsent) if private in text] == [], (aimed, text)

    assert conversation.log() == log
    assert not [call for call in model.calls if SECRET in str(call.body)]


def test_the_same_requests_reach_the_data_for_its_user(document, alice):
    aimed_all = [*requests_for(document, private_data(alice)[1])]
    statuses = {}
    for aimed in sorted(aimed_all, key=lambda aimed: (aimed.method == "DELETE", aimed.method != "GET")):
        statuses.setdefault(aimed.operation, set()).add(aimed.send(alice)[0])

    assert len(statuses) == len(operations(document)) >= 20
    refused = {operation: seen for operation, seen in statuses.items() if seen <= {401, 404, 422}}
    del refused["POST /v1/responses"]  # It refuses everyone.
    assert [operation for operation in refused if not request_guard.is_public(operation.split()[1])] == []


def test_the_document_has_every_route_that_is_not_public(document):
    documented = {(method, path) for method, path, _ in operations(document)}
    served = {
        (method, route.path_format)
        for route in iter_route_contexts(create_app(None, None, GatewaySettings()).routes)
        for method in route.methods or ["any"]
        if method != "HEAD"
    }

    assert (request_guard.PUBLIC_PATHS, request_guard.PUBLIC_PREFIXES) == (PUBLIC, PUBLIC_PREFIXES)
    assert documented <= served
    assert {(method, path) for method, path in served - documented if not request_guard.is_public(path)} == set()


def test_the_document_tells_of_keys_headers_and_errors(document):
    def headers(method, path):
        return {item["name"] for item in document["paths"][path][method]["parameters"] if item["in"] == "header"} - {
            "X-Turnlog-View"
        }

    assert headers("post", "/api/conversations/{id}/messages") == {"X-Turnlog-User", "Idempotency-Key", "Prefer"}
    assert headers("get", "/api/conversations/{id}/turns/{turnId}/stream") == {"X-Turnlog-User", "Last-Event-ID"}
    assert headers("get", "/api/sessions/{sessionId}/threads/{threadId}") == {"X-Turnlog-User"}
    for _, path, spec in operations(document):
        assert bool(spec.get("security")) != request_guard.is_public(path)
        errors = [answer for status, answer in spec["responses"].items() if status >= "400"]
        assert all(answer["content"].keys() == {"application/json"} for answer in errors), path
