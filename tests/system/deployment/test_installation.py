"""The live NATS with another database, even a restored copy of the right one, is refused."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from turnlog_cli.dev.servers import free_port

pytestmark = pytest.mark.skipif("TURNLOG_TEST_CONTAINERS" in os.environ, reason="needs the server's own pg_dump")


def copy_database(stack, url):
    dump = subprocess.run([stack.postgres.program("pg_dump"), stack.postgres.url], capture_output=True, check=True)
    subprocess.run([stack.postgres.program("psql"), url], input=dump.stdout, capture_output=True, check=True)


def test_commands_and_services_stop_before_they_change_anything(stack, api, model, empty_database):
    copied = api.conversation("pair")
    held = [model.hold("finder") for _ in range(2)]
    turns = {copied: copied.start()}
    held[0].wait()
    copy_database(stack, empty_database)
    later = api.conversation("pair")
    turns[later] = later.start()
    held[1].wait()

    commands = [
        ["erase", "nobody"],
        ["erase", "acme"],
        ["cancel", copied.id],
        ["status"],
        ["gateway", "--port", str(free_port())],
        ["orchestrator"],
    ]
    with ThreadPoolExecutor(2) as threads:
        for run in threads.map(lambda command: stack.cli(*command, TURNLOG_DATABASE_URL=empty_database), commands):
            assert (run.returncode, "are not of one installation" in run.stderr) == (1, True), run.args

    assert copied.id in stack.cli("turns", "--status", "running", "--json", TURNLOG_DATABASE_URL=empty_database).stdout
    for call in held:
        assert not call.disconnected
        call.release()
    assert all(chat.settled(turn_id)["success"] for chat, turn_id in turns.items())
    assert len(model.calls) == 4
