"""While workers differ, a job goes to one that can do it."""

from tests.support.harnesses import write_files
from tests.support.model import Tools

FLOW = "agents: {clerk: {instructions: clerk, tools: %s}}\nsteps: [clerk]"
WORKFLOWS = {
    "shop.yaml": FLOW % "[{use: 'tools:refund', approval: true}, tools:look]",
    "tools.py": "def refund() -> str: return 'refunded'\ndef look(order: int) -> str: return 'seen'",
}


def old_worker(stack, folder, tools):
    write_files(folder, {"shop.yaml": FLOW % "[tools:look]", "tools.py": tools})
    return stack.add("worker", TURNLOG_WORKFLOWS=str(folder))


def first_result(turn):
    return turn["steps"][0]["toolCalls"][0]["result"]


def test_approved_calls_reach_the_worker_that_has_the_new_tool(stack, api, model, tmp_path):
    old = old_worker(stack, tmp_path, "def look(order: int) -> str: return 'seen'")
    model.on("clerk", *[Tools(("refund", {}))] * 10)
    chats = [api.conversation("shop") for _ in range(10)]
    waiting = [chat.say() for chat in chats]
    for chat, turn in zip(chats, waiting, strict=True):
        chat.decide(turn["approvals"][0])
    turns = [chat.settled(turn["turnId"]) for chat, turn in zip(chats, waiting, strict=True)]
    old.stop()
    assert list(map(first_result, turns)) == ["refunded"] * 10
    assert len(model.calls) == 20


def test_a_call_with_a_new_parameter_reaches_the_worker_that_takes_it(stack, api, model, tmp_path):
    old = old_worker(stack, tmp_path, "def look() -> str: return 'old'")
    model.default = lambda call: "Done." if call.messages[-1]["role"] == "tool" else Tools(("look", {"order": 1}))
    turns = [api.conversation("shop").say() for _ in range(6)]
    old.stop()
    assert list(map(first_result, turns)) == ["seen"] * 6


def test_a_call_reaches_the_worker_that_has_its_provider(stack, api, model):
    other = stack.add("worker", TURNLOG_PROVIDER_EXTRA_BASE_URL=model.url, TURNLOG_PROVIDER_EXTRA_MODEL="extra")
    turns = [api.conversation("shop").say(provider="extra") for _ in range(6)]
    other.stop()
    assert [turn["model"] for turn in turns if turn["success"]] == ["extra"] * 6
