import json

import pytest

from tests.support.responses_api import call, document, error_event, reasoning, refusal, stream, text
from tests.system.providers.prompts import FILES, HI, HISTORY, PARAMETERS, TOOLS, WITH_FILES, error, round_of


@pytest.fixture
async def ask(connect):
    return await connect(api="responses")


async def test_a_request_holds_the_whole_prompt_and_stores_nothing(server, ask):
    await ask(*HISTORY, tools=TOOLS, tools_closed=True, max_tokens=50, temperature=0)
    assert server.requests[0].path == "/v1/responses"
    assert server.bodies[0] == {
        "model": "m",
        "stream": True,
        "store": False,
        "input": [{"type": "message", "role": each.role, "content": each.content} for each in HISTORY],
        "tools": [
            {"type": "function", "name": "find", "description": "Finds.", "parameters": PARAMETERS, "strict": False}
        ],
        "tool_choice": "none",
        "max_output_tokens": 50,
        "temperature": 0,
    }


async def test_an_output_schema_is_the_texts_format(server, ask):
    await ask(output_schema=PARAMETERS)
    expected = {"type": "json_schema", "name": "output", "schema": PARAMETERS, "strict": False}
    assert server.bodies[0]["text"] == {"format": expected}


async def test_files_are_sent_inline(server, ask):
    await ask(WITH_FILES, files=FILES)
    assert server.bodies[0]["input"][0]["content"] == [
        {"type": "input_image", "image_url": "data:image/png;base64,cGljdHVyZQ==", "detail": "auto"},
        {"type": "input_file", "filename": "b.pdf", "file_data": "data:application/pdf;base64,JVBERg=="},
        {"type": "input_text", "text": "[The file 'c.txt']\nNotes"},
    ]


async def test_reasoning_and_phases_go_back_in_their_order(server, ask):
    first, second = text("Looking.", phase="commentary"), text("Again.", phase="commentary")
    server.will_send(stream(reasoning("a"), first, call("c1", "find", "{}"), reasoning("b"), reasoning(None), second))
    reply = await ask(tools=TOOLS)
    assert reply.text == "Looking.\n\nAgain."
    await ask(HI, *round_of(reply), tools=TOOLS)
    assert server.bodies[1]["input"][1:] == [
        reasoning("a"),
        {"type": "message", "role": "assistant", "content": "Looking.", "phase": "commentary"},
        {"type": "function_call", "call_id": "c1", "name": "find", "arguments": "{}"},
        reasoning("b"),
        {"type": "message", "role": "assistant", "content": "Again.", "phase": "commentary"},
        {"type": "function_call_output", "call_id": "c1", "output": "found"},
    ]


COMMENTARY = text("Let me think.", phase="commentary")


@pytest.mark.parametrize("is_streamed", [True, False])
@pytest.mark.parametrize(
    ("following", "written"),
    [
        ([reasoning("a"), COMMENTARY, text("42", phase="final_answer")], "42"),
        ([reasoning("a"), call("c1", "find", "{}")], "Let me think."),
        ([], "Let me think."),
    ],
)
async def test_commentary_is_no_part_of_an_answer_that_follows_it(server, ask, following, written, is_streamed):
    if is_streamed:
        server.will_send(stream(COMMENTARY, *following))
    else:
        server.will_send_json(document(COMMENTARY, *following))
    pieces = []
    reply = await ask(tools=TOOLS, on_text=pieces.append)
    assert reply.text == "".join(pieces) == written


@pytest.mark.parametrize(("model", "marked"), [("gpt-5.4-mini", []), ("gpt-5.6", [0, 1]), ("gpt-6-sol", [0, 1])])
async def test_models_that_take_breakpoints_get_them_after_the_instructions_and_the_history(server, ask, model, marked):
    await ask(*HISTORY, model=model)
    assert [at for at, item in enumerate(server.bodies[0]["input"]) if "breakpoint" in json.dumps(item)] == marked


async def test_extra_body_is_translated_and_joins_the_apis_own_fields(server, connect):
    extra = {"reasoning_effort": "high", "reasoning": {"summary": "auto"}, "verbosity": "low", "temperature": None}
    extra |= {"max_completion_tokens": 900, "stream_options": None, "service_tier": "flex"}
    ask = await connect(api="responses", TURNLOG_PROVIDER_LOCAL_EXTRA_BODY=json.dumps(extra))
    await ask(tools=TOOLS, temperature=1, max_tokens=50)
    assert {name: server.bodies[0].get(name) for name in (*extra, "text", "max_output_tokens")} == dict.fromkeys(
        extra
    ) | {
        "reasoning": {"effort": "high", "summary": "auto"},
        "text": {"verbosity": "low"},
        "max_output_tokens": 900,
        "service_tier": "flex",
    }


NAMED = {"type": "function", "function": {"name": "find"}}


@pytest.mark.parametrize(
    ("options", "field", "value"),
    [
        ({"tool_choice": "required"}, "tool_choice", "required"),
        ({"tool_choice": NAMED}, "tool_choice", {"type": "function", "name": "find"}),
        (
            {"tool_choice": {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [NAMED]}}},
            "tool_choice",
            {"type": "allowed_tools", "mode": "auto", "tools": [{"type": "function", "name": "find"}]},
        ),
        ({"response_format": {"type": "json_object"}}, "text", {"format": {"type": "json_object"}}),
        ({"parallel_tool_calls": False}, "parallel_tool_calls", False),
    ],
)
async def test_a_code_agents_options_are_translated(server, ask, options, field, value):
    await ask(tools=TOOLS, options=options)
    assert server.bodies[0][field] == value


def failed(code):
    return stream(text("So far"), status="failed", error={"code": code, "message": "No."})


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (lambda: failed("server_error"), "server_error"),
        (lambda: failed("rate_limit_exceeded"), "rate_limited"),
        (lambda: failed("invalid_prompt"), "content_filter"),
        (lambda: failed("image_too_large"), "bad_request"),
        (
            lambda: stream(text("a"), status="incomplete", incomplete_details={"reason": "content_filter"}),
            "content_filter",
        ),
        (lambda: stream(text("a"), status="incomplete"), "incomplete"),
        (lambda: stream(refusal("No.")), "refused"),
        (lambda: error_event("context_length_exceeded", "Too much."), "context_overflow"),
        (lambda: error_event("insufficient_quota", "Pay."), "quota_exhausted"),
    ],
)
async def test_a_failure_inside_the_stream_has_its_code(server, ask, body, code):
    server.will_send(body())
    assert (await ask()).code == f"model.{code}"


@pytest.mark.parametrize(
    "complaint",
    [
        "Function tools with reasoning_effort are not supported for m. Please use /v1/responses instead.",
        "Unsupported value: 'reasoning_effort' does not support 'none' with this model.",
    ],
)
async def test_a_model_that_needs_this_api_names_the_setting(server, connect, complaint):
    server.will_send_json(error(complaint), 400)
    assert "TURNLOG_PROVIDER_LOCAL_API=responses" in (await (await connect())(tools=TOOLS)).error


@pytest.mark.parametrize(
    ("status", "complaint"),
    [
        (400, "The requested model 'm' is not supported with the Responses API."),
        (401, "You have insufficient permissions for this operation. Missing scopes: api.responses.write."),
    ],
)
async def test_a_model_or_a_key_that_is_only_for_chat_completions_names_the_setting(server, ask, status, complaint):
    server.will_send_json(error(complaint), status)
    assert "TURNLOG_PROVIDER_LOCAL_API=chat" in (await ask()).error
