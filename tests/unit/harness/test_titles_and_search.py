"""What a conversation is called, and by which words it is found."""

import pytest

from turnlog.client import TurnFailed

FLOW = """
    agents: {writer: {instructions: writer}}
    routes:
      write: {when: Always., steps: [writer]}
      fail: {when: Never., steps: [writer], result: "{{ none }}"}
"""


@pytest.fixture
def harness(harness_for):
    return harness_for(FLOW, replies={"writer": lambda request: "Written", "router": lambda request: "write"})


def found(harness, query):
    return [each.title for each in harness.conversations(q=query)]


def test_a_search_overlooks_case_accents_and_typography(harness):
    searches = {
        "Zu\u0308rich": "zürich",
        "Zurich": "ZÜRICH",
        "Mum's": "mum\u2019s",
        "Straße": "strasse",
        "Łódź\u2013Tromsø": "lodz-tromso",
        "İstanbul": "istanbul",
        "Αθήνα": "αθηνα",
        "京都へ行く": "京都",
    }
    for title, query in searches.items():
        chat = harness.create(title=title)
        assert found(harness, query) == [title]
        chat.delete()

    harness.create(title="かぎ")
    assert found(harness, "かき") == []


def test_a_first_message_that_failed_is_the_title_until_one_completes_and_is_still_found(harness):
    chat = harness.create()
    for message in ("Plan Oslo", "Once more"):
        with pytest.raises(TurnFailed):
            chat.send(message, route="fail")
    assert (chat.read().title, found(harness, "oslo")) == ("Plan Oslo", ["Plan Oslo"])

    chat.send("Try Bergen")
    chat.send("And Voss")

    assert found(harness, "oslo bergen") == ["Try Bergen"]
    assert found(harness, "voss") == []


def test_a_waiting_conversation_or_run_and_a_fork_of_it_have_a_title(harness_for):
    harness = harness_for("{agents: {a: {instructions: a}}, steps: [{approval: Go on}, a]}")
    chat = harness.create()
    chat.send("Refund my teapot")
    run = harness.run("flow", "Refund my cup")

    assert [chat.read().title, chat.fork().read().title] == ["Refund my teapot"] * 2
    assert harness.conversation(run.conversation_id).read().title == "Refund my cup"


def test_an_instruction_that_end_users_cannot_read_neither_names_nor_finds(harness):
    chat = harness.create(user="ada", inputs={"note": "secret"})
    chat.send("Ask about the secret", delay="1h")
    harness.advance("2h")
    assert (next(chat.turns()).status, chat.read().title) == ("completed", None)

    chat.send("Hello")

    assert (found(harness, "secret"), found(harness, "hello")) == ([], ["Hello"])
