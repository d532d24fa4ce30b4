"""The examples in the pages about workflows that need no server."""

import re
import runpy

import pytest
from pydantic import BaseModel

from tests.support.doc_examples import DOCS, example_files
from tests.support.harness_turns import instructions, numbered, ran, requests_of, results, said
from tests.support.harnesses import write_files
from turnlog.client import Forbidden
from turnlog.testing import Harness, call
from turnlog.workflow import definition

PAGES = ("workflows.md", "support-workflow.md", "tools.md", "end-users.md", "teams.md", "code-agents.md")


@pytest.fixture
def harness(tmp_path):
    write_files(tmp_path, example_files(*PAGES))
    with Harness(tmp_path) as opened:
        yield opened


def test_the_pages_name_every_key():
    named = set(re.findall(r"[a-z_]+", " ".join(re.findall(r"`[^`\n]+`", "".join(map(_prose, PAGES))))))
    parts = [part for part in vars(definition).values() if isinstance(part, type) and issubclass(part, BaseModel)]
    keys = {field.alias or name for part in parts[1:] for name, field in part.model_fields.items()}
    assert keys - named <= {"name", "agents", "routes"}


def _prose(page):
    return re.sub(r"```.*?```", "", (DOCS / page).read_text(), flags=re.DOTALL)


def test_the_smallest_workflow_is_a_chat(harness):
    harness.replies["helper"] = ["Hello."]
    assert harness.create("chat").send("Hi").assistant_reply == "Hello."
    assert [instructions(request) for request in harness.requests] == ["Be brief."]


def test_the_support_workflow_refunds_no_order_twice_and_no_other_customers(harness):
    harness.replies["helper"] = [*(call("refund", number=number) for number in (1001, 1002, 1002)), "Done."]
    own = harness.create("support", user="bob")
    turn = own.send("Refund everything")
    with pytest.raises(Forbidden):
        own.follow(turn.turn_id).decide(turn.approvals[0].approval_id, True)

    for _ in range(3):
        turn = harness.decide(turn.approvals[-1], True).result()

    refused = ["This customer has no order 1001.", "The order has already been refunded."]
    assert results(turn) == [refused[0], "Refunded 25 EUR.", refused[1]]


@pytest.mark.parametrize(("notes", "shown"), [({}, "The critic gave no reason."), ({"notes": "Long."}, "Long.")])
def test_an_unapproved_memo_is_kept_by_approval(harness, notes, shown):
    harness.replies.update(numbered("facts", "risks", "writer"), critic=[{"approved": False, **notes}] * 2)

    [approval] = harness.create("memo").send("A memo").approvals
    turn = harness.decide(approval, True).result()

    assert approval.prompt == f"Keep it anyway? {shown}"
    assert (turn.plan, turn.notice) == ("writer 2", "The critic did not approve this memo.")
    assert instructions(requests_of(harness, "writer")[-1]) == "Write the memo in English."


def test_a_letter_is_written_refined_and_explained(harness):
    # The second answer is not among the first routes, and the third is no route.
    harness.replies.update(numbered("writer", "explainer"), router=["offtopic", "explain", "no idea", "explain"])
    letters = harness.create("letters")

    turns = [letters.send(message) for message in ("Hello", "To my landlord", "Shorter", "Why?")]

    assert list(map(ran, turns)) == [[], ["writer"], ["writer"], ["explainer"]]
    assert said(requests_of(harness, "writer")[1])[-1] == "Task: To my landlord\nChange: Shorter\n"


def test_the_bank_asks_above_its_threshold(harness):
    payments = (call("pay", to="Bo", amount=amount) for amount in (10.1, 60, 40))
    harness.replies["teller"] = [*payments, call("balance"), "Done."]

    turn = harness.decide(harness.create("bank").send("Pay Bo").approvals[0], True).result()

    assert results(turn) == [
        *("Paid 10.1 EUR to Bo.", "Paid 60 EUR to Bo.", "The amount must be positive and within the balance."),
        '{"account":"current","euros":29.9}',
    ]
    assert harness.requests[0].tools[1]["parameters"]["properties"]["amount"]["description"]


def test_a_guest_chooses_a_language_and_does_not_see_the_risk(harness):
    harness.replies.update(numbered("risk", "host"))
    guest = harness.create("concierge", user="ada", view="user", inputs={"language": "Dutch"})
    with pytest.raises(Forbidden):
        guest.send("A suite, please", inputs={"tier": "gold"})

    assert [step.output for step in guest.send("A suite, please").steps] == ["", "host 1"]
    assert instructions(harness.requests[-1]) == "Answer in Dutch. The guest's tier is basic."


def test_the_briefing_researches_each_question(harness):
    harness.replies.update(numbered("researcher", "writer"), planner=[{"questions": ["Why?", "How?"]}])

    assert harness.create("briefing").send("Tides").plan == "writer 1"
    assert [instructions(request)[-4:] for request in requests_of(harness, "researcher")] == ["Why?", "How?"]


def test_the_editor_has_a_claim_checked(harness):
    harness.replies.update(editor=[call("checker", task="Is it so?"), "It is so."], checker=["Yes."])

    assert results(harness.create("editor").send("An article")) == ["Yes."]


def test_the_reception_stays_with_billing(harness):
    harness.replies.update(numbered("billing"), triage=[call("transfer_to_billing")])
    desk = harness.create("reception")

    assert [ran(desk.send(message)) for message in ("My invoice", "Thanks")] == [["triage", "billing"], ["billing"]]


def test_the_toasts_own_test_passes(harness, tmp_path):
    runpy.run_path(tmp_path / "test_toast.py")["test_the_toast_is_written_for_its_audience"]()


def test_the_shortlist_is_ranked_in_python(harness):
    harness.replies.update(scout=[["Ava", "Brasileira"]], ranker=["It is old."])

    assert harness.create("shortlist").send("Coffee").assistant_reply == "Try Brasileira. It is old."
