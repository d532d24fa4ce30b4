"""The security page's recipes, with tokens shaped like each provider's. These tests need no stack."""

import pytest

from tests.support.doc_examples import example, examples
from tests.support.identity_provider import Provider, published, token
from turnlog.domain.errors import Invalid, Unauthorized
from turnlog_gateway.auth.tokens import Tokens
from turnlog_gateway.settings import JwtSettings

API, USERINFO = "https://turnlog.example.com", "https://acme.us.auth0.com/userinfo"
SHAPES = {
    "Auth0": {"iss": "https://acme.us.auth0.com/", "sub": "auth0|123", "aud": [API, USERINFO], "azp": "YOUR_CLIENT_ID"},
    "Clerk": {"iss": "https://clerk.example.com", "sub": "user_123", "azp": "https://app.example.com", "sid": "sess_1"},
    "Cognito": {
        "iss": "https://cognito-idp.us-east-1.amazonaws.com/us-east-1_Example",
        "sub": "5be1e0c8-7041-70a2-93d1-0c4f1e6b2a77",
        "client_id": "YOUR_APP_CLIENT_ID",
        "token_use": "access",
    },
    "Keycloak": {
        "iss": "https://login.example.com/realms/acme",
        "sub": "0f6d2c1a-93b4-4e55-8a17-6c2d9e8b7f30",
        "aud": ["turnlog", "account"],
        "azp": "YOUR_CLIENT_ID",
        "typ": "Bearer",
    },
    "Supabase": {
        "algorithm": "ES256",
        "iss": "https://abcdefgh.supabase.co/auth/v1",
        "sub": "9a3c7e52-1d08-4b6f-b2e4-57f0a1c8d963",
        "aud": "authenticated",
        "role": "authenticated",
        "is_anonymous": False,
    },
}
COGNITO_ID = {"aud": "YOUR_APP_CLIENT_ID", "client_id": None, "token_use": "id"}
ANON_KEY = {"iss": "supabase", "role": "anon", "sub": None, "aud": None, "is_anonymous": None}


@pytest.fixture
def verify(monkeypatch):
    """Checks a provider's token, with `changes` to its claims, under its recipe with changes to its `settings`."""

    async def verify(name, changes, **settings):
        recipe = dict(line.split("=", 1) for line in example("jwt-recipes.md", name, "dotenv").code.splitlines())
        assert recipe["TURNLOG_JWT_JWKS_URL"].startswith(recipe["TURNLOG_JWT_ISSUER"])
        settings |= {"JWKS_URL": provider.url, "OWNER": "acme"}
        for variable, value in (recipe | {f"TURNLOG_JWT_{key}": text for key, text in settings.items()}).items():
            monkeypatch.setenv(variable, value)
        return await Tokens(JwtSettings.if_any()).verify(token(**{"aud": None} | SHAPES[name] | changes))

    with Provider(published("RS256"), published("ES256")) as provider:
        yield verify


def test_every_recipe_has_a_shape():
    assert [found.heading for found in examples("jwt-recipes.md", "dotenv")] == list(SHAPES)


ACCEPTED = {
    **{name: (name, {}, {}) for name in SHAPES},
    "Auth0's RFC 9068 profile": ("Auth0", {"azp": None, "client_id": "YOUR_CLIENT_ID"}, {}),
    "Clerk's second origin": ("Clerk", {"azp": "https://www.example.com", "sts": "active"}, {}),
    "Clerk's native app": ("Clerk", {"azp": None, "aud": "turnlog"}, {"AUDIENCE": "turnlog", "CLIENTS": ""}),
    "Cognito's resource binding": ("Cognito", {"aud": API}, {"AUDIENCE": API}),
    "Cognito's ID token by audience": ("Cognito", COGNITO_ID, {"AUDIENCE": "YOUR_APP_CLIENT_ID", "CLIENTS": ""}),
    "Keycloak's default audience with clients": ("Keycloak", {"aud": "account"}, {"AUDIENCE": "account"}),
    "any client, with an audience alone": ("Auth0", {"azp": "other"}, {"CLIENTS": ""}),
    "an anonymous user, unless refused": ("Supabase", {"is_anonymous": True}, {"REFUSE": ""}),
}


@pytest.mark.parametrize("case", ACCEPTED)
async def test_a_users_token_is_accepted(verify, case):
    name, changes, settings = ACCEPTED[case]
    assert (await verify(name, changes, **settings)).subject == SHAPES[name]["sub"]


REFUSED = {
    "Auth0: another app": ("Auth0", {"azp": "other"}, "'other' is not in TURNLOG_JWT_CLIENTS"),
    "Auth0: another API": ("Auth0", {"aud": ["https://other.example.com", USERINFO]}, "Audience"),
    "Auth0: a machine": ("Auth0", {"aud": API, "azp": "cron", "sub": "cron@clients"}, "'cron' is not in"),
    "Auth0: an ID token": ("Auth0", {"aud": "YOUR_CLIENT_ID", "azp": None}, "Audience"),
    "Clerk: another origin": ("Clerk", {"azp": "https://blog.example.com"}, "is not in"),
    "Clerk: a longer origin": ("Clerk", {"azp": "https://app.example.com.other.example"}, "is not in"),
    "Clerk: no origin": ("Clerk", {"azp": None}, "names no client"),
    "Clerk: a list of origins": ("Clerk", {"azp": ["https://app.example.com"]}, "names no client"),
    "Clerk: a template for another service": ("Clerk", {"aud": "other", "sid": None}, 'has an "aud"'),
    "Clerk: a pending session": ("Clerk", {"sts": "pending"}, "sts=pending"),
    "Cognito: another app": ("Cognito", {"client_id": "other"}, "is not in"),
    "Cognito: another pool": ("Cognito", {"iss": SHAPES["Cognito"]["iss"] + "2"}, "issuer"),
    "Cognito: another resource": ("Cognito", {"aud": "https://other.example.com"}, 'has an "aud"'),
    "Cognito: an ID token": ("Cognito", COGNITO_ID, "Send an access token"),
    "Keycloak: another app": ("Keycloak", {"azp": "other"}, "is not in"),
    "Keycloak: another app with our client_id": ("Keycloak", {"azp": "x", "client_id": "YOUR_CLIENT_ID"}, "is not in"),
    "Keycloak: no mapper": ("Keycloak", {"aud": "account"}, "Audience"),
    "Keycloak: no audience": ("Keycloak", {"aud": None}, 'no "aud"'),
    "Keycloak: an ID token": ("Keycloak", {"aud": "YOUR_CLIENT_ID", "typ": "ID"}, "Audience"),
    "Supabase: another project": ("Supabase", {"iss": "https://other.supabase.co/auth/v1"}, "issuer"),
    "Supabase: an anonymous sign-in": ("Supabase", {"is_anonymous": True}, "is_anonymous=true"),
    "Supabase: the legacy secret": ("Supabase", {"algorithm": "HS256"}, "asymmetric key"),
    "Supabase: the anon key": ("Supabase", ANON_KEY | {"algorithm": "HS256"}, "HS256"),
    "Supabase: the anon key's claims": ("Supabase", ANON_KEY, '"sub"'),
}


@pytest.mark.parametrize("case", REFUSED)
async def test_any_other_token_is_refused_with_its_cause(verify, case):
    name, changes, cause = REFUSED[case]
    with pytest.raises(Unauthorized, match=cause):
        await verify(name, changes)


async def test_a_token_with_no_audience_is_told_the_setting_for_it(verify):
    with pytest.raises(Unauthorized, match="set TURNLOG_JWT_CLIENTS"):
        await verify("Cognito", {}, AUDIENCE="YOUR_APP_CLIENT_ID", CLIENTS="")


async def test_a_star_is_no_wildcard(verify):
    with pytest.raises(Unauthorized, match="is not in"):
        await verify("Clerk", {}, CLIENTS="*")


async def test_a_refused_value_is_found_in_a_list(verify):
    with pytest.raises(Unauthorized, match="cognito:groups=banned"):
        await verify("Cognito", {"cognito:groups": ["staff", "banned"]}, REFUSE="a=b, cognito:groups=banned")


@pytest.mark.parametrize("clients", ["", " , "])
async def test_an_issuer_alone_is_not_enough(verify, clients):
    with pytest.raises(Invalid, match=r"TURNLOG_JWT_AUDIENCE is not set.*TURNLOG_JWT_CLIENTS"):
        await verify("Clerk", {}, CLIENTS=clients)


@pytest.mark.parametrize("refuse", ["is_anonymous", "is_anonymous = true", "=true"])
async def test_a_claim_to_refuse_needs_a_name_and_a_value(verify, refuse):
    with pytest.raises(Invalid, match="TURNLOG_JWT_REFUSE is wrong"):
        await verify("Supabase", {}, REFUSE=refuse)
