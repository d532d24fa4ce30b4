"""Workflows as tools, through the protocol's own client."""

from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.api import ok
from tests.support.model import Status, Tools


@pytest.fixture(params=["auto", "legacy"])
def connect(request, stack, model):
    """With the newest protocol, and with one that starts with a handshake."""

    @asynccontextmanager
    async def connected(**headers):
        async with (
            httpx2.AsyncClient(headers={"X-Api-Key": stack.key, **headers}, timeout=30) as http,
            Client(streamable_http_client(f"{stack.gateway.url}/mcp", http_client=http), mode=request.param) as client,
        ):
            yield client

    return connected


async def test_it_lists_workflows_and_holds_a_conversation(connect, model, api):
    model.on("clerk", Tools(("look_up", {"order": "A1"})), "It has\u2028shipped.", "Tomorrow.")
    news = []

    async def note(progress, total, message):
        news.append(message)

    async with connect() as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        first = await client.call_tool("shop", {"message": "Where is A1?"}, progress_callback=note)
        conversation_id = first.structured_content["conversationId"]
        second = await client.call_tool("shop", {"message": "When?", "conversationId": conversation_id})

    assert tools["trip"].description == "Plans [bold]trips."
    assert [first.content[0].text, second.content[0].text] == ["It has\u2028shipped.", "Tomorrow."]
    assert conversation_id in first.content[1].text and "clerk has started" in news
    assert len(ok(api.get(f"/api/conversations/{conversation_id}"))["history"]) == 4


async def test_a_turn_that_waits_returns_at_once_and_can_be_asked_about_later(connect, model, api):
    model.on("lead", Tools(("ask_user", {"question": "Which?"})), Tools(("clerk", {"task": "A1"})), "Refunded.")
    model.on("clerk", Tools(("refund", {"order": "A1"})), "Done.")
    async with connect() as client:
        asked = (await client.call_tool("team", {"message": "Refund"})).structured_content
        same = {"conversationId": asked["conversationId"]}
        waiting = (await client.call_tool("team", {"message": "A1", **same})).structured_content
        path = f"/api/conversations/{asked['conversationId']}/turns/{asked['turnId']}"
        [approval] = ok(api.get(path))["approvals"]
        api.post(f"{path}/decision", json={"approvalId": approval["approvalId"], "approve": True}).raise_for_status()
        done = (await client.call_tool("team", same)).structured_content

    assert (asked["text"], waiting["status"], done["text"]) == ("Which?", "waiting", "Refunded.")


async def test_what_goes_wrong_is_a_result_that_the_model_can_read(connect, model, api):
    model.on("clerk", Status(401))
    others = api.conversation("shop").id
    async with connect(**{"X-Turnlog-User": "ann"}) as client:
        results = [
            await client.call_tool(name, arguments)
            for name, arguments in [
                ("nothing", {"message": "hi"}),
                ("shop", {}),
                ("shop", {"message": " "}),
                ("shop", {"message": "hi", "route": "x"}),
                ("shop", {"conversationId": others}),
                ("shop", {"message": "hi"}),
            ]
        ]

    assert all(result.is_error for result in results)
    codes = [result.structured_content["code"].partition(".")[0] for result in results]
    assert codes == ["workflow", "request", "message", "request", "conversation", "model"]


async def test_a_message_that_is_queued_behind_an_approval_returns_at_once(connect, model):
    model.on("clerk", Tools(("refund", {"order": "A1"})))
    async with connect() as client:
        waiting = (await client.call_tool("pair", {"message": "Refund"})).structured_content
        more = {"message": "And A2", "conversationId": waiting["conversationId"]}
        queued = await client.call_tool("pair", more, read_timeout_seconds=10)

    assert (queued.is_error, queued.structured_content["status"]) == (False, "queued")


@pytest.mark.parametrize(("body", "code"), [("{", -32700), ("", -32700), ("[" * 99 + "]" * 99, -32600)])
def test_a_body_that_cannot_be_read_gets_a_json_rpc_error(api, body, code):
    answer = ok(api.post("/mcp", content=body, headers={"Accept": "application/json, text/event-stream"}), 400)
    assert (answer["jsonrpc"], answer["id"], answer["error"]["code"]) == ("2.0", None, code)
