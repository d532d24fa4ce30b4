"""These modules share one stack, which serves the WORKFLOWS of them all, with tools.py, and an MCP server over HTTP."""

import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.stack import Stack

HERE = Path(__file__).parent


@contextmanager
def mcp_server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, HERE.parent / "tools/shop_server.py", str(listener.fileno())]
        child = subprocess.Popen(command, pass_fds=[listener.fileno()])
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        finally:
            child.kill()
            child.wait()


@pytest.fixture(scope="package")
def stack(request, tmp_path_factory):
    files = {"tools.py": (HERE / "tools.py").read_text()}
    for module in {item.module for item in request.session.items if item.path.parent == HERE}:
        own = getattr(module, "WORKFLOWS", {})
        assert not files.keys() & own.keys()
        files |= own
    with (
        mcp_server() as url,
        Stack(tmp_path_factory.mktemp("stack"), files, {"SHOP_URL": url, "SHOP_TOKEN": "t0p-secret"}) as running,
    ):
        yield running


@pytest.fixture
def paid(stack):
    """The amounts that `pay_fee` has begun to pay in a conversation."""

    def paid(conversation):
        ledger = stack.folder / f"{conversation.id}.paid"
        return sorted(map(int, ledger.read_text().split())) if ledger.exists() else []

    return paid
