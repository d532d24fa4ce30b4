"""Hand-offs, questions, branches, and what goes wrong on the way."""

import re

from playwright.sync_api import expect

from tests.support.model import Status, Tools


def test_a_customer_is_handed_over_and_answers_a_question_that_staff_only_answer_on_purpose(visit, stack, model, jwt):
    model.on("greeter", Tools(("transfer_to_cashier", {})))
    asking = [Tools(("ask_user", {"question": question})) for question in ("Which **order**?", "Cash?")]
    model.on("cashier", Tools(("read_ledger", {})), *asking, "Paid.", "Noted.")
    desk = stack.client(key=jwt).conversation("desk")
    customer = visit(desk, key=jwt)
    questions = customer.page.get_by_role("group", name="Question")

    customer.say("Pay me", "waiting")

    expect(customer.last.locator(".handoff")).to_have_text("greeter handed over to cashier")
    expect(questions.locator("strong")).to_have_text("order")
    customer.expect_dots(greeter="completed", cashier="waiting")
    customer.send("Number 7")
    expect(questions).to_contain_text(["Number 7", "Cash?"])

    staff = visit(desk, key=stack.key)
    expect(staff.page.locator("#as-staff")).to_contain_text(f"as staff in the conversation of {desk.read()['user']}")
    expect(staff.conversations.first).to_contain_text("waiting")
    staff.send("Be kind")
    expect(staff.queue).to_contain_text("from staff")
    staff.page.get_by_label("Answer the question for them").check()
    staff.send("By card")

    for tab in (customer, staff):
        expect(tab.page.locator(".reply")).to_have_text(["Paid.", "Noted."])
        expect(tab.page.locator(".answered")).to_have_text(["Number 7", "By card"])
        expect(tab.page.locator(".answerer + .answered")).to_have_text(["By card"])
        expect(tab.last.locator(".sender")).to_have_text("From staff")
    expect(staff.turns.first.get_by_role("list", name="Problems")).to_contain_text("The ledger is locked")
    expect(staff.turns.first.get_by_role("button", name="Edit the message")).to_have_count(0)
    not_theirs = ".troubles, .route, .line, .edit, #as-staff, #inspect, [title=Regenerate], [href='/docs']"
    expect(customer.page.locator(not_theirs)).to_have_count(0)


def test_200_branches_fold_into_one_row_and_a_delegate_is_under_its_caller(visit, api, model):
    model.on("caller 149", Status(400))
    model.on("chief", Tools(("checker", {"task": "Is it so?"})), "All is well.")
    (survey := api.conversation("survey")).say()
    tab = visit(survey)
    names = tab.last.locator(".step .name")
    expect(tab.last.locator("[data-agent=caller]")).to_contain_text("199 of 200")
    expect(tab.last.get_by_role("list", name="Problems")).to_contain_text("caller failed, and the turn went on")

    tab.last.get_by_text("Agent details").click()

    expect(names).to_have_text(["caller \N{MULTIPLICATION SIGN} 200", "chief", "checker"])
    expect(tab.last.locator(".nested .name")).to_have_text(["checker"])
    names.first.click()
    branches = tab.last.locator(".branches .nested")
    expect(branches.locator("> .hint")).to_have_text("1 failed · 199 done")
    expect(branches.locator(".name")).to_have_text([f"No. {number}" for number in (150, *range(1, 20))])
    tab.button("Show 20 more of 180").click()
    branches.get_by_text("No. 39", exact=True).click()
    expect(branches.locator(".markdown")).to_have_text("caller 38 1")


def test_a_wait_has_its_cause_and_a_fallback_and_a_retry_stay_on_the_card(visit, trip, model):
    model.on("finder", Status(429, "Slow down", {"Retry-After": "0"}))
    retried = model.hold("finder", "", "Sunny.")
    hanging = model.hold("pricer")
    trip.start("Go")
    tab = visit(trip, clock=True)
    wait, problems = tab.last.locator(".wait"), tab.last.get_by_role("list", name="Problems").get_by_role("listitem")

    expect(wait).to_contain_text(re.compile("Slow down.*Try 2 .*The turn waits until"))
    with tab.page.expect_response("**/stream"):
        tab.come_to_front()
    expect(tab.last.locator(".progress")).to_have_text("Waiting for the model")
    retried.release()
    tab.expect_dots(pricer="running")
    expect(wait).to_be_hidden()
    tab.skip(16)
    expect(wait).to_have_text(re.compile(r"pricer has had no answer from the model for \d+ s"))
    hanging.release()

    for _ in ("live", "read again"):
        tab.expect_turn("Go")
        expect(problems).to_contain_text(["The fallback route was taken.", "finder: a model call was retried"])
        tab.conversations.click()
