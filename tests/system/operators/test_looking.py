"""log show, turns, status, cancel and keys."""

import json
import os
import pty
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.api import ok
from tests.support.stack import TURNLOG
from tests.support.waiting import eventually
from tests.system.operators.shop import AWKWARD, run, seeded
from turnlog_cli.main import COMMANDS

PAGE = (Path(__file__).parents[3] / "docs/commands.md").read_text()


def test_log_show_prints_what_the_api_has_and_nothing_that_drives_a_terminal(stack, api):
    chat = api.conversation("shop")
    chat.say(AWKWARD)

    shown = stack.cli("log", "show", chat.id, "--at", "3", "--json").stdout
    assert [json.loads(line) for line in shown.splitlines()] == chat.log()[:3]
    text = run(stack, "log", "show", chat.id)
    assert text.count("\n") == len(chat.log()) and "Zoé" in text
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", text + shown)
    assert "not reached version 99" in run(stack, "log", "show", chat.id, "--at", "99", code=1)


def test_log_show_follows_until_the_conversation_is_deleted(stack, api):
    chat = api.conversation("shop")
    command, environment = [*TURNLOG, "log", "show", chat.id, "--follow"], stack.environment("log")
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert "conversation.created" in process.stdout.readline()
            chat.say()
            assert any("turn.completed" in line for line in process.stdout)
        finally:
            api.delete(chat.path)
    assert process.returncode == 0


def test_turns_shows_what_each_awaits_and_cancel_keeps_the_text_so_far(stack, api, model):
    waiting, running, done = (api.conversation("shop") for _ in range(3))
    [approval] = waiting.say(route="close")["approvals"]
    version = done.say()["workflowVersion"]
    held = model.hold("clerk", "Half an ans")
    turn_id = running.start()
    held.wait()
    seeded(stack, 1, 1)

    found = run(stack, "turns", "--json", "--workflow-version", version[:8], "--since", "1h")
    assert [turn["conversationId"] for turn in found] == [waiting.id, running.id, done.id]
    assert [[awaited["kind"] for awaited in turn["awaits"]] for turn in found] == [["approval"], ["model"], []]
    table = run(stack, "turns", "--status", "running,waiting").splitlines()
    assert len(table) == 3 and approval["approvalId"] in table[1]
    assert re.search(r"running +\d+s +model for clerk", table[2])
    assert run(stack, "turns", "--json", "--since", "2999-01-01") == []
    agents = {row.pop("agent"): row for row in run(stack, "status", "--json")["agents"]}
    assert agents["shop.clerk"] == {"workers": 1, "queued": 0, "running": 1}

    with running.follow(turn_id) as events:
        assert turn_id in run(stack, "cancel", running.id)
        assert list(events)[-1].data["status"] == "cancelled"
    eventually(lambda: held.disconnected)
    assert running.turn(turn_id)["steps"][0]["output"] == "Half an ans"
    assert running.say(route="close")["status"] == "waiting"
    assert not run(stack, "cancel", turn_id, "--json")["cancelled"]
    assert run(stack, "cancel", approval["turnId"], "--json")["cancelled"]


def test_turns_with_a_score_show_its_comment_on_one_plain_line(stack, api):
    chat = stack.client(user="ada").conversation("shop")
    path, comment = f"{chat.path}/turns/{chat.say()['turnId']}/feedback", f"No help \u202e{AWKWARD}"
    ok(chat.api.post(path, json={"score": -1, "comment": comment}))
    ok(api.post(path, json={"score": 1, "comment": "Fine by me."}))

    head, row = run(stack, "turns", "--score", "-1").splitlines()

    assert head.endswith("COMMENT") and "No help" in row and "Fine" not in row
    assert not re.search("[\x00-\x1f\x7f-\x9f\u202e]", row)
    [listed] = run(stack, "turns", "--score", "-1", "--json")
    assert listed["feedback"] == [{"score": -1, "comment": comment, "user": "ada"}]


def test_a_turns_id_names_the_one_that_runs_and_not_a_forks_cancelled_copy(stack, api):
    chat = api.conversation("shop")
    first = chat.say(route="close")
    turn_id = chat.start(route="close", onBusy="queue")
    assert "no such turn has started" in run(stack, "cancel", turn_id, code=1)
    ok(api.post(f"{chat.path}/fork", json={"afterTurn": chat.cancel(chat.start(onBusy="queue"))["turnId"]}), 201)
    chat.cancel(first["turnId"])
    assert chat.settled(turn_id)["status"] == "waiting"

    assert run(stack, "cancel", turn_id, "--json") == {"conversationId": chat.id, "turnId": turn_id, "cancelled": True}


def test_status_names_what_is_missing_and_cancel_needs_none_of_it(stack, api):
    chat = api.conversation("shop")
    assert run(stack, "status", "--json")["problems"] == []
    try:
        stack.worker.kill()
        turn_id = chat.start()
        eventually(lambda: chat.turn(turn_id)["steps"])
        eventually(lambda: "No worker serves shop.clerk, which has 1 job queued" in run(stack, "status"))
        stack.orchestrator.kill()
        assert "PROBLEM: No orchestrator answers" in run(stack, "status")
        stack.nats.stop()

        assert run(stack, "cancel", chat.id, "--json") == {
            "conversationId": chat.id,
            "turnId": turn_id,
            "cancelled": True,
        }

        assert chat.turn(turn_id)["status"] == "cancelled"
    finally:
        stack.nats.start()
        for service in [service.launch() for service in (stack.worker, stack.orchestrator) if not service.alive]:
            service.ready()
    assert chat.say()["success"]


def test_a_key_that_is_given_in_the_place_of_its_id_is_revoked_and_not_shown(stack):
    key = stack.new_key("leaky")
    assert run(stack, "keys", "revoke", key) == f"Revoked key {key.split('_')[1]}.\n"
    assert stack.client(key=key).get("/api/workflows").status_code == 401


def test_keys_are_listed_as_json(stack):
    key = run(stack, "keys", "create", "listed").strip()
    run(stack, "keys", "revoke", key.split("_")[1])
    [listed] = (row for row in run(stack, "keys", "list", "--json") if row["owner"] == "listed")
    assert listed["id"] in key and listed["revokedAt"]


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (["cancel", "\x1b[2J"], "is not an id"),
        (["turns", "--since", "5"], "neither a duration"),
        (["turns", "--status", "stuck"], "no status 'stuck'"),
        (["erase", "acme", "--user", ""], "--user is blank"),
    ],
)
def test_bad_arguments_are_refused_with_their_cause(stack, arguments, error):
    said = run(stack, *arguments, code=1)
    assert error in said and "\x1b" not in said


def test_a_bar_shows_only_on_a_terminal_and_leaves_the_output_alone(stack, tmp_path):
    seeded(stack, 1, 2)
    screen, terminal = pty.openpty()
    with (tmp_path / "export").open("w") as file:
        environment = stack.environment("log") | {"TERM": "xterm"}
        process = subprocess.Popen([*TURNLOG, "log", "export"], env=environment, stdout=file, stderr=terminal)
    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while more := os.read(screen, 4096):
            shown += more
    os.close(screen)

    assert process.wait() == 0 and b"Exporting" in shown
    piped = stack.cli("log", "export")
    assert (piped.stdout, piped.stderr) == ((tmp_path / "export").read_text(), "Exported 1 conversation.\n")


def test_the_docs_have_every_command_and_their_examples_run(stack, tmp_path):
    assert [name for name in COMMANDS if f"| `{name}" not in PAGE] == []
    [conversation_id] = seeded(stack, 1, 1)
    script = 'turnlog() { "$PYTHON" -m turnlog_cli "$@"; }\n' + "".join(re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL))
    environment = stack.environment("log") | {"PYTHON": TURNLOG[0], "ID": conversation_id}
    done = subprocess.run(["sh", "-ec", script], env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and conversation_id in done.stdout, done.stderr
