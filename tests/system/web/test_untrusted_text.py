"""Whatever a user, a tool or a model writes stays inert in the page."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.model import Tools
from tests.system.web.loopback import Tripwire, serving

LIVE = "script, img, iframe, style, form, [onerror], [onclick], [onload], [style*=url], [href^=javascript i]"


@pytest.fixture
def remote():
    with serving(Tripwire) as server:
        yield server
        assert server.hits == []


@pytest.fixture
def markup(remote):
    return (
        f'# <script>ran=1</script>\n\n<img src="{remote.url}/a" onerror="ran=1"> <svg onload="ran=1"></svg>\n\n'
        f'[click](javascript:ran=1) <a href="javascript:ran=1" onclick="ran=1">click</a> ![pixel]({remote.url}/b)\n\n'
        f'<iframe src="{remote.url}/c"></iframe><style>@import "{remote.url}/d";</style>'
    )


def assert_inert(tab, *places):
    for place in places:
        expect(place).to_contain_text("<script>ran=1</script>")
    assert tab.page.locator("#conversations, #top, #turns, #plan, dialog").locator(LIVE).count() == 0
    assert tab.page.evaluate("window.ran") is None


# Also with the policy off, so that each of the two defences is shown to hold alone.
@pytest.mark.parametrize("bypass_csp", [False, True])
def test_markup_in_a_message_title_tool_result_or_answer_is_only_text(visit, api, model, markup, bypass_csp):
    model.on("finder", Tools(("look_up", {"place": markup})), markup)
    model.on("writer", "An earlier plan", markup, markup)
    trip = api.conversation("trip", title=markup)
    trip.say("First")
    tab = visit(trip, bypass_csp=bypass_csp)
    tab.say(markup)
    tab.say("Why? route=clarify")
    tab.unfold(tab.turns.first)

    step = tab.turns.first.locator(".step").first
    assert_inert(
        tab,
        *(tab.conversations, tab.page.locator("#title"), tab.page.locator(".said").nth(1), tab.plan),
        *(step.locator(".tool pre").last, step.locator(".markdown"), tab.last.locator(".reply")),
    )
    expect(tab.plan.get_by_role("link")).to_have_text(["Image: pixel"])
    tab.button("Changes").click()
    tab.button("Event log and threads").click()
    assert_inert(tab, tab.page.locator(".diff"), tab.page.get_by_role("dialog"))
    tab.button("Threads").click()
    tab.page.get_by_role("dialog").get_by_text("finder").click()
    assert_inert(tab, tab.page.get_by_role("dialog"))


def test_markup_in_an_approval_is_only_text(visit, api, model, markup):
    model.on("clerk", Tools(("refund", {"order": 1, "reason": markup})))
    (shop := api.conversation("shop")).say()
    tab = visit(shop, bypass_csp=True)
    assert_inert(tab, tab.page.get_by_role("group", name="Approval"))


@pytest.mark.parametrize("path", ["/", "/c/any", "/inbox", "/usage", "/docs", "/static/index.html", "/favicon.ico"])
def test_pages_need_no_key_and_carry_a_strict_policy(api, path):
    answer = api.get(path, headers={"X-Api-Key": ""})

    policy = dict(part.split(" ", 1) for part in answer.headers["content-security-policy"].split("; "))
    assert answer.status_code == 200
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert {policy[f"{kind}-src"] for kind in ("script", "style", "img", "connect")} == {"'self'"}
    assert answer.headers["x-content-type-options"] == "nosniff"


def test_static_files_are_revalidated_and_come_only_from_the_app(api):
    script = api.get("/static/js/main.js")
    assert api.get("/static/js/main.js", headers={"If-None-Match": script.headers["etag"]}).status_code == 304
    assert [api.get(f"/static/{name}").status_code for name in ("%2e%2e/app.py", "js", "none.js")] == [404] * 3


def test_the_pages_files_may_be_kept_but_not_under_another_editions_name(api):
    script = re.search(r'"(/static/edition/\w+/js/main.js)"', api.get("/").text)[1]

    assert api.get(script).headers["cache-control"] == "max-age=31536000, immutable"
    assert api.get("/static/edition/other/js/main.js").headers["cache-control"] == "no-cache"
    assert api.get(script.replace("js/main.js", "%2e%2e/app.py")).status_code == 404
