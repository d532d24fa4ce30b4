import json
import subprocess

import pytest

from tests.support.api import Conversation, ok
from tests.support.stack import TURNLOG
from tests.system.operators.shop import AWKWARD, EVERYTHING, PROJECTIONS, SAMPLES, rows, run, seeded, stored_ids, varied

SAMPLE_IDS = [f"cccccccc-0000-4000-8000-00000000000{number}" for number in (1, 2, 3)]


def answers(api, chats):
    paths = ["/api/conversations", "/api/approvals"]
    for chat in chats:
        threads = f"/api/sessions/{chat.read()['sessionId']}/threads"
        paths += [chat.path + end for end in ("", "?version=4", "/turns", "/events")]
        paths += [f"{chat.path}/turns/{turn['turnId']}/stream" for turn in ok(api.get(f"{chat.path}/turns"))]
        paths += [threads, *(f"{threads}/{thread['id']}" for thread in ok(api.get(threads)))]
    return {path: api.get(path).raise_for_status().text for path in paths}


def empty(stack):
    stack.sql(f"TRUNCATE {', '.join(EVERYTHING)}")


def test_an_import_into_an_empty_database_gives_the_same_answers(stack, api):
    chats = varied(api)
    seeded(stack, 1, 120)
    before, stored = answers(api, chats), rows(stack, PROJECTIONS)
    exported = run(stack, "log", "export")
    definitions = set(stack.sql("SELECT * FROM definitions WHERE version IN (SELECT workflow_version FROM turns)"))
    empty(stack)
    stack.sql("DELETE FROM definitions WHERE definition LIKE '%clerk%' OR definition LIKE '%benchmark%'")

    assert run(stack, "log", "import", "-", input=exported) == "Imported 4 conversations; 0 skipped, 0 refused.\n"

    assert (answers(api, chats), rows(stack, PROJECTIONS)) == (before, stored)
    assert len(definitions) == 2 and definitions <= set(stack.sql("SELECT * FROM definitions"))
    assert all(line.isprintable() for line in exported.replace("\ufeff", "").split("\n"))
    assert chats[0].read()["history"][0]["content"] == AWKWARD
    assert chats[0].say(route="ask")["success"]


def test_an_import_overwrites_nothing_and_cancels_unfinished_turns(stack, api):
    kept, waiting, left_out = (api.conversation("shop") for _ in range(3))
    turn = waiting.say(route="close")
    [long] = seeded(stack, 1, 120)
    exported = run(stack, "log", "export", kept.id, waiting.id, long)
    kept.say()
    log = kept.log()
    for chat in (waiting, left_out):
        api.delete(chat.path)
    stack.sql(f"DELETE FROM conversations WHERE id = '{long}'")

    report = run(stack, "log", "import", "-", "--json", input=exported)

    assert (report["imported"], report["skipped"], report["cancelled"]) == (1, sorted([kept.id, long]), [waiting.id])
    assert (kept.log(), stored_ids(stack)) == (log, {kept.id, waiting.id, long})
    assert waiting.turn(turn["turnId"])["status"] == "cancelled"
    assert ok(api.get("/api/approvals")) == []
    assert waiting.say(route="ask")["success"]


@pytest.mark.parametrize("damage", [None, b"edited", b"\xff"])
def test_a_damaged_export_names_its_line_and_imports_no_half_conversation(stack, tmp_path, damage):
    first, second = sorted(seeded(stack, 2, 120))
    lines, file = run(stack, "log", "export").encode().splitlines(keepends=True), tmp_path / "export.jsonl"
    index = max(index for index, line in enumerate(lines) if b"change the plan" in line)
    rest = [lines[index].replace(b"change", damage), *lines[index + 1 :]] if damage else [lines[index][:90]]
    file.write_bytes(b"".join(lines[:index] + rest))
    empty(stack)

    assert f"export.jsonl, line {index + 1}: " in run(stack, "log", "import", file, code=1)
    assert stored_ids(stack) == {first}

    file.write_bytes(b"".join(lines))
    assert f"{first}  skipped" in run(stack, "log", "import", file)
    assert stored_ids(stack) == {first, second}


def test_every_whole_conversation_before_a_cut_is_imported(stack):
    ids = sorted(seeded(stack, 30, 1))
    exported = run(stack, "log", "export")
    empty(stack)

    report = run(stack, "log", "import", "-", "--json", input=exported[:-200], code=1)

    assert (report["imported"], report["error"]["line"]) == (29, exported[:-200].count("\n") + 1)
    assert stored_ids(stack) == set(ids[:-1])


@pytest.mark.parametrize("damage", ["data = '7'", "deflated = 'x'"])
def test_a_bad_log_is_exported_but_not_imported_and_the_rest_are(stack, damage):
    bad, sound = sorted(seeded(stack, 2, 1))
    stack.sql(f"UPDATE events SET {damage} WHERE conversation_id = '{bad}' AND version = 3")
    assert "replay --check" in run(stack, "log", "prompt", bad, code=1)
    exported = run(stack, "log", "export")
    empty(stack)

    assert f"{bad}  refused: line 4: " in run(stack, "log", "import", "-", input=exported, code=1)
    assert stored_ids(stack) == {sound}


def test_a_projection_with_no_log_is_not_taken_for_the_conversation(stack):
    seeded(stack, 1, 1)
    exported = run(stack, "log", "export")
    stack.sql("TRUNCATE events")
    assert "Run `turnlog replay`" in run(stack, "log", "import", "-", input=exported, code=1)


def test_the_samples_saved_by_a_windows_editor_give_the_answers_that_they_always_gave(stack, tmp_path):
    (file := tmp_path / "saved.jsonl").write_bytes(b"\xef\xbb\xbf" + SAMPLES.read_bytes().replace(b"\n", b"\r\n \r\n"))
    api = stack.client(key=stack.new_key("samples"))

    assert run(stack, "log", "import", file, "--json")["cancelled"] == SAMPLE_IDS[2:]

    chat, fork, one_shot = chats = [Conversation(api, id_) for id_ in SAMPLE_IDS]
    history = ["Refund my kettle.\u2028Merci, Zoé 🙂", '{"refunded":80}', "What is the weather?"]
    assert [message["content"] for message in chat.read()["history"]] == [*history, "I only help with orders."]
    assert [summary["title"] for summary in ok(api.get("/api/conversations"))] == ["Broken kettle", "Kettle"]
    assert (fork.read()["latestPlan"], fork.read()["usage"]) == (
        history[1],
        {"input": 300, "cached": 60, "output": 30, "cost": None},
    )
    turns = sorted(ok(api.get(f"{chat.path}/turns")), key=lambda turn: turn["version"])
    assert [turn["status"] for turn in turns] == [*["completed"] * 2, "failed", "cancelled", *["rejected"] * 2]
    assert [a["status"] for turn in turns for a in turn["approvals"]] == ["approved", "refused", "expired"]
    assert [step["output"] for turn in turns for step in turn["steps"]][1:] == ['{"approved":true}', "", "Your toas"]
    lines = [
        json.loads(line) for line in SAMPLES.read_text().rstrip().split("\n") if line.startswith('{"kind":"event"')
    ]
    served = [event for each in chats for event in each.log()][:-1]
    assert served == [{key: line[key] for key in served[0]} for line in lines]
    assert one_shot.log()[-1]["type"] == "turn.cancelled"
    assert "event: complete" in "".join(answers(api, chats).values())
    run(stack, "replay", "--check")


def test_a_file_that_is_missing_or_no_export_is_named(stack):
    assert "nowhere.jsonl: No such file" in run(stack, "log", "import", "nowhere.jsonl", code=1)
    assert "line 1: this is not the start" in run(stack, "log", "import", "-", input="a,b\n1,2\n", code=1)


def test_a_closed_pipe_ends_an_export_quietly(stack):
    seeded(stack, 1, 120)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*TURNLOG, "log", "export"], env=stack.environment("log"), **pipes) as process:
        assert json.loads(process.stdout.readline())["format"] == 1
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)
