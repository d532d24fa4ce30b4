"""What prompts hold of a long conversation."""

from itertools import pairwise

from tests.support.harness_turns import said, text_of
from turnlog.context.budget import CUT, EARLIER, SUPERSEDED, tokens

BUDGET = 2000


def past(request):
    return said(request)[:-1]


def test_500_turns_stay_inside_the_budget_with_a_steady_prefix(small_chats):
    chat, history = small_chats.create(), []
    small_chats.replies["helper"] = lambda request: f"Answer to {said(request)[-1]}"
    for number in range(500):
        turn = chat.send(f"Message {number}. " + "word " * (number * 7 % 40))
        shown = past(small_chats.requests[-1])
        assert shown == history[len(history) - len(shown) :] and len(shown) % 2 == 0
        assert min(tokens(*history), BUDGET * 0.7) <= tokens(*shown) <= BUDGET
        history += [turn.message, turn.assistant_reply]

    steady = [b.messages[: len(a.messages)] == a.messages for a, b in pairwise(small_chats.requests)]
    assert sum(steady[100:]) >= 0.7 * len(steady[100:])


def test_the_latest_two_plans_are_whole_and_the_latest_outlasts_its_turn(documents):
    doc = documents.create()
    documents.replies["writer"] = ["PLAN 1", "PLAN 2", "PLAN 3", *["Because."] * 13]
    for route in ("edit", "edit", "edit", "ask"):
        doc.send("hello", route=route)
    assert past(documents.requests[-1])[1::2] == [SUPERSEDED, "PLAN 2", "PLAN 3"]

    for _ in range(12):
        doc.send("Why? " * 200, route="ask")
        assert text_of(documents.requests[-1]).count("PLAN 3") == 1
    assert said(documents.requests[-1])[-2] == "[The current plan]\nPLAN 3"


def test_a_plan_larger_than_the_budget_is_whole_beside_the_latest_turns(documents):
    doc, plan = documents.create(), "A long plan. " * 2000
    documents.replies["writer"] = [plan, "An answer.", "Another."]
    for message, route in ("FIRST", "edit"), ("SECOND", "ask"), ("THIRD", "ask"):
        doc.send(message, route=route)
    assert past(documents.requests[-1]) == ["FIRST", plan, "SECOND", "An answer."]


def test_one_huge_turn_is_cut_and_leaves_the_turns_before_it(small_chats):
    chat = small_chats.create()
    for message in ("I am Ann.", f"START {'pasted ' * 14_000} END", "Who am I?"):
        chat.send(message)
    first, _, huge, answer = shown = past(small_chats.requests[-1])
    assert (first, answer) == ("I am Ann.", "helper 2") and tokens(*shown) <= BUDGET
    assert huge.startswith("START") and CUT in huge and huge.endswith("END")


def test_kept_outputs_that_do_not_fit_are_marked_and_leave_room_for_history(documents):
    doc, findings = documents.create(), [f"FINDING {n} {'x' * 800}" for n in range(20)]
    documents.replies["finder"] = ["SMALL", f"START {'found ' * 20_000} END", *findings]
    for message, route in ("FIRST", "full"), ("SECOND", "full"), ("THIRD", "edit"):
        doc.send(message, route=route)
    assert all(text in text_of(documents.requests[-1]) for text in ("FIRST", "SECOND", "SMALL", "START", CUT, "END"))

    for route in [*["full"] * 20, "edit"]:
        doc.send("hello", route=route)
    prompt = text_of(documents.requests[-1])
    _, *notes = prompt.split("[Earlier output of finder]\n")
    assert notes[0].startswith(EARLIER) and "FINDING 19" in notes[-1] and tokens(prompt) <= BUDGET
