"""The app with an end user's JWT, and the owner in their conversation."""

import pytest
from playwright.sync_api import expect

from tests.support.api import Conversation, ok
from tests.support.model import Tools


def test_an_end_user_is_offered_only_what_they_can_use(visit, model, jwt):
    model.on("finder", Tools(("look_up", {"place": "Rome"})), "Sunny.")
    held = model.hold("writer", "", "# Rome")
    tab = visit(key=jwt)
    responses = tab.listen("response")
    tab.page.locator(".choice", has_text="trip").click()

    tab.say("Plan Rome", "running")

    expect(tab.page.get_by_text("The document will appear here")).to_be_visible()
    held.release()
    tab.expect_turn("Plan Rome")
    expect(tab.plan).to_have_text("Rome")
    tab.unfold(tab.last)
    expect(tab.last.locator(".tool")).to_have_text("look_up")
    assert [word for word in ("token", "null", "undefined", "NaN", "Model") if word in tab.last.inner_text()] == []
    expect(tab.button("Event log and threads")).to_be_hidden()
    expect(tab.page.get_by_label("Provider")).to_be_hidden()
    tab.button("Fork").click()
    expect(tab.conversations).to_have_count(2)
    assert [response.url for response in responses if response.status >= 400] == []


def test_an_end_user_waits_for_staff_and_then_reads_what_was_held(visit, stack, model, jwt):
    model.on("assessor", Tools(("look_up", {"place": "Rome"})), "We will pay.")
    held = model.hold("payer")
    claim = stack.client(key=jwt).conversation("claims")
    tab = visit(claim, key=jwt)
    expect(tab.page.get_by_label("Provider").locator("option")).to_have_text(["Default provider", "drip · slow"])
    tab.send("Pay me")
    card = tab.page.get_by_role("group", name="Approval")
    expect(card).to_have_text("Waiting for staff")
    tab.unfold(tab.last)
    expect(tab.last.locator(".tool")).to_have_text("look_up")
    expect(tab.last).not_to_contain_text("We will pay.")

    as_staff = Conversation(stack.api, claim.id)
    as_staff.decide(as_staff.turn(as_staff.read()["activeTurn"]["turnId"])["approvals"][0])

    expect(card).to_have_text("Approvedby staff")
    expect(tab.last.locator(".reply")).to_have_text("We will pay.")
    held.release()
    tab.expect_turn("Pay me")
    tab.unfold(tab.last)
    expect(tab.last.locator(".tool pre")).to_have_text(['{ "place": "Rome" }', "Found Rome"])
    tab.button("Event log and threads").click()
    expect(tab.page.locator("dialog .segments button")).to_have_text(["Threads"])
    expect(tab.page.locator("dialog summary strong")).to_have_text(["assessor", "payer"])


def test_staffs_message_is_not_the_customers_and_only_staff_read_an_exception(visit, stack, model, jwt):
    model.on("assessor", Tools(("read_ledger", {})), "Unsure.")
    claim = stack.client(key=jwt).conversation("claims")
    Conversation(stack.api, claim.id).say("Once more")
    customer, staff = visit(claim, key=jwt), visit(claim, key=stack.key)
    expect(customer.last).to_contain_text("Waiting for staff")

    staff.button("Refuse").click()

    for tab in (customer, staff):
        tab.expect_turn("Once more", "rejected")
        expect(tab.last.locator(".sender")).to_have_text("From staff")
        tab.unfold(tab.last)
    expect(staff.last.locator(".tool pre").last).to_contain_text("The ledger is locked")
    expect(staff.box).to_have_value("Once more")
    expect(customer.last).not_to_contain_text("locked")
    expect(customer.button("Try again")).to_be_hidden()
    expect(customer.box).to_be_empty()
    customer.send("Why?")
    expect(customer.turns).to_have_count(2)
    expect(customer.last.locator(".sender")).to_be_hidden()


@pytest.mark.slow
def test_the_bundled_workflows_open_their_tool_calls_and_nothing_else(visit, stack, model, jwt, tmp_path):
    """End users are offered them only by a gateway that has no workflows of its own."""
    gateway = stack.add("gateway", TURNLOG_WORKFLOWS=str(tmp_path))
    api = stack.client(gateway, jwt)
    opened = {each["name"]: each["see"] for each in ok(api.get("/api/workflows"))}
    assert opened == {"blog": ["tools"], "panel": [], "travel": ["tools"]}
    model.on("count_words", Tools(("count_words", {})), '{"approved": true, "notes": ""}')
    tab = visit(f"{gateway.url}/c/{api.conversation('blog').id}", key=None)
    tab.enter_key(jwt)

    tab.say("Write about trees")

    expect(tab.plan).to_be_visible()
    tab.unfold(tab.last)
    expect(tab.last.locator(".tool h4")).to_have_text(["Arguments", "Result"])
    gateway.kill()
