"""However long a conversation is, each answer about it is bounded, and the pages add up to all of it."""

import resource
import secrets

import psutil
import pytest

from benchmarks.seed_logs import seed
from tests.support.api import Conversation, ok
from turnlog import Client
from turnlog.projections.page_size import PAGE_BYTES
from turnlog.testing import Harness

WORKFLOWS = {
    "plans.yaml": "{threads: shared, agents: {writer: {instructions: writer}}, steps: [writer], produces: plan}",
    "mixed.yaml": """
        agents: {writer: {instructions: writer}}
        history: {tokens: 2000}
        routes:
          write: {when: A plan., steps: [writer], produces: plan}
          talk: {when: A question., steps: [writer], produces: reply}
    """,
}


def seeded(stack, turns, chars):
    workflow = stack.folder / "plans.yaml"
    [id] = stack.with_database(lambda database: seed(database, "acme", 1, turns, workflow=workflow, chars=chars))
    return Conversation(stack.api, id)


def numbers(messages):
    """Those of the seeded turns that the user's messages are of."""
    return [int(message["content"].split()[1].rstrip(":")) for message in messages if message["role"] == "user"]


def joined(pages):
    return [item for page in pages for item in page]


@pytest.fixture(scope="module")
def many(stack):
    return seeded(stack, turns=60, chars=50)


@pytest.fixture(scope="module")
def large(stack):
    return seeded(stack, turns=100, chars=150_000)


def test_every_view_shows_the_newest_hundred_messages(api, many):
    fork = ok(api.post(f"{many.path}/fork"), 201)
    for view in many.read(), ok(api.patch(many.path, json={"title": "Long"})), fork:
        assert (numbers(view["history"]), view["hasEarlierHistory"]) == (list(range(10, 60)), True)


def test_an_earlier_version_shows_what_was_newest_then(api, many):
    turns = ok(api.get(f"{many.path}/turns"))
    for last, first in (49, 0), (50, 1):
        view = many.read(version=turns[last]["version"])
        assert (numbers(view["history"]), view["hasEarlierHistory"]) == (list(range(first, last + 1)), first > 0)
        assert view["latestPlan"] == turns[last]["plan"]


@pytest.mark.parametrize("limit", [1, 7, 120])
def test_the_pages_of_history_hold_each_message_once_in_either_order(api, many, limit):
    forwards = list(api.pages(f"{many.path}/history?limit={limit}"))
    backwards = list(api.pages(f"{many.path}/history?limit={limit}&order=desc"))

    assert numbers(joined(forwards)) == list(range(60))
    assert joined(forwards)[20:] == many.read()["history"]
    assert joined(backwards) == joined(forwards)[::-1]
    assert {len(page) for page in forwards[:-1] + backwards[:-1]} <= {limit}
    assert forwards[-1] and backwards[-1]


def test_large_answers_end_a_view_and_a_page_at_a_megabyte(api, large):
    assert numbers(large.read()["history"]) == list(range(94, 100))

    history = list(api.pages(f"{large.path}/history?limit=1000"))
    assert numbers(joined(history)) == list(range(100))
    assert max(sum(len(message["content"]) for message in page) for page in history) <= PAGE_BYTES

    events = list(api.pages(f"{large.path}/events"))
    assert [event["version"] for event in joined(events)] == list(range(1, large.read()["version"] + 1))
    turns, backwards = (list(api.pages(f"{large.path}/turns?order={order}")) for order in ("asc", "desc"))
    assert [turn["plan"] for turn in joined(turns)] == [message["content"] for message in joined(history)[1::2]]
    assert joined(backwards) == joined(turns)[::-1]
    assert len(events) == len(turns) == len(backwards) == 17


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can cap another process")
def test_a_gateway_with_less_memory_than_the_conversation_reads_and_forks_it(stack):
    huge, gateway = seeded(stack, turns=200, chars=250_000), stack.add("gateway")
    api = stack.client(gateway)
    view = ok(api.get(huge.path))
    cap = psutil.Process(gateway.process.pid).memory_info().data + 40 * 2**20
    resource.prlimit(gateway.process.pid, resource.RLIMIT_DATA, (cap, cap))

    threads = f"/api/sessions/{view['sessionId']}/threads"
    thread = ok(api.get(f"{threads}/{ok(api.get(threads))[0]['id']}"))
    assert numbers(thread["messages"]) == list(range(200))
    for rest in f"?version={view['version'] - 1}", "/history?limit=1000", "/turns?limit=1000", "/events?limit=10000":
        ok(api.get(huge.path + rest))
    assert ok(api.post(f"{huge.path}/fork"), 201)["history"] == view["history"]
    gateway.kill()


def test_the_client_and_the_harness_cut_alike_and_keep_an_old_plan(stack, model):
    # Bytes count, not characters, and not how well a text compresses. The last turn shows even if it is too large.
    answers = ["The plan.", secrets.token_hex(200_000), "é" * 200_000, "a" * 300_000, "b" * (PAGE_BYTES + 1)]
    model.on("writer", *answers)

    def talk(client):
        conversation, seen = client.create("mixed"), []
        for route in ["write", "talk", "talk", "talk", "talk"]:
            conversation.send("Go on.", route=route)
            view = conversation.read()
            seen.append((len(view.history), view.has_earlier_history, view.latest_plan))
        assert [message.content for message in conversation.history()][1::2] == answers
        assert list(conversation.history("desc")) == list(conversation.history())[::-1]
        return seen

    expected = [(2, False), (4, False), (6, False), (4, True), (2, True)]
    with Client(stack.gateway.url, stack.key) as client:
        assert talk(client) == [(*each, "The plan.") for each in expected]
    with Harness(stack.folder / "mixed.yaml", replies={"writer": answers}) as harness:
        assert talk(harness) == [(*each, "The plan.") for each in expected]
