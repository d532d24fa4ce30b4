"""A worker that is told to stop while it imports its tools."""

import signal

import pytest

from tests.support.effects import has_ended
from tests.support.stack import Service
from tests.support.waiting import eventually

SLOW_IMPORT = """
import os, pathlib, time
pathlib.Path(f"{os.getpid()}.pid").touch()
time.sleep(1000)
def act(): ...
"""


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_it_does_not_wait_for_the_import(stack, tmp_path, how):
    (tmp_path / "tools.py").write_text(SLOW_IMPORT)
    (tmp_path / "flow.yaml").write_text("{agents: {a: {instructions: Hi, tools: ['tools:act']}}, steps: a}")
    environment = stack.environment("worker") | {"TURNLOG_WORKFLOWS": str(tmp_path)}
    worker = Service(["worker"], environment, tmp_path / "worker.log").launch()
    try:
        [importing] = eventually(lambda: list(tmp_path.glob("*.pid")))
        worker.process.send_signal(how)

        assert worker.process.wait(15) == 0, worker.log.read_text()
        assert has_ended(int(importing.stem))
    finally:
        worker.kill()
