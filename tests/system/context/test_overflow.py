"""Models whose window is smaller than the budget."""

from tests.support.api import ok
from tests.support.model import Tools
from tests.system.context.providers import refusing_over
from turnlog.context.budget import CUT, EARLIER

WINDOW = 24_000


def talk(chat, turns, size=1500, **fields):
    for number in range(turns):
        turn = chat.say(f"Message {number}. ".ljust(size, "x"), **fields)
        assert turn["success"], turn["error"]


def test_a_long_conversation_fills_a_small_window_turn_after_turn_and_is_seldom_refused(api, model):
    model.default = refusing_over(WINDOW)
    talk(api.conversation("chat"), 48)

    answered = [call for call in model.calls if call.size <= WINDOW]
    assert all(call.size > WINDOW * 0.7 for call in answered[16:])
    assert all(f"Message {number - 1}." in answered[number].text for number in range(1, 48))
    assert 1 <= len(model.calls) - len(answered) <= 6


def test_a_conversation_follows_its_model_to_a_smaller_window_and_back(api, model, other):
    chat = api.conversation("chat")
    talk(chat, 30)

    other.default = refusing_over(WINDOW)
    talk(chat, 8, provider="other")
    assert WINDOW * 0.7 < other.calls[-1].size <= WINDOW
    talk(chat, 1)
    assert "Message 0." in model.calls[-1].messages[1]["content"] and model.calls[-1].size > 2 * WINDOW

    other.default = None
    talk(chat, 8, provider="other")
    assert other.calls[-1].size > 2 * WINDOW


def test_a_message_that_the_model_cannot_take_fails_alone(api, model):
    chat, model.default = api.conversation("chat"), refusing_over(WINDOW)
    talk(chat, 10)
    assert chat.say("x" * WINDOW)["errorCode"] == "model.context_overflow"
    talk(chat, 1)
    assert len(model.calls[-1].messages) == 22


def test_an_answer_larger_than_the_window_does_not_block_the_next_turn(api, model):
    for workflow, fields in ("chat", {}), ("doc", {"route": "edit"}):
        conversation, model.default = api.conversation(workflow), f"START {'long ' * 8000} END"
        conversation.say("I am Ann.", **fields)
        model.default = refusing_over(WINDOW)
        talk(conversation, 1, size=20, **fields)
        assert all(text in model.calls[-1].text for text in ("I am Ann.", "START", CUT, "END"))


def test_a_chat_completion_that_overflows_keeps_its_latest_messages(api, model):
    model.default = refusing_over(8000)
    messages = [{"role": role, "content": f"{n} {'x' * 300}"} for n in range(60) for role in ("user", "assistant")][:-1]
    ok(api.post("/v1/chat/completions", json={"model": "chat", "messages": messages}))
    assert len(model.calls) == 2 and model.calls[1].messages[-7:] == messages[-7:]


def test_a_blog_whose_findings_and_follow_ups_outgrow_the_window_goes_on_with_its_whole_draft(api, model):
    def answer(call):
        if call.matches("You are the reviewer "):
            return {"approved": True, "notes": ""}
        agent = call.system.split()[3]
        return f"{agent} of turn {number} ".ljust({"author": 6000, "researcher": 1500}.get(agent, 300), "x") + "."

    blog, model.default, draft = api.conversation("blog"), refusing_over(WINDOW, answer), ""
    for number in range(26):
        turn = blog.say(f"Wish {number}. ".ljust(600, "y"))
        assert turn["success"], turn["error"]
        assert draft in model.calls_of("You are the author ")[-1].text
        draft = turn["plan"]

    asked = model.calls_of("You are the researcher ")[-1].messages[-1]["content"]
    assert all(text in asked for text in ("Wish 0.", "Wish 24.", "Wish 25.", "researcher of turn 24"))
    assert asked.count(EARLIER) == 2


def test_a_step_that_overflows_after_a_tool_call_keeps_the_call_and_its_result(api, model):
    trip = api.conversation("mixed")
    talk(trip, 13, route="edit")
    model.default = refusing_over(WINDOW)
    model.on("writer", Tools(("look_up", {}), text="Looking. " * 400))
    talk(trip, 1, route="edit")
    assert [call.size > WINDOW for call in model.calls[-3:]] == [False, True, False]
    assert model.calls[-1].messages[-3:] == model.calls[-2].messages[-3:]
