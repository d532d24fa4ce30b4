"""What holds for Responses and Messages alike. The server checks every request by the SDK's types."""

import asyncio
import json
from itertools import permutations
from unittest.mock import Mock

import pytest
from msgspec.structs import replace

from tests.support import messages_api, responses_api
from tests.system.providers.prompts import HI, PARAMETERS, TOOLS, error, round_of
from tests.unit.model.streams import DONE, STOP, calls, delta, says, sse
from turnlog.bus.queue.consumer import HandBack
from turnlog.domain.messages import Message, ToolCall
from turnlog.domain.outcomes import Reply
from turnlog.domain.usage import Usage
from turnlog_worker.model.last_check import checking_requests

WIRES = {"responses": responses_api, "messages": messages_api}
USAGE = Usage(input=100, cached=60, output=7, cache_written=30)
QUERY = '{"q": "a"}'


@pytest.fixture(params=WIRES)
def api_name(request):
    return request.param


@pytest.fixture
def wire(api_name):
    return WIRES[api_name]


@pytest.fixture
async def ask(connect, api_name):
    return await connect(api=api_name)


def test_the_check_of_requests_finds_mistakes():
    block = {"type": "text", "text": "Hi", "cache_control": {"type": "lasting"}}
    body = {"model": "m", "stream": True, "temperature": 0, "messages": [{"role": "user", "content": [block]}]}
    assert len(messages_api.mistakes_in(body)) == 3
    assert responses_api.mistakes_in({"stream": True, "input": [{"type": "function_call", "name": "f"}]})


async def test_only_the_answer_is_streamed_and_input_includes_the_cache(server, ask, wire):
    server.will_send(wire.stream(wire.reasoning("secret"), wire.text("Hé😀")))
    live = []
    assert await ask(on_text=live.append) == Reply("Hé😀", usage=USAGE, provider="local", model="m")
    assert "".join(live) == "Hé😀"


async def test_a_server_may_ignore_stream(server, ask, wire):
    server.will_send_json(wire.document(wire.text("Hello"), wire.call("c1", "find", '{"q":"a"}')))
    reply = await ask(tools=TOOLS)
    assert (reply.text, reply.tool_calls, reply.usage) == ("Hello", (ToolCall("c1", "find", '{"q":"a"}'),), USAGE)


async def test_parallel_calls_stay_apart(server, ask, wire):
    server.will_send(wire.stream(*(wire.call(f"c{n}", "find", each) for n, each in enumerate([QUERY, QUERY, "{}"]))))
    reply = await ask(tools=TOOLS)
    assert [(call.id, call.arguments) for call in reply.tool_calls] == [("c0", QUERY), ("c1", QUERY), ("c2", "{}")]


async def test_an_answer_at_its_limit_is_cut_off(server, ask, wire):
    server.will_send(wire.stream(wire.text("So far"), **wire.CUT_OFF))
    failure = await ask()
    assert (failure.code, failure.text, failure.usage) == ("model.cut_off", "So far", USAGE)


async def test_a_stream_that_stops_early_runs_no_tool(server, ask, wire):
    events = wire.stream(wire.call("c1", "find", QUERY)).split(b"\n\n")
    server.will_send(b"\n\n".join(events[:-3]))
    failure = await ask(tools=TOOLS)
    assert (failure.code, failure.retryable, failure.begun) == ("model.incomplete", True, True)


async def test_reasoning_alone_is_no_answer(server, ask, wire):
    server.will_send(wire.stream(wire.reasoning("secret")))
    assert (await ask()).code == "model.empty"


@pytest.mark.parametrize("body", [sse(*says("a"), STOP, DONE), b"<html>", sse("{broken")])
async def test_another_format_is_named(server, ask, api_name, body):
    server.will_send(body)
    failure = await ask()
    assert failure.code == "model.bad_response"
    assert f"not in the {api_name.title()} format" in failure.error


async def test_a_rate_limit_is_an_outage_with_its_wait(server, ask):
    server.will_send_json(messages_api.error("rate_limit_error", "Slow down"), 429, {"Retry-After": "7"})
    failure = await ask()
    assert (failure.code, failure.outage, failure.retry_after) == ("model.rate_limited", True, 7)
    assert len(server.requests) == 1


async def test_a_lost_connection_is_an_outage(server, ask):
    async def hang_up(request, response):
        request.transport.abort()

    server.will_send(hang_up)
    failure = await ask()
    assert (failure.code, failure.outage) == ("model.incomplete", True)


async def test_pings_do_not_keep_a_silent_model_alive(server, connect, api_name):
    async def ping(request, response):
        while True:
            await response.write(b'event: ping\ndata: {"type": "ping"}\n\n')
            await asyncio.sleep(0.01)

    server.will_send(b":\n\n", ping)
    assert (await (await connect(api=api_name, TURNLOG_MODEL_IDLE_TIMEOUT="0.1"))()).code == "model.idle_timeout"


async def test_calls_share_a_connection(server, ask):
    assert [(await ask()).text for _ in range(3)] == ["ok"] * 3
    assert len(server.peers) == 1


async def test_only_the_providers_own_key_is_sent(server, connect, api_name, monkeypatch):
    for variable in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(variable, "ambient-secret")
    for variable in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(variable, "X-Gateway: ambient-secret")
    await (await connect(api=api_name))()
    await (await connect(api=api_name, TURNLOG_PROVIDER_LOCAL_API_KEY="own-secret"))()
    sent = [
        {value for value in each.headers.values() if "secret" in value or "unused" in value} for each in server.requests
    ]
    assert sent == [set(), {"Bearer own-secret"}]


async def test_no_cookie_passes_from_one_call_to_the_next(server, ask):
    server.will_send(b"busy", status=503, headers={"Set-Cookie": "session=first; Path=/"})
    await ask()
    await ask()
    assert [request.headers.get("Cookie") for request in server.requests] == [None, None]


async def test_a_request_that_is_refused_once_connected_is_not_sent(server, ask):
    with pytest.raises(HandBack), checking_requests(Mock(side_effect=HandBack)):
        await ask(Message("user", "Unwanted"))
    assert (await ask()).text == "ok"
    assert ["Unwanted" in str(body) for body in server.bodies] == [False]


async def test_a_redirect_is_not_followed(server, serve, ask, api_name):
    elsewhere = await serve()
    server.will_send(b"moved", status=307, headers={"Location": f"{elsewhere.url}/{api_name}"})
    assert ((await ask()).code, elsewhere.requests) == ("model.redirected", [])


@pytest.mark.parametrize(("first", "second"), [*permutations(["chat", *WIRES], 2)])
@pytest.mark.parametrize("name", ["local", "other"])
async def test_a_step_goes_on_in_another_api_without_its_reasoning(server, connect, first, second, name):
    if wire := WIRES.get(first):
        server.will_send(wire.stream(wire.reasoning("secret"), wire.call("call_1", "find", QUERY)))
    else:
        server.will_stream(delta(reasoning_content="secret"), calls("find", QUERY, id="find:0", extra="secret"), STOP)
    reply = await (await connect(api=first))(tools=TOOLS)
    assert (await (await connect(name, second))(HI, *round_of(reply), tools=TOOLS)).text == "ok"
    sent = json.dumps(server.bodies[1])
    assert "found" in sent
    assert not any(word in sent for word in ("secret", "find:0"))


@pytest.mark.parametrize(
    "complaint",
    [
        "messages.1.content.0: Invalid `signature` in `thinking` block. It is bound to a different conversation.",
        "The encrypted content for item rs_1 could not be verified.",
    ],
)
async def test_reasoning_that_the_provider_no_longer_takes_is_left_out(server, ask, wire, complaint):
    server.will_send(wire.stream(wire.reasoning("secret"), wire.call("c1", "find", QUERY)))
    prompt = HI, *round_of(await ask(tools=TOOLS))
    server.will_send_json(error(complaint), 400)
    assert (await ask(*prompt, tools=TOOLS)).text == "ok"
    await ask(*prompt, tools=TOOLS)
    assert ["secret" in json.dumps(body) for body in server.bodies[1:]] == [True, False, True]


async def test_a_reply_that_was_changed_still_goes_back_whole(server, ask, wire):
    pieces = wire.reasoning("secret"), wire.text("Old"), wire.call("c1", "find", QUERY), wire.call("c2", "find", QUERY)
    server.will_send(wire.stream(*pieces))
    reply = await ask(tools=TOOLS)
    await ask(HI, *round_of(replace(reply, text="A longer text", tool_calls=reply.tool_calls[1:])), tools=TOOLS)
    sent = json.dumps(server.bodies[1])
    assert [sent.count(word) for word in ("secret", "A longer text", '"c1"', '"c2"')] == [1, 1, 0, 2]


async def test_an_earlier_broken_call_goes_back_in_a_valid_form(server, ask):
    written = Message("assistant", " ", (ToolCall("1", "find<|x|>", '{"q": '),), provider="local")
    await ask(HI, written, Message("tool", "", tool_call_id="1"), tools=TOOLS)
    sent = json.dumps(server.bodies[0])
    assert '"find__x__"' in sent
    assert not any(blank in sent for blank in ('" "', '"text": ""'))


@pytest.mark.parametrize("options", [{"seed": 7}, {"frequency_penalty": 1}, {"logit_bias": {"1": 5}}, {"store": True}])
async def test_an_option_that_the_api_lacks_is_refused_by_name(server, ask, options):
    failure = await ask(options=options)
    assert (failure.code, failure.retryable, server.requests) == ("model.bad_request", False, [])
    assert f"`{next(iter(options))}`" in failure.error
    assert "TURNLOG_PROVIDER_LOCAL_API=chat" in failure.error


async def test_an_option_that_asks_for_nothing_changes_nothing(server, ask):
    await ask()
    await ask(options={"seed": None, "frequency_penalty": 0.0, "stop": [], "store": None, "tool_choice": None})
    assert server.bodies[0] == server.bodies[1]


async def test_a_malformed_option_fails_its_call(ask):
    failure = await ask(options={"response_format": {"type": "json_schema", "json_schema": 5}})
    assert (failure.code, failure.retryable) == ("model.bad_request", False)


async def test_a_refused_schema_is_left_out_of_the_retry(server, ask):
    server.will_send_json(error("Invalid schema in output_config.format, or text.format"), 400)
    assert (await ask(output_schema=PARAMETERS)).code == "model.unsupported_field"
    await ask(output_schema=PARAMETERS)
    assert ["json_schema" in json.dumps(body) for body in server.bodies] == [True, False]


async def test_a_prompt_with_tool_calls_may_spell_out_a_nul(server, ask, wire):
    server.will_send(wire.stream(wire.call("c1", "find", '{"q": "nul"}')))
    asked = Message("user", r"What is \u0000?")
    reply = await ask(asked, *round_of(await ask(asked, tools=TOOLS)), tools=TOOLS)
    assert reply.text == "ok"
    assert json.dumps(asked.content) in json.dumps(server.bodies[1])
