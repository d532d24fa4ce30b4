"""Everything around the turns: the list, URLs, small screens and the reference."""

import re

from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.model import Status


def test_conversations_are_searched_renamed_and_deleted_from_the_keyboard(visit, api):
    oslo, _ = (api.conversation("trip", title=title) for title in ("Oslo", "Lima"))
    tab = visit()
    keyboard = tab.page.keyboard
    expect(tab.conversations).to_contain_text(["Lima", "Oslo"])

    tab.box.blur()
    keyboard.type("/osl")
    expect(tab.conversations).to_have_count(1)
    keyboard.press("ArrowDown")
    keyboard.press("Enter")
    expect(tab.page).to_have_url(f"/c/{oslo.id}")
    expect(tab.box).to_be_focused()

    tab.conversations.press("Tab")
    keyboard.press("Enter")
    keyboard.press("Escape")
    expect(tab.conversations).to_be_focused()
    keyboard.press("Tab")
    keyboard.press("Enter")
    keyboard.type("Oslo in May\n")
    expect(tab.page).to_have_title("Oslo in May · turnlog")
    assert oslo.read()["title"] == "Oslo in May"

    for key in ("Tab", "Tab", "Enter", "Tab", "Enter"):
        keyboard.press(key)
    expect(tab.page).to_have_url("/")
    assert [item["title"] for item in ok(api.get("/api/conversations"))] == ["Lima"]
    tab.page.goto(f"/c/{oslo.id}")
    expect(tab.page.get_by_text("No such conversation")).to_be_visible()


def test_search_finds_a_first_message_that_failed_by_any_of_its_words(visit, api, model):
    page = "<!DOCTYPE html><html><head><title>Not allowed</title></head><body><h1>Proxy</h1></body></html>"
    model.on("clerk", Status(400, page))
    api.conversation("shop").say("Mum\u2019s teapot from Zürich came in several more pieces than she had ordered, alas")
    api.conversation("shop", title="Oslo")
    tab = visit()

    for query in ("zurich", "Mum's", "pieces teapot", "alas"):
        tab.page.get_by_label("Search conversations").fill("Oslo")
        expect(tab.conversations).to_have_text([re.compile("^Oslo")])
        tab.page.get_by_label("Search conversations").fill(query)
        expect(tab.conversations).to_have_text([re.compile("^Mum.s teapot")])

    tab.conversations.click()
    expect(tab.last.locator(".ending")).to_contain_text("Not allowed")
    expect(tab.last).not_to_contain_text("<h1>")


def test_a_fork_is_marked_and_linked_and_back_returns_with_the_unsent_text(visit, api, trip):
    trip.say("Later")
    ok(api.patch(trip.path, json={"title": "Easter"}))
    tab = visit(f"/c/{trip.id}/")
    expect(tab.turns).to_have_count(2)
    tab.box.fill("Unsent")

    tab.button("Fork").first.click()

    expect(tab.page.locator(".said")).to_have_text(["Plan Rome"])
    expect(tab.plan).to_contain_text("costs 200")
    expect(tab.conversations.locator(".mark")).to_have_text(["fork"])
    expect(tab.conversations.locator("span")).to_have_text(["Easter", "Easter"])
    expect(tab.box).to_be_empty()
    expect(tab.box).to_be_focused()
    expect(tab.page.locator(".fork-note a")).to_have_attribute("href", f"/c/{trip.id}")
    tab.page.go_back()
    expect(tab.plan).to_have_text("writer 2")
    expect(tab.box).to_have_value("Unsent")


def test_the_event_log_and_threads_can_be_read(visit, trip):
    tab = visit(trip)
    tab.button("Event log and threads").click()
    dialog = tab.page.get_by_role("dialog")
    expect(dialog.locator("summary code")).to_have_text([event["type"] for event in trip.log()])

    tab.button("Threads").click()

    expect(dialog.locator("summary strong")).to_have_text(["finder", "pricer", "writer"])
    dialog.get_by_text("writer").click()
    expect(dialog).to_contain_text("The hotel costs 200")


def test_long_lists_load_as_they_are_scrolled_and_stay_current(visit, api, trip):
    for number in range(22):
        trip.say(f"Question {number}", route="clarify")
    oldest, *_ = [api.conversation("trip", title=f"Trip {number}") for number in range(101)]
    tab = visit(trip)
    expect(tab.turns).to_have_count(20)
    expect(tab.conversations).to_have_count(100)
    expect(tab.last.locator(".reply")).to_be_in_viewport()
    expect(tab.plan).to_contain_text("costs 200")
    expect(tab.versions).to_have_text("Version 1 · Plan Rome")

    for pane in ("#chat-scroll", "#conversations"):
        tab.page.locator(pane).evaluate("pane => pane.scrollTop = pane.scrollTop ? 0 : pane.scrollHeight")

    expect(tab.turns).to_have_count(23)
    expect(tab.page.get_by_text("Question 2", exact=True)).to_be_in_viewport()
    expect(tab.conversations).to_have_count(102)
    api.delete(oldest.path)
    tab.come_to_front()
    expect(tab.conversations).to_have_count(101)


def test_the_demo_model_and_a_missing_worker_are_pointed_out(visit, api):
    tab = visit()
    demo, no_worker = tab.page.get_by_text("Demo model."), tab.page.get_by_text("No worker serves")
    expect(tab.page.get_by_label("Provider")).to_be_visible()
    expect(demo.or_(no_worker).filter(visible=True)).to_have_count(0)
    workflows = ok(api.get("/api/workflows"))

    for notice, change in (
        (demo, {"providers": {"demo": "demo"}, "provider": "demo"}),
        (no_worker, {"providers": {}, "provider": None, "ready": False}),
    ):
        answer = [workflow | change for workflow in workflows]
        tab.page.route("**/api/workflows", lambda route, _, answer=answer: route.fulfill(json=answer))
        tab.come_to_front()
        expect(notice).to_be_visible()
        expect(tab.page.get_by_label("Provider")).to_be_hidden()


def test_a_phone_shows_one_pane_at_a_time_cuts_nothing_off_and_keeps_the_chosen_theme(visit, api, trip):
    other = api.conversation("trip", title="Oslo")
    tab = visit(trip, viewport={"width": 360, "height": 700}, has_touch=True, is_mobile=True, color_scheme="dark")
    expect(tab.last).to_be_in_viewport(ratio=1)
    expect(tab.plan).to_be_hidden()
    expect(tab.page.get_by_text("adds a line")).to_be_hidden()
    assert tab.last.locator(".line .name").evaluate_all(
        "all => all.every(name => name.scrollWidth <= name.clientWidth)"
    )

    tab.last.get_by_role("button", name="Version 1").tap()
    expect(tab.plan).to_be_visible()
    expect(tab.box).to_be_hidden()
    assert tab.versions.bounding_box()["width"] > 200
    assert tab.page.evaluate("document.documentElement.scrollWidth") == 360

    tab.button("Conversations").tap()
    tab.page.locator(".conversation", has_text="Oslo").get_by_role("button", name="Rename").tap()
    api.delete(other.path)
    tab.page.get_by_role("dialog").get_by_role("button", name="Rename").tap()
    tab.notices.get_by_role("button", name="Dismiss").tap()
    tab.button("Switch between light and dark").tap()
    tab.page.reload()
    expect(tab.page.locator("html")).to_have_css("color-scheme", "light")


def test_the_reference_lists_every_operation_without_a_key(visit, api):
    paths = ok(api.get("/openapi.json"))["paths"]
    page = visit("/docs", key=None).page

    expect(page.locator(".method")).to_have_count(sum(map(len, paths.values())))
    page.get_by_text("/api/conversations/{id}/messages", exact=True).click()
    page.locator("details[open]").get_by_role("link", name="TurnView").first.click()
    expect(page.locator("#TurnView").get_by_role("rowheader", name=re.compile("^agentsRun"))).to_be_visible()
