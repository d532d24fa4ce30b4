"""The examples that talk to a gateway, those of /docs too, run against the bundled workflows and the demo model."""

import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.api import ok
from tests.support.doc_examples import DOCS, Example, example, examples
from tests.support.stack import Stack
from turnlog_cli.dev.servers import free_port

PAGES = ("api.md", "clients.md", "concepts.md", "bundled-workflows.md", "monitoring.md")
SHOWN = {
    ("api.md", "curl", "sh"): "event: clarified",
    ("clients.md", "Python", "python"): "aggregator wrote",
    ("clients.md", "turnlog chat", "sh"): "demo",
    ("clients.md", "Chat Completions", "python"): "Lisbon",
    ("clients.md", "AG-UI", "js"): "Lisbon",
    ("clients.md", "AI SDK", "js"): "Lisbon",
    ("clients.md", "MCP", "python"): "Lisbon",
    ("concepts.md", "Concepts", "python"): "day",
    ("bundled-workflows.md", "The bundled workflows", "sh"): "tea",
    ("monitoring.md", "Monitoring", "sh"): "turnlog_open_streams",
}
BROWSER = ("api.md", "Browser", "js")
GATE = "{threads: per_agent, agents: {a: {instructions: a}}, steps: [a, {approval: Go on}, a]}"


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    port = free_port()
    with subprocess.Popen([sys.executable, "-m", "turnlog_cli.dev.demo", "--port", str(port), "--delay", "0"]) as demo:
        settings = {"OPENAI_BASE_URL": f"http://127.0.0.1:{port}/v1", "TURNLOG_MODEL": "demo"}
        try:
            with Stack(tmp_path_factory.mktemp("stack"), {"gate.yaml": GATE}, settings) as running:
                yield running
        finally:
            demo.terminate()


def test_no_example_is_left_out():
    assert {(page, found.heading, found.language) for page in PAGES for found in examples(page)} == {*SHOWN, BROWSER}


@pytest.mark.parametrize("place", SHOWN, ids=" ".join)
def test_an_example_runs(place, stack, tmp_path, request):
    cwd = request.getfixturevalue("node_project") if place[2] == "js" else tmp_path
    output = example(*place).run(cwd, TURNLOG_URL=stack.gateway.url, TURNLOG_API_KEY=stack.key)
    assert SHOWN[place].lower() in output.lower()


def test_the_examples_of_messages_run_one_after_another(stack, tmp_path):
    shown = "print([(turn.status, bool(turn.replaced_by), len(turn.attachments)) for turn in trip.turns()])"
    program = Example("Messages", "python", "\n".join([*(each.code for each in examples("messages.md")), shown]))

    output = program.run(tmp_path, TURNLOG_URL=stack.gateway.url, TURNLOG_API_KEY=stack.key)

    completed = [("completed", False, 0), ("completed", True, 0), ("completed", False, 0), ("completed", False, 1)]
    assert output.strip() == str([*completed, ("cancelled", False, 0)])


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()


def test_the_fetch_example_resumes_in_a_browser(stack, page):
    def cut_short(route):
        answer = route.fetch()
        route.fulfill(response=answer, body=answer.body()[: len(answer.body()) // 3])

    page.goto(f"{stack.gateway.url}/health/live")
    page.route("**/messages/stream", cut_short, times=1)
    script = f"key => {{ {example(*BROWSER).code}; return plan('', key, 'Three days in Lisbon, 900 EUR') }}"
    held = page.evaluate(script, stack.key)

    [turn] = ok(stack.api.get(f"/api/conversations/{ok(stack.api.get('/api/conversations'))[0]['id']}/turns"))
    assert held == {"plan": turn["plan"], "texts": {step["stepId"]: step["output"] for step in turn["steps"]}}


def test_every_example_of_the_reference_runs(stack, page, tmp_path):
    page.goto(f"{stack.gateway.url}/docs")
    page.locator("#section-schemas").wait_for()
    first_steps = page.locator("#first-steps [data-language=sh]").all_text_contents()
    [program] = page.locator("[data-language=python]").all_text_contents()
    commands = dict(page.locator("details pre").evaluate_all("all => all.map(e => [e.parentNode.id, e.textContent])"))
    assert page.locator("pre").count() == len(first_steps) + 1 + len(commands)
    assert page.locator(".method").count() == len(commands) + 1  # /v1/responses only refuses.

    def run(code, language="sh", **ids):
        return Example(code, language, code).run(tmp_path, TURNLOG_API_KEY=stack.key, **ids)

    *printed, conversation_id, turn_id = run("\n".join([*first_steps, "echo $id; echo $turnId"])).splitlines()
    assert printed[0] == "# 3 days in Lisbon" and "event: plan-final" in printed
    assert run(program, "python").startswith("# 3 days in Lisbon")

    gate = stack.api.conversation("gate", sessionId="gate")
    [approval] = gate.say()["approvals"]
    waiting = {"id": gate.id, "turnId": approval["turnId"], "approvalId": approval["approvalId"]}
    ids = {"id": conversation_id, "turnId": turn_id, "sessionId": "gate"}
    ids["threadId"] = ok(stack.api.get("/api/sessions/gate/threads"))[0]["id"]
    ids["fileId"] = ok(stack.api.post("/api/files", content="notes"), 201)["fileId"]
    for name in sorted(commands, key=lambda name: name == "delete_conversation"):
        answer = run(f"{commands[name]} --fail-with-body", **(waiting if name == "decide_approval" else ids))
        assert not re.search(r'"error": ?[{"]|RUN_ERROR|"errorText"', answer), (name, answer)


def test_the_reference_fits_a_phone_and_its_links_take_the_keyboard_along(stack, page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{stack.gateway.url}/docs")
    page.locator("#section-schemas").wait_for()

    page.get_by_role("link", name="turn", exact=True).press("Enter")
    expect(page.locator("#TurnView[open] > summary")).to_be_focused()

    page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    sticks_out = "e => e.getBoundingClientRect().right > 360 || (e.clientWidth && e.scrollWidth > e.clientWidth + 1)"
    assert page.locator("body *").evaluate_all(f"all => all.filter({sticks_out}).map(e => e.textContent)") == []
    dead = "a => !document.getElementById(a.hash.slice(1))"
    assert page.locator("a[href^='#']").evaluate_all(f"all => all.filter({dead}).map(a => a.hash)") == []


def test_the_pages_name_every_route(stack):
    text = "".join((DOCS / page).read_text() for page in PAGES)
    paths = ok(stack.api.get("/openapi.json"))["paths"]
    routes = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
    web_app = {"POST /api/markdown", "POST /api/diff"}
    assert not routes - web_app - set(re.findall(r"`([^`\n]+)`", text))
