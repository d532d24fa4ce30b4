"""What another version of turnlog has written is left to a process that can read it, or mended from the log."""

import asyncio

import nats

from tests.support.api import Conversation
from tests.support.waiting import eventually

CHAT = "agents: {helper: {instructions: helper}}\nsteps: [helper]\n"
WORKFLOWS = {
    "later.yaml": CHAT,
    "never.yaml": CHAT + "limits: {turn_timeout: 1s}",
    "plain.yaml": CHAT,
    "restored.yaml": CHAT,
}


def set_format(stack, workflow, old, new):
    changed = f"replace(definition, '\"format\"\\:{old}', '\"format\"\\:{new}')"
    stack.sql(f"UPDATE definitions SET definition = {changed} WHERE definition::json ->> 'name' = '{workflow}'")


def test_a_turn_on_a_later_definition_waits_for_an_orchestrator_that_can_read_it(stack, api, model):
    set_format(stack, "later", 2, 99)
    chat = api.conversation("later")
    turn_id = chat.start()
    eventually(lambda: "workflow.too_new" in stack.logs())
    assert api.conversation("plain").say()["success"]
    assert (chat.turn(turn_id)["status"], len(model.calls)) == ("running", 1)

    set_format(stack, "later", 99, 2)
    assert chat.settled(turn_id)["success"]
    assert len(model.calls) == 2


def test_if_none_can_read_it_the_turn_still_ends(stack, api):
    set_format(stack, "never", 2, 99)
    assert api.conversation("never").say()["errorCode"] == "workflow.too_new"


def test_a_definition_that_a_restore_has_lost_is_stored_again_and_its_turn_goes_on(stack, api):
    chat = api.conversation("restored")
    stack.sql("DELETE FROM definitions WHERE definition::json ->> 'name' = 'restored'")

    assert chat.say()["success"]
    eventually(lambda: stack.logs().count("workflow.stored_again") == 1)


def test_if_no_gateway_has_a_missing_definition_its_turn_waits_and_then_fails(stack, api, tmp_path):
    (tmp_path / "lost.yaml").write_text(CHAT + "description: Only this gateway has it.")
    gateway = stack.add("gateway", TURNLOG_WORKFLOWS=str(tmp_path))
    stack.orchestrator.stop()
    recent, old = (stack.client(gateway).conversation("lost") for _ in range(2))
    recent_turn, old_turn = recent.start(), old.start()
    gateway.kill()
    stack.sql("DELETE FROM definitions WHERE definition LIKE '%Only this gateway%'")
    for chat, shift in (recent, "+"), (old, "-"):
        moved = f"{shift} interval '1 minute'"
        stack.sql(f"UPDATE events SET at = at {moved} WHERE conversation_id = '{chat.id}'")
        stack.sql(f"UPDATE conversations SET updated_at = updated_at {moved} WHERE id = '{chat.id}'")
    stack.orchestrator.start()

    assert Conversation(api, old.id).settled(old_turn)["errorCode"] == "workflow.missing"
    eventually(lambda: any(recent.id in line and "message.retried" in line for line in stack.logs().splitlines()))
    assert Conversation(api, recent.id).cancel(recent_turn)["status"] == "cancelled"


async def test_a_job_or_result_that_cannot_be_read_is_dropped_and_harms_no_turn(stack, api, model):
    chat, held = api.conversation("plain"), model.hold("helper")
    turn_id = chat.start()
    await asyncio.to_thread(held.wait)
    async with await nats.connect(stack.nats.url) as client:
        for lane in "jobs.plain.helper", "inbox.results.0":
            await client.jetstream().publish(f"turnlog.queue.{lane}.{chat.id}.{turn_id}.key", b'{"call":"helper@0/0"}')
    eventually(lambda: stack.logs().count("message.unreadable") == 2)
    held.release()
    assert chat.settled(turn_id)["success"]
    assert len(model.calls) == 1
