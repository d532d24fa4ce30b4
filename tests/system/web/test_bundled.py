"""The workflows that come with turnlog, as they look in the browser."""

import msgspec
import pytest
from playwright.sync_api import expect

from tests.support.model import Tools
from turnlog_cli.dev.demo.answer import answer
from turnlog_cli.dev.demo.prompt import Prompt


def as_the_demo_model(call):
    reply = answer(msgspec.convert(call.body, Prompt))
    return reply if isinstance(reply, str) else Tools(*reply.items())


def test_a_refused_post_has_its_own_heading_and_its_verdict_on_the_card_and_over_the_document(visit, api, model):
    model.on("You are the author", *["# Trees\n\nPlant them."] * 2)
    model.on("You are the reviewer", *[{"approved": False, "notes": "It is **too short**."}] * 2)
    tab = visit(api.conversation("blog"))

    tab.say("Write about trees")

    expect(tab.page.locator("#plan-heading")).to_have_text("Trees")
    for place in (tab.last, tab.page.locator("#plan")):
        expect(place.locator(".verdict")).to_contain_text("This draft is unapproved.")
        expect(place.locator(".verdict strong")).to_have_text("too short")


@pytest.mark.parametrize(
    ("workflow", "first", "question"),
    [
        ("travel", "Three days in Lisbon for two, 900 EUR", "Can you tell me the total cost?"),
        ("blog", "Write about trees", "What are its sources?"),
        ("panel", "Review this: our app is very fast.", "Why did you change that?"),
    ],
)
def test_a_question_gets_a_reply_and_makes_no_version(visit, api, model, workflow, first, question):
    model.default = as_the_demo_model
    (conversation := api.conversation(workflow)).say(first)
    tab = visit(conversation)

    tab.say(question)

    expect(tab.last.locator(".reply")).not_to_be_empty()
    expect(tab.versions.locator("option")).to_have_text([f"Version 1 · {first}"])
