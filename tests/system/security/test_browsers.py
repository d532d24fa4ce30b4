"""What pages on other origins can do: the gateway without keys, and CORS."""

import uuid

import pytest

from tests.support.api import Api, ok
from tests.system.security.walk import requests_for
from turnlog.domain.errors import Invalid
from turnlog_gateway.settings import GatewaySettings

APP = "https://app.example"
LINK = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate", "Sec-Fetch-Dest": "document"}
STRANGERS = {
    "a name pointed at loopback": {"Host": "other.example:8000", "Sec-Fetch-Site": "same-origin"},
    "a name that starts like ours": {"Host": "localhost.other.example"},
    "fetch": {"Origin": "https://other.example", "Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "empty"},
    "an image": {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "no-cors", "Sec-Fetch-Dest": "image"},
    "a frame": LINK | {"Sec-Fetch-Dest": "iframe"},
    "a page on another port": {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "image"},
}
FOR_THE_API = {
    "a link or form": LINK,
    "an older browser's fetch": {"Origin": "http://127.0.0.1:1"},
    "an older browser's image": {"Referer": "https://other.example/page"},
    "a sandboxed page": {"Origin": "null"},
}


@pytest.fixture(scope="module")
def keyless(stack):
    gateway = stack.add("gateway", "--no-auth", TURNLOG_CORS_ORIGINS="*, http://localhost:5173")
    with Api(gateway.url) as api:
        yield api
    gateway.kill()


@pytest.fixture(scope="module")
def cors(stack):
    gateway = stack.add("gateway", TURNLOG_CORS_ORIGINS=f"{APP}/, http://localhost:5173")
    yield stack.client(gateway)
    gateway.kill()


@pytest.mark.parametrize("case", STRANGERS | FOR_THE_API)
def test_without_keys_every_route_refuses_other_sites(keyless, model, case):
    document, headers = ok(keyless.get("/openapi.json")), (STRANGERS | FOR_THE_API)[case]
    requests = [(aimed.method, aimed.url, aimed.params) for aimed in requests_for(document, {"id": uuid.uuid4().hex})]
    requests += [("GET", "/", {}), ("GET", "/openapi.json", {}), ("HEAD", "/api/workflows", {})]

    for method, url, params in requests:
        if case in STRANGERS or url.startswith(("/api", "/v1", "/agui")):
            assert keyless.request(method, url, params=params, headers=headers).status_code == 403, url

    assert model.calls == []


def test_without_keys_a_link_from_another_site_opens_the_web_app(keyless):
    assert [keyless.get(path, headers=LINK).status_code for path in ("/", f"/c/{uuid.uuid4()}")] == [200, 200]


def test_without_keys_programs_its_own_pages_and_named_origins_are_served(keyless):
    own = str(keyless.base_url).rstrip("/")
    for headers in [
        {},
        {"Host": "localhost:9000"},
        {"Host": "[::1]:8000"},
        {"Sec-Fetch-Site": "none"},
        {"Sec-Fetch-Site": "same-origin", "Origin": own},
        {"Origin": own},
        {"Referer": f"{own}/c/1"},
        {"Sec-Fetch-Site": "cross-site", "Origin": "http://localhost:5173"},
    ]:
        assert keyless.post("/api/conversations", headers=headers).status_code == 201, headers


def test_a_head_request_starts_no_run(stack, api):
    before = stack.sql("SELECT count(*) FROM conversations")
    api.head("/api/travel/plan/stream", params={"request": "Rome"})
    assert stack.sql("SELECT count(*) FROM conversations") == before


def preflight(api, origin):
    asked = {"Access-Control-Request-Method": "PATCH", "Access-Control-Request-Headers": "authorization,prefer"}
    return api.options("/api/conversations/1", headers={"Origin": origin, "X-Api-Key": "", **asked})


def test_cors_is_off_for_origins_that_are_not_configured(api, cors):
    for client, origin in [(api, APP), (cors, f"{APP}.other.example")]:
        for answer in (preflight(client, origin), client.get("/api/workflows", headers={"Origin": origin})):
            assert "Access-Control-Allow-Origin" not in answer.headers


def test_a_configured_origin_needs_no_key_for_its_preflight(cors):
    answer = preflight(cors, APP)
    assert (answer.status_code, answer.headers["Access-Control-Allow-Origin"]) == (200, APP)
    assert answer.headers["Access-Control-Allow-Headers"] == "authorization,prefer"
    assert "Access-Control-Allow-Credentials" not in answer.headers


def test_a_configured_origin_can_read_streams_and_errors(stack, cors, model):
    origin, damaged = {"Origin": APP}, cors.conversation("chat")
    stack.sql(f"UPDATE events SET data = '[]' WHERE conversation_id = '{damaged.id}'")
    answers = [
        cors.post("/api/runs/stream", json={"workflow": "chat", "message": "hello"}, headers=origin),
        cors.get("/api/workflows", headers=origin | {"X-Api-Key": "wrong"}),
        cors.get("/api/conversations/1", headers=origin),
        cors.post("/api/runs", content="{", headers=origin),
        cors.get(f"{damaged.path}/events", headers=origin),
    ]

    assert [answer.status_code for answer in answers[:4]] == [200, 401, 404, 422]
    assert answers[4].status_code >= 500
    for answer in answers:
        assert answer.headers["Access-Control-Allow-Origin"] == APP
        assert {"Link", "Location", "Retry-After"} <= {*answer.headers["Access-Control-Expose-Headers"].split(", ")}


def test_origins_are_read_as_browsers_spell_them(monkeypatch):
    monkeypatch.setenv("TURNLOG_CORS_ORIGINS", "https://App.example:443/,http://[::1]:3000 capacitor://localhost,")
    assert GatewaySettings.read().cors_origins == {APP, "http://[::1]:3000", "capacitor://localhost"}
    for wrong in ("app.example", f"{APP}/chat", "https://*.example", "null"):
        monkeypatch.setenv("TURNLOG_CORS_ORIGINS", wrong)
        with pytest.raises(Invalid, match=r"TURNLOG_CORS_ORIGINS is wrong .* is not an origin"):
            GatewaySettings.read()
