"""Customers with JWTs, and staff with a key."""

import time
from concurrent.futures import ThreadPoolExecutor

from tests.support.api import Api, Conversation, ok, until
from tests.support.model import Tools
from tests.support.waiting import eventually
from tests.system.end_users.desk import script_draft
from turnlog import Client
from turnlog.store.keys import create_key, revoke_key
from turnlog_gateway.auth.tokens import CLOCK_SKEW_SECONDS


def test_the_support_example_works_for_a_customer_and_staff(stack, model, with_jwt):
    model.on("shop's customers", Tools(("my_orders", {})), Tools(("refund", {"number": 1002})), "It is refunded.")
    token = with_jwt("ada").headers["Authorization"].removeprefix("Bearer ")
    with Client(stack.gateway.url, token) as ada, Client(stack.gateway.url, stack.key) as staff:
        chat = ada.create("support")
        turn = chat.send("Refund my teapot")
        assert (turn.status, turn.approvals[0].may_decide, list(ada.approvals())) == ("waiting", False, [])

        [approval] = staff.approvals(user="ada")
        assert (approval.user, approval.arguments) == ("ada", {"number": 1002})
        assert [(each.id, each.user) for each in staff.conversations(user="ada", status="waiting")] == [
            (chat.id, "ada")
        ]
        decided = staff.decide(approval, True, arguments={"number": 1001}, note="Wrong order.").result()

        assert decided.steps[0].tool_calls[1].result == "Refunded 40 EUR."
        assert (decided.approvals[0].approved_arguments, decided.approvals[0].note) == (
            {"number": 1001},
            "Wrong order.",
        )
        assert chat.follow(turn.turn_id).result().assistant_reply == "It is refunded."
        assert [each.status for each in staff.conversations(user="ada")] == ["idle"]
        assert list(staff.conversations(user="ada", status="running")) == list(staff.approvals(user="ada")) == []
    assert stack.cli("replay", "--check").returncode == 0


def test_an_unknown_filter_is_refused(api):
    error = ok(api.get("/api/approvals?usr=ada"), 422)["error"]
    assert error == "There is no query parameter 'usr'. There are: user, limit, cursor."


def test_a_filter_that_is_given_twice_is_refused(api):
    error = ok(api.get("/api/conversations?status=waiting&status=idle"), 422)["error"]
    assert error == "The query parameter 'status' takes one value."


def test_what_staff_write_is_not_the_customers(api, model, with_jwt):
    customer = with_jwt("written-to").conversation("plain")
    assert Conversation(api, customer.id).say("Your parcel is late.")["source"] == "owner"
    assert customer.say("Oh no")["source"] == "user"

    assert [message["source"] for message in customer.history()] == ["owner", "owner", "user", "user"]
    assert model.calls[-1].messages[1]["content"].endswith("not from the user.]\nYour parcel is late.")


def test_a_revoked_keys_stream_is_closed(stack, api, model):
    key_id, key = stack.with_database(lambda database: create_key(database, "acme"))
    script_draft(model)
    with Api(stack.gateway.url, key) as theirs, (chat := theirs.conversation("desk")).stream() as events:
        asked = until(events, "approval-required")[-1].data
        stack.with_database(lambda database: revoke_key(database, key_id))
        assert list(events) == []
    assert Conversation(api, chat.id).turn(asked["turnId"])["status"] == "waiting"


def test_a_stream_that_waits_lasts_as_long_as_its_jwt_is_accepted(api, model, with_jwt):
    script_draft(model)
    chat = with_jwt("late").conversation("desk")
    turn_id = chat.say()["turnId"]
    late = Conversation(with_jwt("late", exp=round(time.time()) + 2 - CLOCK_SKEW_SECONDS), chat.id)
    with late.follow(turn_id) as events:
        asked = until(events, "approval-required")[-1].data
        eventually(lambda: late.api.get(late.path).status_code == 401)
        ok(Conversation(api, chat.id).decide(asked))
        assert list(events) == []


def test_an_end_user_has_at_most_ten_turns_running(stack, model, with_jwt):
    customer = with_jwt("hasty")
    chats, holds = [customer.conversation("plain") for _ in range(30)], [model.hold("helper") for _ in range(12)]
    with ThreadPoolExecutor(30) as threads:
        answers = list(threads.map(lambda chat: chat.post(headers={"Prefer": "respond-async"}), chats))
    statuses = [answer.status_code for answer in answers]

    assert 0 < statuses.count(202) <= 10 and set(statuses) == {202, 429}
    assert with_jwt("patient").conversation("plain").start()
    assert stack.client(user="hasty").conversation("plain").start()
    for held in holds:
        held.release()
    eventually(lambda: not ok(stack.api.get("/api/conversations?status=running")))
