import json

import pytest

from tests.unit.model.streams import STOP, calls, delta
from turnlog.domain.jobs import ToolSpec
from turnlog.domain.messages import Message, ToolCall

TOOLS = [ToolSpec("find", "Finds.", {"type": "object"}, "tools:find")]
SCHEMA = {"type": "object", "properties": {}}


@pytest.mark.parametrize(
    ("name", "settings", "field"),
    [
        ("groq", {}, "max_completion_tokens"),
        ("ollama", {}, "max_tokens"),
        ("local", {}, "max_tokens"),
        ("local", {"TURNLOG_PROVIDER_LOCAL_MAX_TOKENS_FIELD": "max_completion_tokens"}, "max_completion_tokens"),
    ],
)
async def test_each_provider_gets_its_own_token_limit_field(server, connect, name, settings, field):
    await (await connect(name, **settings))(max_tokens=50, temperature=0)
    assert server.bodies[0] == {
        "model": "m",
        "messages": [{"role": "user", "content": "Hi"}],
        "stream": True,
        "stream_options": {"include_usage": True},
        "temperature": 0,
        field: 50,
    }


@pytest.mark.parametrize(
    ("complaint", "options", "changes"),
    [
        (
            "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
            {"max_tokens": 9},
            {"max_tokens": None, "max_completion_tokens": 9},
        ),
        ({"detail": [{"type": "extra_forbidden", "loc": ["body", "stream_options"]}]}, {}, {"stream_options": None}),
        (
            "This model does not support response format `json_schema`",
            {"output_schema": SCHEMA},
            {"response_format": None},
        ),
        ("Use /v1/responses or set reasoning_effort to 'none'.", {"tools": TOOLS}, {"reasoning_effort": "none"}),
    ],
)
async def test_the_retry_avoids_a_field_that_the_model_refused(server, connect, complaint, options, changes):
    ask = await connect("ollama")
    server.will_send_json({"error": {"message": complaint}}, 400)
    failure = await ask(**options)
    assert (failure.code, failure.retryable) == ("model.unsupported_field", True)
    await ask(**options)
    await ask(**options, model="another")
    first, second, other = server.bodies
    assert {key: second.get(key) for key in first | second if first.get(key) != second.get(key)} == changes
    assert other == first | {"model": "another"}


async def test_the_agents_model_wins_over_the_routers_and_the_default(server, connect):
    ask = await connect(TURNLOG_MODEL="big", TURNLOG_ROUTER_MODEL="small")
    replies = [await ask(), await ask(router=True), await ask(router=True, model="own")]
    assert [reply.model for reply in replies] == [body["model"] for body in server.bodies] == ["big", "small", "own"]


async def test_a_schema_is_sent_only_where_it_is_taken(server, connect):
    await (await connect("gemini"))(output_schema=SCHEMA)
    await (await connect("gemini"))(output_schema=SCHEMA, tools=TOOLS)
    await (await connect("anthropic"))(output_schema=SCHEMA)
    assert ["response_format" in body for body in server.bodies] == [True, False, False]
    assert server.bodies[0]["response_format"]["json_schema"]["schema"] == SCHEMA


async def test_closed_tools_are_listed_but_not_callable(server, ask):
    await ask(tools=TOOLS)
    await ask(tools=TOOLS, tools_closed=True)
    await ask(tools_closed=True)
    assert [body.get("tool_choice") for body in server.bodies] == [None, "none", None]
    assert server.bodies[1]["tools"][0]["function"]["name"] == "find"


async def test_user_messages_are_merged_for_chat_templates(server, connect):
    prompt = Message("system", "s"), Message("user", "a"), Message("user", "b")
    await (await connect())(*prompt)
    await (await connect("anthropic"))(*prompt)
    assert [[m["content"] for m in body["messages"]] for body in server.bodies] == [["s", "a\n\nb"], ["s", "a", "b"]]


@pytest.mark.parametrize("arguments", ['{"a": ', "", "[1]", '{"a": NaN}'])
async def test_an_earlier_broken_call_goes_back_in_a_valid_form(server, ask, arguments):
    call = ToolCall("1", "find<|channel|>", arguments)
    await ask(Message("assistant", "", (call,), provider="local"), Message("tool", "Invalid.", tool_call_id="1"))
    assert server.bodies[0]["messages"][0]["tool_calls"][0]["function"] == {
        "name": "find__channel__",
        "arguments": "{}",
    }


async def test_opaque_fields_go_back_to_their_provider_alone(server, connect):
    ask = await connect("gemini", TURNLOG_PROVIDER_OTHER_BASE_URL=server.url, TURNLOG_PROVIDER_OTHER_MODEL="m")
    signature = {"google": {"thought_signature": "opaque-1"}}
    block = {"type": "reasoning.text", "index": 0}
    sealed = {"type": "reasoning.encrypted", "index": 0, "data": "opaque-2"}
    server.will_stream(
        delta(reasoning_content="opa", reasoning="opa", reasoning_details=[block | {"text": "opa", "signature": ""}]),
        delta(reasoning_content="que-3", reasoning="que-3", reasoning_details=[block | {"text": "que-3"}]),
        delta(reasoning_details=[block | {"signature": "opaque-4"}, sealed]),
        calls("find", "{}", id="functions.find:0", extra_content=signature),
        STOP,
    )
    reply = await ask()
    prompt = (
        Message("assistant", reply.text, reply.tool_calls, opaque=reply.opaque, provider=reply.provider),
        Message("tool", "found", tool_call_id="functions.find:0"),
    )
    await ask(*prompt)
    await ask(*prompt, provider="other")

    own = server.bodies[1]["messages"][0]
    assert own["reasoning_content"] == "opaque-3"
    assert own["reasoning_details"] == [block | {"text": "opaque-3", "signature": "opaque-4"}, sealed]
    assert (own["tool_calls"][0]["id"], own["tool_calls"][0]["extra_content"]) == ("functions.find:0", signature)
    call, result = server.bodies[2]["messages"]
    assert "opaque" not in json.dumps(call)
    assert call["tool_calls"][0]["id"] == result["tool_call_id"]
    assert result["tool_call_id"].isalnum()


async def test_a_query_headers_and_extra_fields_reach_the_server(server, connect):
    ask = await connect(
        TURNLOG_PROVIDER_LOCAL_BASE_URL=f"{server.url}/?api-version=1",
        TURNLOG_PROVIDER_LOCAL_HEADERS='{"api-key": "k"}',
        TURNLOG_PROVIDER_LOCAL_EXTRA_BODY='{"top_k": 5, "temperature": null}',
    )
    await ask(temperature=1)
    assert (server.requests[0].path_qs, server.requests[0].headers["api-key"]) == (
        "/v1/chat/completions?api-version=1",
        "k",
    )
    assert (server.bodies[0]["top_k"], "temperature" in server.bodies[0]) == (5, False)


@pytest.mark.parametrize("prompt", ["Hi", "Hi, what is my credit balance?", "Hi, <html> " * 10_000], ids=len)
@pytest.mark.parametrize("form", [lambda said: {"message": str(said)}, lambda said: {"detail": said}])
async def test_an_echo_of_the_request_is_not_taken_for_the_complaint(server, ask, form, prompt):
    echo = {"messages": [{"role": "user", "content": prompt}], "stream_options": {"include_usage": True}}
    server.will_send_json(form([{"type": "value_error", "loc": ["body"], "msg": "No tools.", "input": echo}]), 400)

    failure = await ask()
    await ask()

    assert failure.code == "model.bad_request"
    assert "No tools." in failure.error and "Hi" not in failure.error
    assert server.bodies[1]["stream_options"] == {"include_usage": True}


async def test_a_complaint_that_follows_an_echo_counts(server, ask):
    first = {"type": "string_type", "loc": ["body", "messages"], "input": [{"type": "text"}, {"type": "text"}]}
    second = {"type": "extra_forbidden", "loc": ["body", "stream_options"], "input": {}}
    server.will_send_json({"detail": [first, second]}, 422)
    assert (await ask()).code == "model.unsupported_field"
