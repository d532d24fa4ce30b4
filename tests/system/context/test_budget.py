"""What prompts hold of a long conversation."""

from itertools import pairwise

from benchmarks import prompt_cost
from benchmarks.seed_logs import seed
from benchmarks.token_bill import bill
from tests.support.api import ok
from turnlog.context.budget import CUT, EARLIER, SUPERSEDED, exchange_tokens, prompt_tokens, tokens
from turnlog.context.recall import recall
from turnlog.store.queries.completed_turns import StoredTurns
from turnlog.store.read import load
from turnlog.workflow.loading.catalog import read_workflows

BUDGET = 2000


def past(call):
    return [message["content"] for message in call.messages[1:-1]]


def test_500_turns_stay_inside_the_budget_with_a_steady_prefix(api, model):
    chat, said = api.conversation("small"), []
    model.default = lambda call: f"Answer to {call.messages[-1]['content']}"
    for number in range(500):
        turn = chat.say(f"Message {number}. " + "word " * (number * 7 % 40))
        shown = past(model.calls[-1])
        assert shown == said[len(said) - len(shown) :] and len(shown) % 2 == 0
        assert min(tokens(*said), BUDGET * 0.7) <= tokens(*shown) <= BUDGET
        said += [turn["message"], turn["assistantReply"]]

    steady = [b.messages[: len(a.messages)] == a.messages for a, b in pairwise(model.calls)]
    assert sum(steady[100:]) >= 0.7 * len(steady[100:])


def test_after_500_turns_only_the_latest_of_each_kind_of_memory_is_loaded(stack, tmp_path):
    (file := tmp_path / "notes.yaml").write_text(prompt_cost.WORKFLOW % BUDGET)

    async def loaded(database):
        [id_] = await seed(database, "seeded", 1, 500, workflow=file)
        definition = read_workflows(file)[0]["notes"].definition
        state = await load(database, id_)
        return await recall(StoredTurns(database, state), state, definition)

    memory = stack.with_database(loaded)
    assert [each.number for each in memory.history] == list(range(501 - len(memory.history), 501))
    assert memory.refinements[-1].startswith("Message 499:") and memory.task.startswith("Message 0:")
    assert memory.kept["writer"][-1].text == memory.threads["writer"][-1][-1].content == memory.plan
    sizes = [
        sum(map(exchange_tokens, memory.history)),
        tokens(*memory.refinements),
        tokens(*(output.text for output in memory.kept["writer"])),
        sum(map(prompt_tokens, memory.threads["writer"])),
    ]
    assert all(BUDGET < size < 3 * BUDGET for size in sizes), sizes


def test_the_latest_two_plans_are_whole_and_the_latest_outlasts_its_turn(api, model):
    doc = api.conversation("doc")
    model.on("writer", "PLAN 1", "PLAN 2", "PLAN 3")
    for route in ("edit", "edit", "edit", "ask"):
        doc.say(route=route)
    assert past(model.calls[-1])[1::2] == [SUPERSEDED, "PLAN 2", "PLAN 3"]

    for _ in range(12):
        doc.say("Why? " * 200, route="ask")
        assert model.calls[-1].text.count("PLAN 3") == 1
    assert model.calls[-1].messages[-1]["content"].startswith("[The current plan]\nPLAN 3")


def test_a_plan_larger_than_the_budget_is_whole_beside_the_latest_turns(api, model):
    doc = api.conversation("doc")
    model.on("writer", plan := "A long plan. " * 2000)
    for message, route in ("FIRST", "edit"), ("SECOND", "ask"), ("THIRD", "ask"):
        doc.say(message, route=route)
    assert past(model.calls[-1]) == ["FIRST", plan, "SECOND", "writer 2"]


def test_one_huge_turn_is_cut_and_leaves_the_turns_before_it(api, model):
    chat = api.conversation("small")
    for message in ("I am Ann.", f"START {'pasted ' * 14_000} END", "Who am I?"):
        chat.say(message)
    first, _, huge, answer = shown = past(model.calls[-1])
    assert (first, answer) == ("I am Ann.", "helper 2") and tokens(*shown) <= BUDGET
    assert huge.startswith("START") and CUT in huge and huge.endswith("END")


def test_kept_outputs_that_do_not_fit_are_marked_and_leave_room_for_history(api, model):
    doc = api.conversation("doc")
    model.on("finder", "SMALL", f"START {'found ' * 20_000} END", *(f"FINDING {n} {'x' * 800}" for n in range(20)))
    for message, route in ("FIRST", "full"), ("SECOND", "full"), ("THIRD", "edit"):
        doc.say(message, route=route)
    assert all(text in model.calls[-1].text for text in ("FIRST", "SECOND", "SMALL", "START", CUT, "END"))

    for route in [*["full"] * 20, "edit"]:
        doc.say(route=route)
    _, *notes = model.calls[-1].text.split("[Earlier output of finder]\n")
    assert notes[0].startswith(EARLIER) and "FINDING 19" in notes[-1] and tokens(model.calls[-1].text) <= BUDGET


def test_the_history_of_a_chat_completion_is_in_the_same_budget(api, model):
    earlier = [
        {"role": role, "content": f"{role} {n} {'x' * 200}"} for n in range(60) for role in ("user", "assistant")
    ]
    messages = [{"role": "system", "content": "Be kind."}, *earlier, {"role": "user", "content": "Now?"}]
    ok(api.post("/v1/chat/completions", json={"model": "small", "messages": messages}))

    [call] = model.calls
    assert (call.system, call.messages[1]["role"]) == ("helper\n\nBe kind.", "user")
    assert call.messages[1:] == messages[1 - len(call.messages) :]
    assert BUDGET * 0.7 <= tokens(*past(call)) <= BUDGET


def test_20_travel_turns_send_at_most_half_the_bytes_that_all_plans_would(stack, model):
    assert bill(stack, "travel").sent <= bill(stack, "travel_all").sent / 2
