"""Staff find what waits for them, and decide it."""

from playwright.sync_api import expect

from tests.support.api import Conversation, ok
from tests.support.model import Tools

ORDER = 2**53 + 1
REFUND = Tools(("refund", {"order": ORDER, "reason": "Broken"}))
POLL_SECONDS = 5


def ask_for_refund(api, model, workflow="shop", message="Refund me"):
    """The conversation, and its open approval."""
    model.on({"shop": "clerk", "till": "teller"}[workflow], REFUND)
    conversation = api.conversation(workflow)
    [approval] = conversation.say(message)["approvals"]
    return conversation, approval


def items_of(tab):
    return tab.page.locator(".inbox-item")


def card_in(place):
    return place.get_by_role("group", name="Approval")


def test_what_waits_is_counted_marked_and_listed_with_who_asks(visit, stack, model, key):
    tab = visit()
    expect(tab.page.locator(".choice").first).to_be_visible()
    expect(tab.page.get_by_text("Your conversations will be listed here.")).to_be_visible()
    inbox = tab.page.get_by_role("link", name="Inbox")
    expect(inbox).to_be_hidden()
    till, _ = ask_for_refund(stack.client(key=key, user="ada"), model, "till", "My teapot <b>broke</b>")
    model.on("clerk", REFUND)
    ok(stack.client(key=key, user="bob").post("/api/runs", json={"workflow": "shop", "message": "Just once"}))

    tab.page.locator("body").dispatch_event("visibilitychange", {"bubbles": True})

    expect(inbox).to_have_text("Inbox 2 waiting")
    expect(tab.conversations.locator(".mark")).to_have_text(["waiting"])
    inbox.click()
    items = items_of(tab)
    expect(items.get_by_role("heading")).to_have_text(["ada", "bob"])
    expect(items.locator("blockquote")).to_have_text(["My teapot <b>broke</b>", "Just once"])
    expect(card_in(items.first).locator("dd")).to_have_text(["refund", str(ORDER), "Broken"])
    items.first.get_by_text("What the agents did").click()
    expect(items.first.locator(".markdown")).to_have_text("teller 2")

    items.last.get_by_role("button", name="Approve").press("Enter")

    expect(card_in(items.last)).to_have_attribute("data-status", "approved")
    expect(card_in(items.last)).to_be_focused()
    expect(inbox).to_have_text("Inbox 1 waiting")

    items.first.get_by_label("Private note").fill("Third time this year")
    items.first.get_by_role("link", name="Open conversation").click()
    expect(card_in(tab.last)).to_contain_text("For ada")
    expect(tab.page.get_by_label("Private note")).to_have_value("Third time this year")
    tab.button("Refuse").click()

    expect(tab.turns).to_have_count(2)
    expect(card_in(tab.page)).to_contain_text("Private note: “Third time this year”")
    expect(tab.page.locator(".too-late")).to_be_hidden()
    expect(inbox).to_have_text("Inbox")
    expect(tab.conversations.locator(".mark")).to_have_count(0)
    expect(tab.last).to_have_attribute("data-status", "completed")
    assert "Third time" in str(till.log())
    assert not any("Third time" in call.text for call in model.calls)


def test_edited_arguments_are_checked_and_then_used(visit, api, model):
    shop, approval = ask_for_refund(api, model)
    tab = visit("/inbox")
    card = card_in(tab.page)
    tab.button("Edit arguments").press("Enter")
    expect(card.get_by_label("order")).to_be_focused()
    card.get_by_label("order").fill("the blue one")
    card.get_by_label("Feedback").fill("Say that it was another order")

    tab.button("Approve as edited").click()

    expect(card.get_by_role("alert")).to_contain_text("The arguments do not fit refund")
    tab.page.reload()
    expect(card.get_by_label("order")).to_have_value("the blue one")
    card.get_by_label("order").fill(str(ORDER + 2))

    tab.button("Approve as edited").click()

    expect(card.locator("del, ins")).to_have_text([f"asked: {ORDER}", f"approved: {ORDER + 2}"])
    expect(tab.page.get_by_text("Nothing waits for a decision.")).to_be_visible()
    assert shop.settled(approval["turnId"])["status"] == "completed"
    assert f"Refunded {ORDER + 2}" in model.calls[-1].text
    assert "Say that it was another order" in model.calls[-1].text


def test_an_argument_is_removed_and_another_added_with_the_customers_answer_in_view(visit, api, model):
    model.on("clerk", Tools(("ask_user", {"question": "How broken?"})), REFUND)
    (shop := api.conversation("shop")).say("Refund me")
    turn_id = shop.say("Only chipped")["turnId"]
    tab = visit("/inbox")
    card, keyboard = card_in(tab.page), tab.page.keyboard
    expect(items_of(tab).get_by_role("group", name="Question")).to_have_text("How broken? Only chipped")
    tab.button("Edit arguments").click()

    tab.button("Remove reason").press("Enter")
    keyboard.type("percent\n")
    expect(card.get_by_label("percent")).to_be_focused()
    keyboard.type("50")
    expect(card).to_contain_text("Removed: reason")
    with tab.page.expect_request("**/decision") as decision:
        tab.button("Approve as edited").click()

    assert decision.value.post_data_json["arguments"] == {"order": ORDER, "percent": 50}
    expect(card.get_by_role("alert")).to_contain_text("percent")
    tab.button("Remove percent").click()
    tab.button("Approve as edited").click()
    expect(card.locator("del")).to_have_text(["asked: Broken"])
    assert shop.settled(turn_id)["approvals"][0]["approvedArguments"] == {"order": ORDER}


def test_whoever_comes_too_late_is_told_and_keeps_their_text(visit, api, model):
    (clicked, first), (polled, second), (deleted, _) = (ask_for_refund(api, model, "till") for _ in range(3))
    tab = visit("/inbox", clock=True)
    items = items_of(tab)
    for number in range(3):
        items.nth(number).get_by_label("Private note").fill(f"Note {number}")
    still_open = ok(api.get("/api/approvals"))
    tab.page.route("**/api/approvals?*", lambda route: route.fulfill(json=still_open))
    ok(clicked.decide(first, approve=False))

    items.first.get_by_role("button", name="Approve").click()

    expect(card_in(items.first)).to_have_attribute("data-status", "refused")
    expect(items.first.get_by_role("alert")).to_contain_text("Someone else decided first.")

    items.nth(1).get_by_label("Private note").focus()
    ok(polled.decide(second))
    api.delete(deleted.path)
    tab.page.unroute("**/api/approvals?*")
    tab.skip(POLL_SECONDS)

    expect(items.locator(".too-late dd")).to_have_text(["Note 0", "Note 1", "Note 2"])
    expect(card_in(items.nth(1))).to_have_attribute("data-status", "approved")
    expect(card_in(items.nth(1))).to_be_focused()
    expect(items.last).to_contain_text("Its conversation has been deleted.")
    items.first.get_by_role("button", name="Dismiss").press("Enter")
    expect(items.first.locator(".too-late")).to_be_hidden()
    expect(card_in(items.first)).to_be_focused()


def test_a_decision_after_the_expiry_is_told_so(visit, api):
    hasty = api.conversation("hasty")
    with hasty.stream() as events:
        tab = visit()
        [approval] = [event.data for event in events if event.name == "approval-required"]
    as_it_was = hasty.turn(approval["turnId"]) | {"approvals": [approval]}
    turn_url = f"**/turns/{approval['turnId']}"
    tab.page.route("**/api/approvals?*", lambda route: route.fulfill(json=[approval]))
    tab.page.route(turn_url, lambda route: route.fulfill(json=as_it_was))
    tab.page.get_by_role("link", name="Inbox").click()
    tab.page.get_by_label("Feedback").fill("Well written")
    tab.page.unroute(turn_url)

    tab.button("Approve").click()

    expect(card_in(tab.page)).to_have_attribute("data-status", "expired")
    expect(card_in(tab.page).get_by_role("alert")).to_contain_text("It expired before you decided.")
    expect(tab.page.locator(".too-late dd")).to_have_text("Well written")


def test_an_end_user_has_none_of_it(visit, stack, model, jwt):
    customer = stack.client(key=jwt)
    till, approval = ask_for_refund(customer, model, "till")
    shop, _ = ask_for_refund(customer, model)
    tab = visit("/inbox", key=jwt)
    expect(tab.page).to_have_url("/")

    tab.page.locator(f'[href="/c/{shop.id}"]').click()

    expect(card_in(tab.page).get_by_role("button")).to_have_text(["Refuse", "Approve"])
    expect(card_in(tab.page).get_by_role("textbox")).to_have_count(1)
    expect(tab.page.locator(".staff-links, .count")).to_have_count(0)
    tab.page.locator(f'[href="/c/{till.id}"]').click()
    expect(card_in(tab.page)).to_have_text("Waiting for staffToolrefund")

    as_staff = Conversation(stack.api, till.id)
    [decided] = ok(as_staff.decide(approval, note="A regular", arguments={"order": 7, "reason": "Goodwill"}))[
        "approvals"
    ]
    as_staff.settled(decided["followedBy"])
    tab.page.reload()

    expect(card_in(tab.page)).to_have_text("Approvedby staffToolrefund")
