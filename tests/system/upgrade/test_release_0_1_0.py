"""This version takes over what release 0.1.0 stored. `tests/fixtures/record_release.py` shows what is in it."""

import subprocess

import pytest

from tests.support.api import Conversation, ok
from tests.support.pictures import png
from tests.support.release import Release, answer_to, tool_calls
from tests.support.stack import Stack

RELEASE = Release("0.1.0")
RECORDING = RELEASE.recording()
CONVERSATIONS = RECORDING["finished"] | RECORDING["unfinished"]
STREAM_EVENTS = {
    "init",
    "route",
    "agent-start",
    "content",
    "tool-call",
    "tool-result",
    "approval-required",
    "approval-decided",
    "agent-complete",
    "plan-final",
    "clarified",
    "error",
    "complete",
}

SEARCHES = {
    "bills BOTH": ["Pay both bills."],
    "landlord write": ["Write to my landlord.", "To the landlord"],
    "the landlord": ["To the landlord"],
}


def titles(api, query):
    return [row["title"] for row in ok(api.get("/api/conversations", params={"q": query}))]


def differences(recorded, given, where):
    """Objects may have gained keys, and conversations a title. Everything else must be as recorded."""
    if recorded is None and where.endswith(".title"):
        return
    if isinstance(recorded, dict) and isinstance(given, dict):
        for key, value in recorded.items():
            if key in given:
                yield from differences(value, given[key], f"{where}.{key}")
            else:
                yield f"{where}.{key} is missing"
    elif isinstance(recorded, list) and isinstance(given, list):
        if len(given) != len(recorded):
            yield f"{where} has {len(given)} items, not {len(recorded)}"
            return
        for index, value in enumerate(recorded):
            yield from differences(value, given[index], f"{where}[{index}]")
    elif given != recorded or isinstance(given, bool) != isinstance(recorded, bool):
        yield f"{where} is {given!r}, not {recorded!r}"


def changed_answers(api, requests):
    changes = []
    for request in requests:
        answer = answer_to(api, request)
        if request["path"].endswith("/stream"):
            answer = [event for event in answer if event["name"] in STREAM_EVENTS]
        changes += differences(request["answer"], answer, f"{request['path']}: answer")
    return changes


def requests_about(conversations):
    return [request for conversation in conversations.values() for request in conversation["requests"]]


def assert_succeeded(command):
    assert command.returncode == 0, command.stdout + command.stderr


class UpgradedStack(Stack):
    """Looks at the data before an orchestrator starts, since the running turn then goes on by itself."""

    def before_start(self):
        psql = [self.postgres.program("psql"), "--no-psqlrc", "--set=ON_ERROR_STOP=1", self.postgres.url]
        assert_succeeded(subprocess.run(psql, input=RELEASE.read("dump.sql"), capture_output=True, encoding="utf-8"))
        assert_succeeded(self.cli("migrate"))
        self.first_replay = self.cli("replay", "--check")

        gateway = self.add("gateway")
        api = self.client(gateway, RECORDING["apiKey"])
        self.changes = changed_answers(api, RECORDING["lists"] + requests_about(CONVERSATIONS))
        self.found = {query: titles(api, query) for query in SEARCHES}
        gateway.kill()
        self.services.remove(gateway)

        self.model.on("packer", "Packed again")
        self.model.on("porter", "Shipped")
        self.model.on("foreman", {"done": True})


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with UpgradedStack(tmp_path_factory.mktemp("stack"), RELEASE.workflows()) as running:
        yield running


@pytest.fixture
def api(stack):
    """With the key that the release made. The model is not reset, so it keeps every call since the upgrade."""
    yield stack.client(key=RECORDING["apiKey"])
    print(stack.logs())


def stored(api, name):
    return Conversation(api, CONVERSATIONS[name]["id"])


def last_turn(conversation):
    return ok(conversation.api.get(f"{conversation.path}/turns"))[-1]


def approve(conversation):
    turn = last_turn(conversation)
    ok(conversation.decide(turn["approvals"][0]))
    return conversation.settled(turn["turnId"])


def prompts(stack, message):
    """The model calls since the upgrade whose prompt holds this message."""
    return [call for call in stack.model.calls if message in call.text]


def agents(calls):
    return sorted(call.system.splitlines()[0] for call in calls)


def test_the_api_gives_the_stored_key_the_same_answers(stack):
    assert stack.changes == []


def test_the_migrated_projections_follow_from_the_log(stack):
    assert_succeeded(stack.first_replay)


def test_stored_conversations_are_found_by_their_titles_and_first_messages(stack):
    assert stack.found == SEARCHES


def test_a_running_turn_repeats_only_its_calls_in_flight(stack, api):
    depot = stored(api, "running")
    turn = depot.settled(last_turn(depot)["turnId"])

    assert turn["plan"] == "Counted twice; Packed again; Shipped"
    calls = prompts(stack, "Clear the depot.")
    assert agents(calls) == ["foreman", "packer", "porter"]
    assert tool_calls(stack, depot.id) == [RECORDING["toolInFlight"]]
    [porter] = [call for call in calls if call.matches("porter")]
    assert [message["content"] for message in porter.messages[-2:]] == ['{"topic":"address"}', "Shipped the box."]


def test_a_turn_that_awaits_a_tool_approval_goes_on_and_then_one_that_was_queued_behind_it(stack, api):
    bank = stored(api, "tool approval")
    queued = bank.start("Is that all?", onBusy="queue")
    turn = approve(bank)

    assert turn["status"] == "completed"
    assert [call["result"] for call in turn["steps"][0]["toolCalls"]] == ["Paid 5.", "Paid 500."]
    assert [call["tool"] for call in tool_calls(stack, bank.id)] == ["pay"]
    assert bank.settled(queued)["success"]
    assert ["Is that all?" in call.text for call in prompts(stack, "Pay both bills.")] == [False, True]


def test_a_turn_that_awaits_an_approval_step_in_a_branch_goes_on(stack):
    ann = stack.client(key=RECORDING["apiKey"], user="ann")
    assert approve(stored(ann, "approval step"))["status"] == "completed"

    calls = prompts(stack, "A memo that waits.")
    assert agents(calls) == ["sender"]
    assert "The old draft" in calls[0].text


def test_a_repeated_idempotency_key_gives_the_original_result(stack, api):
    assert changed_answers(api, RECORDING["keyed"]) == []
    assert prompts(stack, "A keyed memo.") == prompts(stack, "Run once.") == []


def test_a_new_turn_sees_the_history_the_plan_the_kept_outputs_and_the_inputs(stack, api):
    assert stored(api, "letter").say("Mention the keys.", route="write")["success"]

    [writer] = [call for call in prompts(stack, "Mention the keys.") if call.matches("writer")]
    assert "Write in Dutch, in a plain tone." in writer.system
    for text in (
        "Tell me a joke.",
        "I only write letters.",
        "Task: Write to my landlord.",
        "Changes: Mention the rent. / Mention the boiler. route=write / Mention the keys.",
        "Plan: Third letter.",
        "The rent is 900.",
        "The boiler is broken.",
    ):
        assert text in writer.text
    for text in ("The lease began in May.", "This fact is of a failed turn.", "The roof leaks."):
        assert text not in writer.text


def test_a_new_turn_is_told_of_a_payment_in_a_failed_turn(stack, api):
    assert stored(api, "payments").say("What was paid?")["success"]
    assert "Paid 70." in prompts(stack, "What was paid?")[0].text


def test_a_new_turn_keeps_to_the_window_that_the_conversation_has_learned(stack, api):
    assert stored(api, "overflow").say("Message 6.")["success"]

    calls = prompts(stack, "Message 6.")
    assert agents(calls) == ["left", "right"]
    assert all("Message 5." in call.text and "Message 1." not in call.text for call in calls)


def test_a_stored_conversation_takes_an_edit_of_an_old_turn_with_a_file_and_a_queue(stack, api):
    letter = stored(api, "letter")
    [old] = [turn for turn in ok(api.get(f"{letter.path}/turns")) if turn["message"].startswith("Mention the boiler.")]
    file = {"fileId": ok(api.post("/api/files?name=door.png", content=png()), 201)["fileId"]}
    held = stack.model.hold("writer", "Edited ", "letter.")

    edit = letter.start("Mention the door.", route="write", replaces=old["turnId"], attachments=[file])
    held.wait()
    queued = letter.start("Mention the bell.", route="write", onBusy="queue")
    ok(letter.post("Ask for an answer.", delay="1d"), 202)
    held.release()

    assert letter.settled(queued)["success"] and letter.turn(old["turnId"])["replacedBy"] == edit
    [writer] = [call for call in prompts(stack, "Mention the bell.") if call.matches("writer")]
    for text in ("Mention the rent. / Mention the door. / Mention the bell.", "Plan: Edited letter.", "rent is 900."):
        assert text in writer.text
    assert "boiler" not in writer.text + str(letter.history()) and len(writer.files) == 1


def test_the_projections_follow_from_the_log_after_the_turns_above(stack):
    assert_succeeded(stack.cli("replay", "--check"))


def test_the_export_imports_and_gives_the_same_answers(stack, tmp_path):
    stack.sql("CREATE DATABASE imported")
    database = {"TURNLOG_DATABASE_URL": f"{stack.postgres.url.rpartition('/')[0]}/imported"}
    stack.orchestrator.stop()  # Or a gateway on another database would refuse to share its NATS.
    export = tmp_path / "export.jsonl"
    export.write_text(RELEASE.read("export.jsonl"), encoding="utf-8")

    assert_succeeded(stack.cli("migrate", **database))
    assert_succeeded(stack.cli("log", "import", export, **database))
    assert_succeeded(stack.cli("replay", "--check", **database))

    key = stack.cli("keys", "create", "acme", **database).stdout.strip()
    api = stack.client(stack.add("gateway", **database), key)
    assert changed_answers(api, requests_about(RECORDING["finished"])) == []
