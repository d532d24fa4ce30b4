"""Model calls, the log and usage, as a developer reads them."""

from datetime import UTC, datetime

from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.model import Status, Tools

AT_ONCE = Status(500, "Out of order", {"Retry-After": "0"})
CUT_OFF = "element => element.scrollWidth > element.clientWidth"


def open_row(place, text):
    row = place.locator("summary", has_text=text).first
    row.click()
    return row.locator("..")


def test_each_call_shows_its_request_reply_and_cost_as_the_turn_runs(visit, api, model):
    model.on("teller", Tools(("refund", {"order": 7, "reason": "<b>Broken</b>"})))
    held = model.hold("teller", "", "Staff will look.")
    tab = visit(api.conversation("till"))
    tab.say("Refund <i>me</i>", "running")
    step = open_row(open_row(tab.last, "Agent details"), "teller")
    expect(step.locator(".call")).to_have_count(1)

    held.release()

    expect(step.locator(".call > summary")).to_contain_text(["15 tokens · $0.00030"] * 2)
    call = open_row(step, "Call 2")
    request = call.get_by_role("region", name="Request")
    system, user, asked, result = model.calls[1].messages
    arguments = asked["tool_calls"][0]["function"]["arguments"]
    texts = [system["content"], user["content"], f"refund({arguments})", result["content"]]
    expect(request.locator("pre")).to_have_text(texts)
    expect(call.get_by_role("region", name="Reply").locator("pre")).to_have_text("Staff will look.")
    expect(open_row(request, "1 tool offered")).to_contain_text("Refund an order.")
    expect(open_row(request, "Parameters")).to_contain_text('"model": "priced"')
    expect(tab.last.locator(".steps > .hint").last).to_contain_text("$0.00060")


def test_the_routers_calls_are_there_on_a_route_with_no_steps(visit, api, model):
    model.on("router", AT_ONCE, "no idea")
    (triage := api.conversation("triage")).say("Sing to me")
    tab = visit(triage)

    router = open_row(open_row(tab.last, "Agent details"), "Router → decline")

    expect(router.locator("> summary")).to_contain_text("2 calls · fell back")
    expect(router.locator(".call > summary").last).to_contain_text("15 tokens · price unknown")
    expect(open_row(router, "Call 1")).to_contain_text("Out of order")
    call = open_row(router, "Call 2")
    expect(call.get_by_role("region", name="Request")).to_contain_text("Sing to me")
    expect(call.get_by_role("region", name="Reply")).to_contain_text("no idea")
    expect(tab.last).not_to_contain_text("$")


def test_a_failure_among_many_branches_is_found_and_a_long_log_opens_at_its_end(visit, api, model):
    model.on("checker of 41", AT_ONCE)
    (triage := api.conversation("triage")).say(route="check", inputs={"count": 70})
    tab = visit(triage)

    failures = open_row(open_row(tab.last, "Agent details"), "1 failed call")

    call = open_row(failures, "checker@")
    expect(call.locator(".callout")).to_contain_text("Out of order")
    expect(call.get_by_role("region", name="Request")).to_contain_text("checker of 41")

    tab.button("Event log and threads").click()

    versions = tab.page.get_by_role("dialog").locator(".version")
    expect(versions).to_have_count(200)
    expect(versions.last).to_be_in_viewport()
    tab.button("Show earlier events").press("Enter")
    expect(versions).to_have_text([str(event["version"]) for event in triage.log()])
    expect(tab.page.get_by_role("group", name="Event log")).to_be_focused()


def test_the_log_follows_a_running_turn_and_fits_a_phone(visit, trip, model):
    held = model.hold("writer", "Day 1.")
    message = "Make it longer, " + "and longer, " * 10 + "please"
    trip.start(message, route="full")
    tab = visit(trip, viewport={"width": 360, "height": 700}, has_touch=True, is_mobile=True, color_scheme="dark")
    expect(tab.page.locator("#plan-text")).to_contain_text("Day 1.")
    tab.button("Event log and threads").click()
    dialog = tab.page.get_by_role("dialog")
    types = dialog.locator("summary code")
    expect(types).to_have_text([event["type"] for event in trip.log()])

    held.release()

    expect(types.last).to_have_text("turn.completed")
    expect(types).to_have_text([event["type"] for event in trip.log()])
    expect(types.last).to_be_in_viewport()
    assert not dialog.get_by_text(message).evaluate(CUT_OFF)
    assert not dialog.locator(".entries").evaluate(CUT_OFF)
    tab.page.keyboard.press("Escape")
    expect(tab.button("Event log and threads")).to_be_focused()


def test_usage_is_charted_and_tabled_and_an_unknown_price_is_not_zero(visit, stack, api, key):
    tab = visit("/usage")
    expect(tab.page.get_by_text("No model was called in these days.")).to_be_visible()
    stack.client(key=key, user="ada").conversation("till").say()
    api.conversation("shop").say()

    tab.button("7 days").click()

    expect(tab.page.locator(".totals dd")).to_have_text(["at least $0.00030", "30", "2"])
    expect(tab.page.get_by_text("The price of 1 call is unknown.")).to_be_visible()
    rows = tab.page.get_by_role("table").last.locator("tbody tr")
    expect(rows.first.locator("th, td")).to_have_text(["ada", "1", "10", "2", "5", "$0.00030"])
    expect(rows.last.locator("th, td")).to_have_text(["No end user", "1", "10", "2", "5", "unknown"])
    tab.button("Workflow").click()
    expect(rows.locator("th")).to_have_text(["till", "shop"])
    tab.button("Model").click()
    expect(rows.locator("th")).to_have_text(["openai/priced", "openai/scripted"])


def test_the_chart_has_a_bar_to_scale_for_each_day_and_a_table(visit, api):
    api.conversation("till").say()
    [used] = ok(api.get("/api/usage"))
    unpriced = {"cost": None, "knownCost": 0, "unpricedCalls": 1}
    days = [
        used | {"key": "2030-02-26", "knownCost": 4, "cost": 4},
        used | {"key": "2030-02-28", "knownCost": 1, "cost": 1},
        used | {"key": "2030-03-02"} | unpriced,
    ]
    # West of Greenwich it is still the day before.
    tab = visit(clock=True, timezone_id="America/Los_Angeles")
    tab.page.clock.set_system_time(datetime(2030, 3, 2, 1, tzinfo=UTC))
    tab.page.route("**/api/usage?by=day&since=2030-02-01", lambda route: route.fulfill(json=days))

    tab.page.get_by_role("link", name="Usage").click()

    chart = tab.page.get_by_role("img", name="Cost for each day from Feb 1 to Mar 2. The highest is $4.00, on Feb 26.")
    expect(chart.locator(".day")).to_have_count(30)
    expect(chart.locator(".ticks span")).to_have_text(["$4.00", "$2.00", "$0.00"])
    assert chart.locator(".known").evaluate_all("bars => bars.map(bar => bar.style.height)") == ["100%", "25%"]
    expect(chart.get_by_title("Mar 2: unknown").locator(".unknown")).to_be_visible()
    tab.page.get_by_text("As a table").click()
    table = tab.page.get_by_role("table", name="Usage by day")
    expect(table.get_by_role("rowheader")).to_have_text(["Mar 2", "Feb 28", "Feb 26"])
    expect(table.locator("td.cost")).to_have_text(["unknown", "$1.00", "$4.00"])
    tab.button("Calls").click()
    expect(tab.page.get_by_role("img", name="Calls for each day").locator(".known")).to_have_count(3)
