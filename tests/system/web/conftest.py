"""One stack for all of these tests. Each test is a new owner, in a browser profile that holds nothing else."""

import shutil
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.identity_provider import ISSUER, Provider, published, token
from tests.support.stack import Stack
from tests.system.web.loopback import DrippingModel, serving
from tests.system.web.profile import Profiles
from tests.system.web.workflows import WORKFLOWS
from turnlog.store.keys import create_key

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def drip():
    with serving(DrippingModel) as server:
        yield server


@pytest.fixture(scope="package")
def identity_provider():
    with Provider(published("RS256")) as provider:
        yield provider


@pytest.fixture(scope="package")
def stack(tmp_path_factory, drip, identity_provider):
    settings = {
        "TURNLOG_JWT_ISSUER": ISSUER,
        "TURNLOG_JWT_AUDIENCE": "turnlog",
        "TURNLOG_JWT_JWKS_URL": identity_provider.url,
        "TURNLOG_JWT_OWNER": "acme",
        "TURNLOG_PROVIDER": "openai",
        "TURNLOG_PROVIDER_OPENAI_PRICES": '{"priced": {"input": 10, "output": 40}}',
        "TURNLOG_PROVIDER_DRIP_BASE_URL": f"{drip.url}/v1",
        "TURNLOG_PROVIDER_DRIP_MODEL": "slow",
    }
    with Stack(tmp_path_factory.mktemp("web"), WORKFLOWS, settings) as running:
        yield running


@pytest.fixture(scope="package")
def browser(stack):
    """While Playwright runs, no other event loop can run in this thread."""
    chromium = shutil.which("chromium")
    assert chromium, "These tests need chromium on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium,
            args=[*OFFLINE, "--disable-gpu", "--no-first-run"],
            ignore_default_args=["--disable-back-forward-cache"],
        )


@pytest.fixture
def with_database(stack):
    with ThreadPoolExecutor(1) as other_thread:
        yield lambda action: other_thread.submit(stack.with_database, action).result()


@pytest.fixture
def new_key(with_database):
    """Makes the key of a new owner."""
    return lambda: with_database(lambda database: create_key(database, f"owner-{uuid.uuid4().hex}"))[1]


@pytest.fixture
def key(new_key):
    return new_key()


@pytest.fixture
def api(stack, model, key):
    return stack.client(key=key)


@pytest.fixture(scope="package")
def profiles(browser, stack):
    return Profiles(browser, stack.gateway.url)


@pytest.fixture
def visit(profiles, model, key):
    """Opens a tab on a conversation or a path, each in another profile.

    A script error or a breach of the page's policy fails the test.
    """

    def open_tab(place="/", key=key, **options):
        return profiles.take(options).open_tab(place if isinstance(place, str) else f"/c/{place.id}", key)

    yield open_tab
    assert profiles.give_back() == []


@pytest.fixture
def jwt():
    """A new end user's."""
    return token(sub=uuid.uuid4().hex)


@pytest.fixture
def trip(api, model):
    """A conversation that has a plan."""
    model.on("writer", "# Rome\n\nThe hotel costs 200 a night.")
    conversation = api.conversation("trip")
    conversation.say("Plan Rome")
    return conversation
