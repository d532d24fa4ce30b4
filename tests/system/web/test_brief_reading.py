"""What the app reads in the place of whole conversations and turns."""

from tests.support.api import Conversation, ok
from tests.support.model import Tools
from tests.support.waiting import eventually


def test_a_brief_conversation_and_its_brief_turns_hold_no_long_text(api, model):
    long = "x" * 300
    model.on("finder", Tools(("look_up", {"place": long})), long)
    model.on("writer", long)
    trip = api.conversation("trip")
    whole = trip.say("Plan Rome")

    left_out = {"history": [], "hasEarlierHistory": True, "latestPlan": None}
    assert trip.read(brief=True) == trip.read() | left_out
    [turn] = ok(api.get(f"{trip.path}/turns?brief=true"))
    assert turn | {"steps": None} == whole | {"steps": None, "plan": long[:200]}
    assert [step["output"] for step in turn["steps"]] == ["", "", ""]
    [call] = turn["steps"][0]["toolCalls"]
    assert (call["arguments"], call["result"]) == (None, f"Found {long}"[:200])
    assert ok(api.get(f"{trip.path}/turns/{turn['turnId']}/plan")) == {"text": long, "notice": None}


def test_the_versions_are_paged_and_leave_out_replies_and_replaced_turns(api, stack, trip):
    reply = trip.say("Why?", route="clarify")
    trip.say("Oslo", replaces=trip.say("Olso")["turnId"])
    trip.say("Lima")

    pages = [[each["message"] for each in page] for page in api.pages(f"{trip.path}/plans?limit=2")]

    assert pages == [["Plan Rome", "Oslo"], ["Lima"]]
    assert ok(api.get(f"{trip.path}/turns/{reply['turnId']}/plan")) == {"text": None, "notice": None}
    for path in ("plans", f"turns/{reply['turnId']}/plan"):
        assert ok(stack.api.get(f"{trip.path}/{path}"), 404)["code"] == "conversation.not_found"


def test_an_end_user_is_not_told_a_schedules_message_or_the_owners_inputs(stack, model, jwt):
    customer = stack.client(key=jwt)
    trip = customer.conversation("trip")
    Conversation(stack.api, trip.id).post("Sell them more", delay=0.001)

    [version] = eventually(lambda: ok(customer.get(f"{trip.path}/plans")))

    assert (version["source"], version["message"]) == ("schedule", "")
    for api, expected in ((customer, []), (stack.api, ["lines", "reader"])):
        names = {each["name"]: each["inputNames"] for each in ok(api.get("/api/workflows"))}
        assert (names["letter"], names["desk"]) == (expected, ["language"])
