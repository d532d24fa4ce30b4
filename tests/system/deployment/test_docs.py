"""The shell examples of the pages on security, operations and the event log."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.api import Conversation, ok

DOCS = Path(__file__).parents[3] / "docs"
pytestmark = pytest.mark.skipif("TURNLOG_TEST_CONTAINERS" in os.environ, reason="needs the server's own pg_dump")


def run_examples(stack, page, directory, **variables):
    script = "\n".join(re.findall(r"```sh\n(.*?)```", (DOCS / page).read_text(), re.DOTALL))
    path = [Path(sys.executable).parent, stack.postgres.program("pg_dump").parent, os.environ["PATH"]]
    environment = stack.environment("gateway") | {"PATH": os.pathsep.join(map(str, path))} | variables
    run = subprocess.run(["sh", "-euc", script], env=environment, cwd=directory, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


def test_a_key_and_its_end_users(stack, tmp_path):
    assert re.fullmatch(
        r'\[\]\{"id".*\}\[\]', run_examples(stack, "security.md", tmp_path, TURNLOG_URL=stack.gateway.url)
    )


def test_a_log_is_shown(stack, api, tmp_path):
    assert "conversation.created" in run_examples(stack, "event-log.md", tmp_path, ID=api.conversation("pair").id)


def test_a_restored_backup_gives_the_same_answers_after_the_remedies(stack, api, empty_database, tmp_path, request):
    kept, erased = api.conversation("pair"), stack.client(user="ann").conversation("pair")
    turn = kept.say()
    stack.orchestrator.stop()
    request.addfinalizer(stack.orchestrator.start)
    variables = {"NEW_DATABASE_URL": empty_database, "ID": kept.id, "VERSION": turn["workflowVersion"]}

    assert turn["turnId"] in run_examples(stack, "operations.md", tmp_path, **variables)

    gateway = stack.add("gateway", TURNLOG_DATABASE_URL=empty_database)
    restored = stack.client(gateway)
    assert Conversation(restored, kept.id).read() == kept.read()
    assert ok(restored.get(erased.path), 404)
    gateway.kill()
