"""A service that cannot start says why, and a running one says whether it is ready."""

import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from tests.support.api import ok
from tests.support.waiting import eventually
from turnlog.bus.connection import open_bus
from turnlog.domain.errors import Invalid, TurnlogError
from turnlog.settings import DatabaseSettings, NatsSettings
from turnlog.store.schema import open_database
from turnlog_cli.dev.servers import free_port

NOBODY = f"127.0.0.1:{free_port()}"
CASES = {
    "no database": ("orchestrator", {"DATABASE_URL": ""}, "TURNLOG_DATABASE_URL is not set"),
    "no NATS": ("worker", {"NATS_URL": ""}, "TURNLOG_NATS_URL is not set"),
    "no connections": ("gateway", {"DATABASE_CONNECTIONS": "0"}, "TURNLOG_DATABASE_CONNECTIONS is wrong"),
    "a wrong limit": ("gateway", {"MAX_BACKLOG": "many"}, "TURNLOG_MAX_BACKLOG is wrong"),
    "half the JWT settings": ("gateway", {"JWT_ISSUER": "me", "JWT_OWNER": "acme"}, "TURNLOG_JWT_AUDIENCE is not set"),
    "Postgres is down": ("migrate", {"DATABASE_URL": f"postgresql://me:hunter2@{NOBODY}/db"}, "TURNLOG_DATABASE_URL"),
    "NATS is down": ("gateway", {"NATS_URL": f"nats://me:hunter2@{NOBODY}"}, "Cannot connect to TURNLOG_NATS_URL"),
}


def refusal(run):
    assert run.returncode == 1, run.stderr
    assert run.stderr.startswith("turnlog: ")
    assert "Traceback" not in run.stderr
    assert "hunter2" not in run.stderr
    return run.stderr


@pytest.mark.parametrize("case", CASES)
def test_a_service_names_the_setting_that_stops_it(stack, case):
    command, settings, cause = CASES[case]
    port = ["--port", str(free_port())] if command == "gateway" else []
    assert cause in refusal(stack.cli(command, *port, **{f"TURNLOG_{name}": text for name, text in settings.items()}))


@pytest.mark.parametrize("service", ["gateway", "orchestrator"])
def test_a_service_starts_without_libraries_that_it_may_never_need(service):
    script = f"import sys; from turnlog_cli.main import _import; _import({service!r}); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {"aiohttp", "markdown_it", "nh3", "puremagic", "rich"}


def test_a_port_in_use_is_named_and_its_gateway_goes_on(stack):
    port = str(urlsplit(stack.gateway.url).port)
    assert f"{port}: Address already in use" in refusal(stack.cli("gateway", "--port", port))
    assert ok(stack.api.get("/health/ready"))


def test_an_invalid_workflow_file_is_named_with_its_line(stack, tmp_path):
    (tmp_path / "broken.yaml").write_text("agents:\n  writer: {instructions: Write.}\nsteps: [wrier]\n")
    run = stack.cli("gateway", "--port", str(free_port()), TURNLOG_WORKFLOWS=str(tmp_path))
    assert "broken.yaml:3" in refusal(run)


@pytest.mark.parametrize(
    "login",
    ["mysql://me:hunter2", "{}://me:hunter2/x", "{}://me:hunter2#x", "{}://me:hunter2?x", "{}://me:[hunter2]x["],
)
async def test_a_bad_url_is_refused_without_its_password(login):
    database = open_database(DatabaseSettings(database_url=f"{login.format('postgresql')}@{NOBODY}/db"))
    for opening in (database, open_bus(NatsSettings(nats_url=f"{login.format('nats')}@{NOBODY}"))):
        with pytest.raises(Invalid, match="percent-encoded") as raised:
            await opening.__aenter__()
        assert "hunter2" not in raised.value.error


async def test_a_wrong_password_is_named_but_not_shown(stack):
    def wrong(url):
        return url.replace(urlsplit(url).password, "hunter2")

    for opening, cause in [
        (open_database(DatabaseSettings(database_url=wrong(stack.postgres.url))), "password authentication failed"),
        (open_bus(NatsSettings(nats_url=wrong(stack.nats.url))), "Authorization Violation"),
    ]:
        with pytest.raises(TurnlogError, match=cause) as raised:
            await opening.__aenter__()
        assert "hunter2" not in raised.value.error


def test_an_unreachable_model_fails_the_turn_with_its_cause(stack, model, tmp_path):
    (tmp_path / "lost.yaml").write_text("{agents: {a: {instructions: a, retries: 0}}, steps: [a]}")
    worker = stack.add(
        "worker", "--agents", "lost.*", TURNLOG_WORKFLOWS=str(tmp_path), OPENAI_BASE_URL=f"http://{NOBODY}/v1"
    )
    gateway = stack.add("gateway", TURNLOG_WORKFLOWS=str(tmp_path))

    turn = stack.client(gateway).conversation("lost").say()

    assert (turn["status"], NOBODY in turn["error"]) == ("failed", True), turn
    worker.kill()
    gateway.kill()


@pytest.mark.parametrize("name", ["postgres", "nats"])
def test_readiness_follows_each_server(stack, api, name):
    server = getattr(stack, name)
    server.stop()
    try:
        assert name in ok(api.get("/health/ready"), 503)["error"].lower()
        assert ok(api.get("/health/live"))
    finally:
        server.start()

    eventually(lambda: api.get("/health/ready").status_code == 200)
    assert api.conversation("pair").say()["success"]
