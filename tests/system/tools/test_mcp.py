import asyncio
import json
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from turnlog.domain.errors import Unavailable
from turnlog.domain.jobs import McpServer
from turnlog.toolbox import mcp_server

SERVER = str(Path(__file__).with_name("shop_server.py"))
STDIO = {"shop": McpServer(command=(sys.executable, SERVER), env={"TOKEN": "${SHOP_TOKEN}"})}


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "t0p-secret")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-provider")
    monkeypatch.setattr(mcp_server, "LISTING_WAIT", 60)


async def whoami(box):
    [name] = [spec.name for spec in await box.specs() if "whoami" in spec.name]
    assert "." not in name
    return json.loads((await box.call(name)).text)


async def gone(pid):
    async with asyncio.timeout(30):
        while psutil.pid_exists(pid):
            await asyncio.sleep(0.02)


@contextmanager
def serving(listener):
    child = subprocess.Popen([sys.executable, SERVER, str(listener.fileno())], pass_fds=[listener.fileno()])
    try:
        yield
    finally:
        child.kill()
        child.wait()


async def test_a_stdio_server_is_called_and_ends_with_the_toolbox(tools, tmp_path):
    box = await tools("def refund(): return 'own'", "mcp:shop", "refund", mcp=STDIO)
    own, theirs = [spec.name for spec in await box.specs() if spec.name.startswith("refund")]
    assert (own, (await box.call(own)).text) == ("refund", "own")
    assert (await box.check(theirs, {"amount": "75.50"})).checked == {"amount": 75.5, "count": 1}
    assert "count" in (await box.check(theirs, {"amount": 1, "count": "many"})).problem
    assert (await box.call(theirs, {"amount": 2, "count": "3"})).text == "refunded 6"
    refusal = await box.call("refuse")
    assert (refusal.is_error, "The token *** has expired." in refusal.text) == (True, True)

    child = await whoami(box)
    assert (child["folder"], child["env"]["TOKEN"]) == (str(tmp_path / "flow0"), "t0p-secret")
    assert "OPENAI_API_KEY" not in child["env"]
    assert (await whoami(box))["pid"] == child["pid"]
    await box.tools.close()
    assert not psutil.pid_exists(child["pid"])


async def test_a_server_that_hangs_or_dies_costs_at_most_one_error_result(tools):
    box = await tools("", "mcp:shop", mcp=STDIO)
    frozen = (await whoami(box))["pid"]
    result = await box.call("freeze", timeout=1)
    assert (result.is_error, "within 1 seconds" in result.text) == (True, True)
    assert "closed the connection" in (await box.call("crash")).text
    await gone(frozen)
    psutil.Process(idle := (await whoami(box))["pid"]).kill()
    await gone(idle)
    assert (await box.call("refund", {"amount": 1})).text == "refunded 1"


async def test_a_server_that_hangs_at_listing_is_shown_as_unavailable(tools, monkeypatch, tmp_path):
    monkeypatch.setattr(mcp_server, "LISTING_WAIT", 0.1)
    silent = "import os, time; open(f'{os.getpid()}.pid', 'w'); time.sleep(1000)"
    box = await tools(
        "def own(): ...", "own", "mcp:shop", mcp={"shop": McpServer(command=(sys.executable, "-c", silent))}
    )
    own, stand_in = await box.specs()
    assert (own.name, stand_in.name) == ("own", "shop_unavailable")
    assert "did not answer in time" in stand_in.description
    async with asyncio.timeout(30):
        while not (started := list(tmp_path.glob("*/*.pid"))):
            await asyncio.sleep(0.02)
    assert (await box.call("shop_unavailable", timeout=0.1)).is_error
    await box.tools.close()
    assert not psutil.pid_exists(int(started[0].stem))


async def test_an_http_server_is_used_once_it_is_up_and_after_it_restarts(tools, monkeypatch, caplog, capsys):
    monkeypatch.setattr(mcp_server, "_RETRY_AFTER", 0)
    caplog.set_level("INFO")
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp?key=${{SHOP_TOKEN}}"
        server = McpServer(url=url, headers={"Authorization": "${SCHEME:-Bearer} ${SHOP_TOKEN}"})
        box = await tools("", "mcp:shop", mcp={"shop": server})
        [stand_in] = await box.specs()
        assert "cannot be reached" in stand_in.description
        listener.listen()
        for _ in range(2):
            with serving(listener):
                assert (await box.call("authorization")).text == "Bearer t0p-secret"
    down = await box.call("authorization")
    assert down.is_error
    assert "t0p-secret" not in down.text + stand_in.description + caplog.text + "".join(capsys.readouterr())


async def test_a_missing_variable_or_command_is_named_without_its_value(tools):
    box = await tools("", "mcp:shop", mcp={"shop": McpServer(command=("${NOT_SET}",))})
    with pytest.raises(Unavailable, match="NOT_SET"):
        await box.specs()
    box = await tools("", "mcp:shop", mcp={"shop": McpServer(command=("./${SHOP_TOKEN}",))})
    result = await box.call("shop_unavailable")
    assert result.text == "The MCP server 'shop' failed (its command cannot be started: No such file or directory)."
