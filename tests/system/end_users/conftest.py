"""These tests share one stack, whose gateway takes JWTs."""

import pytest

from tests.support.api import Api, ok
from tests.support.doc_examples import example_files
from tests.support.identity_provider import ISSUER, Provider, published, token
from tests.support.stack import Stack
from tests.system.end_users import desk, later, team


@pytest.fixture(scope="package")
def stack(tmp_path_factory):
    with Provider(published("RS256")) as provider:
        settings = {"ISSUER": ISSUER, "AUDIENCE": "turnlog", "JWKS_URL": provider.url, "OWNER": "acme"}
        environment = {f"TURNLOG_JWT_{name}": value for name, value in settings.items()}
        workflows = (
            example_files("workflows.md", "support-workflow.md") | desk.WORKFLOWS | team.WORKFLOWS | later.WORKFLOWS
        )
        with Stack(tmp_path_factory.mktemp("stack"), workflows, environment) as running:
            yield running


@pytest.fixture(scope="package")
def document(stack):
    return ok(stack.api.get("/openapi.json"))


@pytest.fixture
def with_jwt(stack, model):
    opened = []

    def with_jwt(user, **claims):
        opened.append(api := Api(stack.gateway.url))
        api.headers["Authorization"] = f"Bearer {token(sub=user, **claims)}"
        return api

    yield with_jwt
    for api in opened:
        api.close()
