"""Turns, as they look in the browser."""

import re

from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.model import Cut, Tools

OLD_PLAN = "Rome The hotel costs 200 a night."


def test_a_first_plan_streams_into_its_pane_and_is_all_there_after_a_reload(visit, model):
    model.on("finder", Tools(("look_up", {"place": "Rome"})), "It is **sunny**.")
    held = model.hold("writer", "# Rome\n\nDay 1.", " Day 2.")
    tab = visit()
    tab.page.locator(".choice", has_text="trip").click()
    tab.button("Two days in Rome").click()

    expect(tab.plan).to_have_text("Rome Day 1.")
    expect(tab.page.get_by_text("Draft", exact=True)).to_be_visible()
    tab.expect_dots(finder="completed", pricer="completed", writer="running")
    held.release()
    expect(tab.plan).to_have_text("Rome Day 1. Day 2.")
    expect(tab.conversations).to_contain_text(["Two days in Rome"])
    expect(tab.box).to_be_empty()
    expect(tab.page).to_have_url(re.compile(r"/c/[0-9a-f-]{36}$"))

    for _ in ("live", "reloaded"):
        tab.expect_turn("Two days in Rome")
        expect(tab.plan.get_by_role("heading")).to_have_text("Rome")
        expect(tab.last.locator(".route")).to_have_text("full")
        tab.unfold(tab.last)
        finder = tab.last.locator(".step").first
        expect(finder.locator("summary").first).to_contain_text(re.compile(r"finder.*\d m?s30 tokens"))
        expect(finder.locator("strong")).to_have_text("sunny")
        expect(finder.locator(".tool pre")).to_have_text(['{ "place": "Rome" }', "Found Rome"])
        lefts = [bar.bounding_box()["x"] for bar in tab.last.locator(".track i").all()]
        assert lefts[0] < lefts[1] < lefts[2]
        tab.page.reload()


def test_a_rebudget_dims_the_skipped_agent_and_keeps_the_earlier_version(visit, trip, model):
    model.on("writer", cheaper := "# Rome\n\nThe hotel costs 90 a night.")
    tab = visit(trip)

    tab.say("Cheaper route=rebudget")

    tab.expect_dots(finder="skipped", pricer="completed", writer="completed")
    expect(tab.plan).to_contain_text("costs 90")
    tab.button("Copy the document").click()
    expect(tab.page.get_by_role("status")).to_have_text("Copied.")
    assert tab.page.evaluate("navigator.clipboard.readText()") == cheaper
    with tab.page.expect_download() as download:
        tab.button("Download the document").click()
    assert (download.value.suggested_filename, download.value.path().read_text()) == ("plan-rome-v2.md", cheaper)
    tab.button("Changes").click()
    expect(tab.page.locator("del, ins")).to_have_text(["200", "90"])
    tab.versions.select_option(label="Version 1 · Plan Rome")
    expect(tab.plan).to_have_text(OLD_PLAN)
    expect(tab.plan).to_be_visible()


def test_changes_are_the_words_that_changed_even_after_a_new_paragraph(visit, api, model):
    days = [f"On day {day} walk to sight{day}, then eat at inn{day} for PRICE euros." for day in range(6)]
    model.on("writer", "\n\n".join(days).replace("PRICE", "20"), "\n\n".join(["Pack.", *days]).replace("PRICE", "30"))
    trip = api.conversation("trip")
    for message in ("Rome", "Dearer"):
        trip.say(message)
    tab = visit(trip)

    tab.button("Changes").click()

    expect(tab.page.locator("del")).to_have_text(["20"] * 6)
    expect(tab.page.locator("ins")).to_have_text(["Pack.", *["30"] * 6])


def test_a_question_leaves_the_plan_alone(visit, trip, model):
    held = model.hold("writer", "It is **200**", " a night.")
    tab = visit(trip)
    expect(tab.plan).to_have_text(OLD_PLAN)
    tab.watch(tab.page.locator("#plan"))

    tab.say("How much? route=clarify", "running")
    expect(tab.last.locator(".reply")).to_have_text("It is 200")
    held.release()

    expect(tab.last.locator(".reply")).to_have_text("It is 200 a night.")
    tab.expect_turn("How much? route=clarify")
    assert tab.redraws() == 0


def test_double_clicks_send_once_and_stop_once_which_puts_the_old_plan_and_the_message_back(visit, api, trip, model):
    model.hold("writer", "# Paris")
    tab = visit(trip)
    tab.box.fill("Paris instead")

    with tab.double_clicking(tab.button("Send")):
        expect(tab.plan).to_have_text("Paris")
    expect(tab.box).to_be_empty()
    with tab.double_clicking(tab.button("Stop")):
        tab.expect_turn("Paris instead", "cancelled")

    tab.expect_dots(writer="cancelled")
    expect(tab.plan).to_have_text(OLD_PLAN)
    expect(tab.box).to_have_value("Paris instead")
    with tab.double_clicking(tab.button("Try again")):
        expect(tab.turns).to_have_count(3)
    tab.expect_turn("Paris instead")
    assert [turn["status"] for turn in ok(api.get(f"{trip.path}/turns"))] == ["completed", "cancelled", "completed"]


def test_a_failed_turn_says_why_and_keeps_what_the_user_typed_meanwhile(visit, trip, model):
    held = model.hold("pricer")
    model.on("writer", Cut("# Par", "length"), "# Paris")
    tab = visit(trip)
    tab.say("Paris instead", "running")
    tab.box.fill("And then")
    held.release()

    tab.expect_dots(pricer="completed", writer="failed")
    expect(tab.last.locator(".ending")).to_contain_text("The turn failed.")
    expect(tab.plan).to_have_text(OLD_PLAN)
    tab.button("Try again").click()
    expect(tab.plan).to_have_text("Paris")
    expect(tab.box).to_have_value("And then")


def test_approvals_show_the_exact_call_and_can_be_refused_or_given(visit, api, model):
    order = 2**53 + 1
    call = Tools(("refund", {"order": order, "reason": "Broken"}))
    model.on("clerk", call, call, "All done.")
    tab = visit(shop := api.conversation("shop"))
    tab.send("Refund me")
    cards = tab.page.get_by_role("group", name="Approval")
    expect(cards.locator("dd")).to_have_text(["refund", str(order), "Broken"])
    expect(tab.page.locator("#plan")).to_be_hidden()

    tab.page.reload()
    tab.expect_dots(clerk="waiting")
    tab.page.get_by_label("Feedback").fill("Ask again")
    tab.button("Refuse").click()
    expect(cards).to_have_count(2)
    tab.button("Approve").click()

    expect(tab.last.locator(".reply")).to_have_text("All done.")
    expect(cards).to_contain_text(["Refused", "Approved"])
    assert "Ask again" in model.calls[1].text
    assert str(shop.log()).count(f"Refunded {order}") == 1


def test_a_tab_that_missed_a_running_turn_is_told_keeps_the_text_and_follows_that_turn(visit, trip, model):
    model.on("writer", Cut("# Par", "length"))
    trip.say("Paris")
    held = model.hold("writer", "Day 1.", " Day 2.")
    tab = visit(trip)
    tab.expect_turn("Paris", "failed")
    tab.box.fill("Shorter")
    # The tab would otherwise learn of the turn by itself, in time.
    tab.page.route("**/messages", lambda route: (trip.start("Longer"), route.continue_()), times=1)

    tab.box.press("Enter")

    expect(tab.notices).to_contain_text("Another turn is already running")
    expect(tab.plan).to_have_text("Day 1.")
    expect(tab.box).to_have_value("Shorter")
    tab.button("Try again").click()
    expect(tab.queue).to_contain_text("Paris")
    held.release()
    expect(tab.page.locator(".said")).to_have_text(["Plan Rome", "Paris", "Longer", "Paris"])
    expect(tab.box).to_have_value("Shorter")
    expect(tab.notices).to_be_empty()


def test_turns_from_elsewhere_appear_in_order_before_the_next_one(visit, trip):
    tab = visit(trip)
    expect(tab.turns).to_have_count(1)
    for message in "abc":
        trip.say(message, route="rebudget")

    tab.say("d")

    expect(tab.page.locator(".said")).to_have_text(["Plan Rome", *"abcd"])
    expect(tab.last).to_contain_text("Version 5")


def test_a_reload_in_mid_answer_loses_and_doubles_no_text(visit, trip, model):
    held = model.hold("writer", "Day 1.\n\nDay", " 2.")
    tab = visit(trip)
    tab.send("Longer")
    expect(tab.plan).to_have_text("Day 1. Day")

    tab.page.reload()

    expect(tab.plan).to_have_text("Day 1. Day")
    expect(tab.box).to_be_empty()
    tab.unfold(tab.last)
    expect(tab.last.locator(".step .markdown")).to_have_text(["finder 2", "pricer 2", "Day 1. Day"])
    held.release()
    tab.expect_turn("Longer")
    expect(tab.plan).to_have_text("Day 1. Day 2.")
    expect(tab.turns).to_have_count(2)


def test_a_lost_connection_is_shown_and_the_turn_is_picked_up_again(visit, trip, model, stack):
    held, later = model.hold("pricer", "Half"), model.hold("writer", "Day 1.", " Day 2.")
    tab = visit(trip)
    tab.send("Longer")
    tab.expect_dots(pricer="running")

    stack.gateway.kill()
    try:
        expect(tab.notices).to_contain_text("Connection lost")
        held.release()
    finally:
        stack.gateway.start()

    expect(tab.plan).to_have_text("Day 1.")
    expect(tab.notices).to_be_empty()
    tab.unfold(tab.last)
    expect(tab.last.locator(".step .markdown")).to_have_text(["finder 2", "Halfdone", "Day 1."])
    later.release()
    expect(tab.plan).to_have_text("Day 1. Day 2.")


def test_a_message_whose_answer_was_lost_starts_one_turn(visit, trip):
    tab = visit(trip)
    tab.page.route("**/messages", lambda route: (route.fetch(), route.abort()), times=1)

    tab.say("Once")

    assert [event["type"] for event in trip.log()].count("turn.accepted") == 2


def test_the_chosen_provider_writes_and_a_plan_that_comes_in_small_pieces_keeps_its_blocks(visit, api, drip):
    drip.pieces = ["```\na\n", "\nb\n```\n\n", *(f"word{number} " for number in range(50))]
    tab = visit(api.conversation("trip"))
    tab.page.get_by_label("Provider").select_option("drip")

    tab.say("Go")

    expect(tab.plan).to_have_attribute("aria-busy", "false")
    expect(tab.plan.locator("> *")).to_have_text(["a b", "".join(drip.pieces[2:])])
