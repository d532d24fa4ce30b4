"""The app with 200 turns, a 50 kB plan and 1,000 conversations. With -s it prints the docs' table rows."""

import os
import statistics
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

FRAMES = """{
    window.gaps = [];
    let last;
    const tick = now => { if (last) gaps.push(now - last); last = now; requestAnimationFrame(tick); };
    requestAnimationFrame(tick);
}"""
SCROLL = """async (pane, step) => {
    for (let frame = 0; frame < 120; frame++) { pane.scrollTop += step; await new Promise(requestAnimationFrame); }
}"""


def plan(version):
    rows = "".join(f"| {hour}:00 | Walk to **sight {hour}** and have a look | €{hour} |\n" for hour in range(9, 15))
    days = (
        f"## Day {day}\n\nA slow day, number {day}, at €{version if day % 20 == 0 else 50} a night.\n\n"
        f"| Time | Plan | Cost |\n|---|---|--:|\n{rows}\n"
        for day in range(1, 126)
    )
    return f"# Version {version}\n\n" + "".join(days)


@contextmanager
def timed(page, what):
    page.evaluate("window.gaps = []")
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})
    start = time.perf_counter()
    yield
    took = time.perf_counter() - start
    busy = next(m["value"] for m in tools.send("Performance.getMetrics")["metrics"] if m["name"] == "TaskDuration")
    tools.detach()
    gaps = sorted(page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done, 20, gaps)))"))
    frames = (statistics.median(gaps), gaps[int(len(gaps) * 0.95)], gaps[-1])
    cells = [what, f"{took:.2f} s", f"{busy:.2f} s", *(f"{gap:.0f} ms" for gap in frames)]
    print(f"| {' | '.join(cells)} |")


def shown(page, selector, text):
    # `expect` polls too rarely to time anything.
    page.wait_for_function(
        "([at, text]) => document.querySelector(at)?.textContent.includes(text)", arg=[selector, text]
    )


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_large_account_stays_usable(visit, api, model, drip):
    assert len(plan(1).encode()) > 50_000
    for number in range(999):
        api.conversation("trip", title=f"Trip {number}")
    trip = api.conversation("trip")
    for number in range(1, 201):
        model.on("writer", plan(number) if number % 2 == 0 else f"Answer **{number}**. " * 30)
        trip.say(f"Message {number}", route="clarify" if number % 2 else "rebudget")
        model.calls.clear()
    tab = visit(bypass_csp=True, reduced_motion="no-preference", viewport={"width": 1440, "height": 900})
    page = tab.page
    page.add_init_script(FRAMES)
    expect(tab.conversations).to_have_count(100)

    with timed(page, "Load the page, until the plan is drawn"):
        page.goto(f"/c/{trip.id}")
        shown(page, "#plan-text", "Version 200")
    while tab.turns.count() < 200 or page.locator(".conversation").count() < 1000:
        page.evaluate("document.querySelectorAll('.more').forEach(button => button.click())")
    expect(page.locator(".reply[aria-busy=true]")).to_have_count(0)
    panes = {"chat": ("#chat-scroll", -150), "plan": ("#plan-scroll", 150), "list": ("#conversations", 150)}
    for name, (pane, step) in panes.items():
        with timed(page, f"Scroll the {name}, 120 frames"):
            page.locator(pane).evaluate(SCROLL, step)
    with timed(page, "Show the changes between two versions"):
        page.evaluate("document.querySelector('#plan-changes').click()")
        shown(page, ".diff", "€200")

    text = plan(201)
    drip.pieces = [text[start : start + 100] for start in range(0, len(text), 100)]
    page.locator("#provider").select_option("drip")
    page.route(
        "**/messages", lambda route: route.continue_(post_data=route.request.post_data_json | {"route": "rebudget"})
    )
    page.locator("#message").fill("Again")
    page.keyboard.press("Enter")
    shown(page, "#plan-text", "Version 201")
    with timed(page, "Stream a 50 kB plan at 10 kB a second, while typing"):
        page.keyboard.type("Typing as the plan streams in.", delay=100)
        shown(page, "#plan-version", "Version 101")
        page.wait_for_selector("#plan-text[aria-busy=false]")
    matches = sum("42" in str(number) for number in range(999))
    with timed(page, "Search"):
        page.locator("#search").fill("Trip 42")
        page.wait_for_function(f"document.querySelectorAll('.conversation').length === {matches}")
    print(f"Load average: {os.getloadavg()[0]:.0f}")

    expect(tab.plan.locator("table")).to_have_count(125)
    expect(tab.box).to_have_value("Typing as the plan streams in.")
    expect(tab.turns).to_have_count(201)
