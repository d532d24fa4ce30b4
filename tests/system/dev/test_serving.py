"""One `turnlog dev`, with the demo model and a workflows folder."""

import subprocess
from contextlib import suppress

import httpx2
import psutil
import pytest

from tests.support.waiting import eventually
from tests.system.dev.user import TURNLOG, Dev, user_environment

SIGN = """
agents: {{helper: {{instructions: Be brief.}}}}
router: {{first: sign, fallback: sign}}
routes:
  sign: {{when: Always., reply: {reply}}}
  chat: {{when: Never., steps: [helper], produces: reply}}
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / "mine").mkdir()
    (home / "mine" / "sign.yaml").write_text(SIGN.format(reply="Open"))
    (home / "nats.py").write_text("raise SystemExit('A file of the user was imported.')")
    (home / ".env").write_text(
        "TAVILY_API_KEY=tool-secret\nTURNLOG_DATABASE_URL=postgresql://127.0.0.1:1/other\nTURNLOG_NATS_CA=absent.pem\n"
    )
    return home


@pytest.fixture(scope="module")
def dev(home):
    with Dev(home, "--workflows", "mine") as dev:
        yield dev.ready()


def sign(dev):
    with suppress(httpx2.TransportError):
        return dev.turn("Are you open?", "sign")["assistantReply"]


def test_the_banner_names_the_address_and_the_demo(dev):
    assert f"turnlog is ready at {dev.url}" in dev.output
    assert "demo" in dev.output and "OPENAI_API_KEY" in dev.output


def test_it_listens_on_loopback_only(dev):
    listening = {
        connection.laddr.ip
        for process in dev.running("turnlog_cli") + dev.running("nats-server")
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    }
    assert listening == {"127.0.0.1"}


def test_only_workers_have_keys_and_only_they_lack_the_database(dev):
    for service in ("gateway", "orchestrator", "worker"):
        [variables] = [process.environ() for process in dev.running(service)]
        assert bool(variables["TAVILY_API_KEY"]) == (service == "worker")
        assert bool(variables["TURNLOG_DATABASE_URL"]) == (service != "worker")


def test_operator_commands_find_it(dev, home, tmp_path):
    def keys(*arguments):
        command = [*TURNLOG, "keys", *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=user_environment(home), text=True)

    keys("create", "backend")
    assert "backend" in keys("list")


def test_a_second_dev_on_the_same_data_is_refused(dev, home):
    with Dev(home) as second:
        assert second.process.wait(60) == 1
    assert "Another `turnlog dev` is using" in second.output
    assert dev.http.get("/health/ready").is_success


def test_a_broken_workflow_is_reported_and_the_old_one_serves_until_it_is_mended(dev, home):
    file = home / "mine" / "sign.yaml"
    file.write_text(SIGN.format(reply="Closed").replace("[helper]", "[nobody]"))
    dev.says("Still serving")
    assert "nobody" in dev.output.partition("Reloading...")[2]
    assert sign(dev) == "Open"

    for process in dev.running("gateway") + dev.running("worker"):
        process.kill()
    dev.says("Restarting it", times=2)
    assert eventually(lambda: sign(dev)) == "Open"

    file.write_text(SIGN.format(reply="Closed"))
    dev.says("Workflows reloaded")
    assert eventually(lambda: sign(dev)) == "Closed"


def test_a_new_workflow_is_served_by_new_workers_and_the_same_gateway(dev, home):
    gateway, workers = dev.running("gateway"), dev.running("worker")
    (home / "mine" / "chat.yaml").write_text("agents: {helper: {instructions: Hi.}}\nsteps: [helper]\nproduces: reply")
    eventually(lambda: "chat" in [workflow["name"] for workflow in dev.http.get("/api/workflows").json()])
    assert dev.turn("Hello.", "chat")["status"] == "completed"
    eventually(lambda: not set(workers) & set(dev.running("worker")))
    assert dev.running("gateway") == gateway


def test_servers_that_die_come_back(dev):
    for server in ("bin/postgres", "nats-server"):
        [process] = dev.running(server)
        process.kill()
        eventually(lambda: set(dev.running(server)) - {process})  # noqa: B023
    eventually(lambda: dev.http.get("/health/ready").is_success)
    assert dev.turn("Two days in Porto.")["status"] == "completed"
