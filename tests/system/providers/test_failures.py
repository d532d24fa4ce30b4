import json
import time
from email.utils import formatdate

import pytest

from tests.unit.model.streams import DONE, STOP, calls, delta, says, sse, usage
from turnlog.domain.model_errors import CONTEXT_OVERFLOW
from turnlog.domain.usage import Usage


def error(message, **fields):
    return {"error": {"message": message, **fields}}


def gemini_quota(quota):
    details = [{"violations": [{"quotaId": f"GenerateRequests{quota}PerProject"}]}, {"retryDelay": "26s"}]
    return [error("You exceeded your current quota", code=429, status="RESOURCE_EXHAUSTED", details=details)]


ENDINGS = {
    "no finish": (b"", "incomplete", True),
    "done without a finish": (sse(DONE), "incomplete", True),
    "tool call without a finish": (sse(calls("f", "{}")), "incomplete", True),
    "length": (sse(delta("length"), STOP), "cut_off", False),
    "length in a tool call": (sse(calls("f", '{"a'), delta("length")), "cut_off", False),
    "filter": (sse(delta("content_filter")), "content_filter", False),
    "filter after the stop": (sse(STOP, {"choices": [{"finish_reason": "content_filter"}]}), "content_filter", False),
    "refusal": (sse(delta(refusal="No."), STOP), "refused", False),
    "abort": (sse(delta("abort")), "server_error", True),
    "damaged chunk": (sse('{"choices": [', STOP), "bad_response", True),
    "openrouter": (sse(delta("error") | error("Slow down", code=429)), "rate_limited", True),
    "in the choice": (sse({"choices": [error("No", code=401)]}), "unauthorized", False),
    "sglang": (
        sse({"object": "error", "message": "Bad", "type": "BadRequestError", "code": 400}),
        "bad_request",
        False,
    ),
    "llama.cpp": (
        b'error: {"code":400,"message":"the request exceeds the available context size"}\n\n',
        "context_overflow",
        False,
    ),
    "groq": (b"event: error\n" + sse(error("Failed", code="tool_use_failed", status_code=400)), "server_error", True),
    "x_groq": (sse({"choices": [], "x_groq": {"error": "over_capacity"}}), "server_error", True),
    "anthropic": (sse(error("Overloaded", type="overloaded_error")), "server_error", True),
    "typed only": (sse(error("Bad", type="invalid_request_error")), "bad_request", False),
    "string": (sse({"error": "out of memory"}, STOP), "server_error", True),
    "plain error event": (b"event: error\ndata: it broke\n\n", "server_error", True),
}


@pytest.mark.parametrize(("ending", "code", "retryable"), ENDINGS.values(), ids=ENDINGS)
async def test_a_stream_that_ends_badly_fails_with_what_came_so_far(server, ask, ending, code, retryable):
    server.will_send(sse(*says("So far"), usage(5, 2)) + ending)
    failure = await ask()
    assert (failure.code, failure.retryable) == (f"model.{code}", retryable)
    assert (failure.text, failure.usage) == ("So far", Usage(5, None, 2))
    assert (await ask()).text == "ok"


@pytest.mark.parametrize(
    ("events", "code"),
    [
        ([STOP], "empty"),
        ([*says(" \n"), STOP], "empty"),
        ([delta(reasoning_content="hm"), STOP], "empty"),
        ([*says("<think>hm"), STOP], "empty"),
        ([*says("<think>hm"), delta("length")], "cut_off"),
    ],
)
async def test_no_answer_is_a_failure(server, ask, events, code):
    server.will_stream(*events)
    failure = await ask()
    assert (failure.code, failure.text) == (f"model.{code}", "")


@pytest.mark.parametrize(
    ("status", "body", "code", "retryable", "words"),
    [
        (400, error("Unknown thing"), "bad_request", False, "Unknown thing"),
        (400, [error("API key not valid.", code=400)], "unauthorized", False, "TURNLOG_PROVIDER_LOCAL_API_KEY"),
        (400, error("Filtered", code="content_filter"), "content_filter", False, "Rephrase"),
        (400, error("Your credit balance is too low"), "quota_exhausted", False, "billing"),
        (401, error("No"), "unauthorized", False, "HTTP 401"),
        (402, error("Insufficient Balance"), "quota_exhausted", False, "billing"),
        (404, {"error": "model 'm' not found"}, "not_found", False, "TURNLOG_MODEL"),
        (422, {"detail": [{"msg": "Field required"}]}, "bad_request", False, "Field required"),
        (429, error("You exceeded your quota", code="insufficient_quota"), "quota_exhausted", False, "billing"),
        (429, gemini_quota("PerDay"), "quota_exhausted", False, "billing"),
        (429, gemini_quota("PerMinute"), "rate_limited", True, "rate limit"),
        (429, error("Input tokens per minute exceeded"), "rate_limited", True, "rate limit"),
        (500, None, "server_error", True, "HTTP 500"),
        (529, error("Over\x1b\nloaded"), "server_error", True, "Over loaded"),
        (200, error("Upstream died", code=502), "server_error", True, "Upstream died"),
        (200, {"hello": "world"}, "bad_response", True, "base URL"),
    ],
)
async def test_an_error_is_tried_once_and_names_its_cause(server, ask, status, body, code, retryable, words):
    server.will_send_json(body, status)
    failure = await ask()
    assert (failure.code, failure.retryable, len(server.requests)) == (f"model.{code}", retryable, 1)
    assert words in failure.error
    assert (await ask()).text == "ok"


async def test_a_web_page_is_not_an_answer(server, ask):
    server.will_send(b"<!doctype html>" + b"<p>Sign in</p>" * 10_000, headers={"Content-Type": "text/html"})
    failure = await ask()
    assert failure.code == "model.bad_response"
    assert failure.error.endswith("(a web page)")


PAGE = """<!DOCTYPE html><html><head><title>Proxy &amp; cache:\n Bad gateway</title>
<style>p {background-image: none}</style></head><body><p>Your request was flagged.</p></body></html>"""


@pytest.mark.parametrize(
    ("body", "shown"),
    [
        (PAGE.encode(), 'a web page titled "Proxy & cache: Bad gateway"'),
        (json.dumps(error(f"Upstream: {PAGE}")).encode(), 'Upstream: a web page titled "Proxy & cache: Bad gateway"'),
        (b"<h1>Service <b>down</b></h1><hr>", 'a web page titled "Service down"'),
        (b"expected <think> or a < b", "expected <think> or a < b"),
    ],
)
async def test_of_an_error_page_only_the_title_is_quoted_and_judged(server, ask, body, shown):
    server.will_send(body, status=502, headers={"Content-Type": "text/html"})
    failure = await ask()
    assert (failure.code, failure.error.partition(" (HTTP 502: ")[2]) == ("model.server_error", f"{shown})")


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (400, error("Too much", code="context_length_exceeded")),
        (400, error("This model's maximum context length is 8192 tokens.")),
        (400, error("prompt is too long: 213462 tokens > 200000 maximum")),
        (400, [error("The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)")]),
        (400, error("This model's maximum prompt length is 131072")),
        (400, error("Please reduce the length of the messages or completion.")),
        (400, {"object": "error", "message": "The input (9000 tokens) is longer than the model's context length"}),
        (400, {"error": "The number of tokens to keep from the initial prompt is greater than the context length"}),
        (400, error("Provider returned error", metadata={"raw": "Input is too long for requested model."})),
        (413, error("Limit 6000, Requested 12328", code="rate_limit_exceeded")),
        (429, error("Request too large for m on tokens per min")),
        (500, error("Context size has been exceeded.")),
    ],
)
async def test_every_way_to_say_too_long_is_an_overflow(server, ask, status, body):
    server.will_send_json(body, status)
    failure = await ask()
    assert (failure.code, failure.retryable) == (CONTEXT_OVERFLOW, False)


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ({"Retry-After": "7"}, {}, 7),
        ({"Retry-After": "1", "retry-after-ms": "250"}, {}, 0.25),
        ({"Retry-After": formatdate(0, usegmt=True)}, {}, 0),
        ({"Retry-After": "soon"}, {}, None),
        ({"Retry-After": "inf"}, {}, None),
        ({}, gemini_quota("PerMinute"), 26),
        ({}, error("Please try again in 500ms."), 0.5),
    ],
)
async def test_the_wait_that_a_provider_asks_for_is_passed_on(server, ask, headers, body, seconds):
    server.will_send_json(body, 429, headers)
    assert (await ask()).retry_after == seconds


async def test_retry_after_may_be_a_date(server, ask):
    server.will_send_json({}, 503, {"Retry-After": formatdate(time.time() + 3600, usegmt=True)})
    assert 3000 < (await ask()).retry_after <= 3600


async def test_a_missing_provider_or_model_says_what_to_set(server, connect):
    ask = await connect(TURNLOG_PROVIDER_BARE_BASE_URL=server.url)
    for provider, code, variable in [
        ("groq", "model.no_provider", "GROQ_API_KEY"),
        ("mine", "model.no_provider", "TURNLOG_PROVIDER_MINE_BASE_URL"),
        ("bare", "model.not_set", "TURNLOG_PROVIDER_BARE_MODEL"),
    ]:
        failure = await ask(provider=provider)
        assert (failure.code, failure.retryable, server.requests) == (code, False, [])
        assert variable in failure.error
