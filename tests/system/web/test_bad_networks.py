"""Connections that stall, break or are refused, and what other tabs do meanwhile."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.system.web.loopback import Wire, serving

OLD_PLAN = "Rome The hotel costs 200 a night."


@pytest.fixture
def wire(stack):
    with serving(Wire) as server:
        server.far_port, server.is_cut = urlsplit(stack.gateway.url).port, False
        yield server


def test_a_stream_and_a_message_that_stall_without_closing_are_noticed_and_go_on(visit, wire, trip, model):
    held = model.hold("writer", "Day 1.", " Day 2.")
    turn_id = trip.start("Longer")
    tab = visit(f"{wire.url}/c/{trip.id}", clock=True)
    expect(tab.plan).to_have_text("Day 1.")

    wire.is_cut = True
    held.release()
    trip.settled(turn_id)
    tab.skip(21)

    expect(tab.notices).to_contain_text("Connection lost")
    expect(tab.page.get_by_text("Draft", exact=True)).to_be_visible()
    wire.is_cut = False
    tab.skip(9)
    expect(tab.plan).to_have_text("Day 1. Day 2.")
    expect(tab.versions).to_contain_text("Version 2")
    expect(tab.notices).to_be_empty()

    wire.is_cut = True
    with tab.page.expect_request("**/messages"):
        tab.send("Shorter")
    tab.skip(9)

    expect(tab.notices).to_contain_text("Connection lost")
    expect(tab.box).to_have_value("Shorter")
    wire.is_cut = False
    tab.skip_until(tab.page.locator(".turn[data-status=completed]", has_text="Shorter"))
    assert [event["type"] for event in trip.log()].count("turn.accepted") == 3


def test_a_finished_plan_is_whole_even_if_its_formatting_never_arrives(visit, trip, model):
    held = model.hold("writer", "Day 1.", " Day **2**.")
    trip.start("Longer")
    tab = visit(trip, clock=True)
    expect(tab.plan).to_have_text("Day 1.")
    tab.page.route("**/api/markdown", lambda _: None, times=1)

    with tab.page.expect_request("**/api/markdown"):
        held.release()
    expect(tab.versions).to_contain_text("Version 2")
    tab.skip(1)

    expect(tab.plan).to_have_text("Day 1. Day **2**.")
    tab.skip(8)
    expect(tab.plan.locator("strong")).to_have_text("2")


def test_only_the_shown_version_is_downloaded_and_offline_none_gets_anothers_label(visit, trip, model):
    for city in ("Oslo", "Lima"):
        model.on("writer", f"# {city}\n\n{'Walk. ' * 50}\n\nFly home from {city}.")
        trip.say(city)
    tab = visit()
    requests = tab.listen("requestfinished")
    tab.conversations.click()
    expect(tab.plan).to_contain_text("home from Lima")
    downloaded = [request.response().text() for request in requests if f"/{trip.id}" in request.url]
    assert ["".join(downloaded).count(f"home from {city}") for city in ("Oslo", "Lima")] == [0, 1]
    expect(tab.page.locator(".plan-link strong")).to_have_text(["Rome", "Oslo", "Lima"])

    tab.page.context.set_offline(True)
    tab.versions.select_option(label="Version 1 · Plan Rome")

    expect(tab.notices).to_contain_text("Connection lost")
    expect(tab.page.locator("#plan-scroll")).not_to_contain_text("Walk.")
    expect(tab.button("Copy the document")).to_be_hidden()
    tab.page.context.set_offline(False)
    expect(tab.plan).to_have_text(OLD_PLAN)


def test_a_refusal_that_waiting_cannot_mend_is_shown_and_a_deleted_conversation_keeps_the_text(visit, api, trip):
    tab = visit(trip)
    damaged = {"code": "projection.damaged", "error": "An operator must run `turnlog replay`."}
    tab.page.route("**/messages", lambda route: route.fulfill(status=503, json=damaged), times=1)

    tab.send("And Naples")

    expect(tab.notices).to_have_text("An operator must run turnlog replay.")
    api.delete(trip.path)
    tab.box.press("Enter")
    expect(tab.notices).to_have_text("This conversation has been deleted, so your message was not sent.")
    expect(tab.box).to_have_value("And Naples")
    tab.page.get_by_role("link", name="Start a new one").click()
    expect(tab.page).to_have_url("/")
    expect(tab.box).to_have_value("And Naples")


def test_back_from_the_browsers_cache_shows_what_happened_meanwhile(visit, trip, model):
    held = model.hold("writer", "Day 1.", " Day 2.")
    turn_id = trip.start("Longer")
    tab = visit(trip)
    expect(tab.plan).to_have_text("Day 1.")
    tab.page.evaluate("addEventListener('pageshow', event => sessionStorage.restored = event.persisted)")
    tab.page.goto("/static/logo.svg")
    held.release()
    trip.settled(turn_id)

    with tab.page.expect_event("load"):
        tab.page.evaluate("history.back()")

    expect(tab.plan).to_have_text("Day 1. Day 2.")
    tab.expect_turn("Longer")
    assert tab.page.evaluate("sessionStorage.restored") == "true"
