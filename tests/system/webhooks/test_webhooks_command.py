"""`turnlog webhooks`, and the examples of its page."""

import socket
import subprocess
import sys

import httpx2
import pytest

from tests.support.doc_examples import example
from tests.system.operators.shop import run
from tests.system.webhooks.outbox import backlog, settled, stored
from turnlog.domain.errors import Conflict
from turnlog.store.webhooks.endpoints import MAX_PER_OWNER, add_webhook

UNKNOWN = "00000000-0000-0000-0000-000000000000"


def test_the_documented_receiver_takes_what_the_documented_commands_send_it(stack, tmp_path):
    (tmp_path / "receiver.py").write_text(example("webhooks.md", "A receiver", "python").code)
    commands = example("webhooks.md", "Webhooks", "sh")
    api = stack.client(key=stack.new_key("dev"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/turnlog"
        code = commands.code.replace("http://127.0.0.1:9000/turnlog", url)
        assert url in code
        commands = commands._replace(code=code + "printenv WEBHOOK_SECRET")
        secret = commands.run(tmp_path, **stack.environment("webhooks")).split()[-1]
        serve = [sys.executable, "-m", "uvicorn", "receiver:app", "--no-access-log", "--fd", str(listener.fileno())]
        options = {"env": {"WEBHOOK_SECRET": secret}, "pass_fds": [listener.fileno()], "cwd": tmp_path}
        with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True, **options) as process:
            try:
                assert httpx2.post(url, json={}, trust_env=False, timeout=60).status_code == 401
                chat = api.conversation("careful")
                [approval] = [chat.say() for _ in range(3)][-1]["approvals"]
                settled(stack)
                [(delivery,)] = stored(stack)
                run(stack, "webhooks", "deliveries", "--id", delivery, "--retry")
                settled(stack)
            finally:
                process.terminate()
            assert process.stdout.read() == f"Please decide {approval['approvalId']}\n"
    assert stored(stack, "attempts, last_result") == [(2, "204 No Content")]


def test_filters_choose_what_is_listed_and_retried_and_remove_takes_the_deliveries(stack, receivers):
    ours, theirs = receivers(events=["turn.failed"], listening=False), receivers("other", listening=False)
    for receiver, count in ((ours, 3), (theirs, 1)):
        backlog(stack, receiver, count, due="NULL")
    stack.sql("UPDATE webhook_deliveries SET status = 'failed', finished_at = now()")
    [(delivered, conversation), *_] = stored(stack, "id, conversation_id")
    stack.sql(f"UPDATE webhook_deliveries SET status = 'delivered' WHERE id = '{delivered}'")

    [listed] = run(stack, "webhooks", "list", "--owner", "acme", "--json")
    assert (listed["id"], listed["url"], listed["events"]) == (ours.id, f"http://{ours.host}/...", ["turn.failed"])
    [found] = run(stack, "webhooks", "deliveries", "--conversation", conversation, "--json")
    assert found["id"] == delivered
    assert run(stack, "webhooks", "deliveries", "--owner", "acme", "--retry", "--json") == {"retried": 2}
    assert stored(stack, "webhook_id", "status = 'pending'") == [(ours.id,)] * 2

    assert run(stack, "webhooks", "remove", ours.id) == f"Removed webhook {ours.id}.\n"
    assert stored(stack, "webhook_id") == [(theirs.id,)]


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (["add", "URL", "acme"], "must start with https://"),
        (["add", " ", "URL"], "owner's name"),
        (["add", "acme", "URL", "--events", "turn.complete"], "no event 'turn.complete'. There are: turn.completed"),
        (["add", "acme", "URL", "--events", ""], "no event ''"),
        (["add", "acme", "--events", "turn.failed", "question.asked", "URL"], "commas between events"),
        (["remove", "URL"], "no webhook of that name"),
        (["deliveries", "\x1b[2J"], "no webhook of that name"),
        (["deliveries", "--id", UNKNOWN, "--retry"], "no such delivery"),
        (["deliveries", "--retry", "--limit", "5"], "Leave out --limit"),
    ],
)
def test_bad_arguments_are_refused_with_their_cause_and_no_url(stack, receivers, arguments, error):
    url = f"http://ann:xyzzy@{receivers(None).host}/xyzzy"
    said = run(stack, "webhooks", *(url if argument == "URL" else argument for argument in arguments), code=1)
    assert error in said and "xyzzy" not in said and "\x1b" not in said
    assert stack.sql("SELECT owner FROM webhooks") == [("bystander",)]


def test_an_owner_has_a_limited_number_of_webhooks(stack, receivers):
    async def add_too_many(database):
        for _ in range(MAX_PER_OWNER + 1):
            await add_webhook(database, "acme", url, ["turn.failed"])

    url = receivers(None).url
    with pytest.raises(Conflict, match="Remove one first"):
        stack.with_database(add_too_many)
    assert stack.sql("SELECT count(*) FROM webhooks WHERE owner = 'acme'") == [(MAX_PER_OWNER,)]
