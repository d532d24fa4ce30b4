import json

import pytest

KEY = "sk-proj-Zq81LmXw04TtRr9vBn27Hhk3"


async def test_each_provider_gets_its_own_credentials_and_no_others(server, connect, monkeypatch):
    ambient = {
        "OPENAI_API_KEY": "openai-secret",
        "OPENAI_ADMIN_KEY": "admin-secret",
        "OPENAI_ORG_ID": "org-secret",
        "OPENAI_PROJECT_ID": "project-secret",
        "OPENAI_CUSTOM_HEADERS": "Authorization: Bearer custom-secret\nX-Gateway: gateway-secret",
        "OPENAI_BASE_URL": server.url,
    }
    for variable, value in ambient.items():
        monkeypatch.setenv(variable, value)
    ask = await connect(**ambient, GROQ_API_KEY="groq-secret", GROQ_BASE_URL=server.url)
    for provider in ("openai", "groq", "local"):
        assert (await ask(provider=provider)).provider == provider
    assert [{value for value in request.headers.values() if "secret" in value} for request in server.requests] == [
        {"Bearer openai-secret", "org-secret", "project-secret"},
        {"Bearer groq-secret"},
        set(),
    ]
    assert "Authorization" not in server.requests[2].headers


async def test_a_redirect_is_not_followed(server, serve, connect):
    elsewhere = await serve()
    server.will_send(b"moved", status=307, headers={"Location": f"{elsewhere.url}/chat/completions"})
    failure = await (await connect(TURNLOG_PROVIDER_LOCAL_API_KEY=KEY))()
    assert (failure.code, failure.retryable, elsewhere.requests) == ("model.redirected", False, [])


@pytest.mark.parametrize("status", [200, 401, 500])
@pytest.mark.parametrize(
    "echo", [KEY, f"Bearer%20{KEY}", f"{KEY[:12]}****{KEY[-4:]}", f"{KEY[10:20]}...", f"…{KEY[-4:]}"]
)
async def test_an_echoed_key_is_hidden(server, connect, status, echo):
    server.will_send_json({"error": {"message": f"Rejected: {echo}. Sorry."}}, status)
    failure = await (await connect(TURNLOG_PROVIDER_LOCAL_API_KEY=KEY))()
    assert "Rejected" in failure.error
    assert not any(KEY[at : at + 4] in failure.error for at in range(len(KEY) - 3))


async def test_a_key_in_the_extra_body_is_hidden_too(server, connect):
    extra = {"data_sources": [{"type": "azure_search", "authentication": {"key": KEY}}]}
    server.will_send_json({"error": {"message": f"azure_search rejected {KEY}."}}, 400)
    failure = await (await connect(TURNLOG_PROVIDER_LOCAL_EXTRA_BODY=json.dumps(extra)))()
    assert "azure_search rejected [hidden]." in failure.error
