"""The thread policies, and sessions."""

import uuid

from tests.support.api import ok, outputs
from tests.support.model import Held, Tools
from tests.system.flows.turns import decided

POLICIES = ("none", "shared", "per_agent", "fork_per_agent")
WORKFLOWS = {
    f"{policy}.yaml": f"""
        threads: {policy}
        agents: {{a: {{instructions: agent-a, tools: "tools:find_clause"}}, b: {{instructions: agent-b}}}}
        steps: [{{parallel: [a, b]}}, {{approval: Go?}}, {{loop: b, max: 2}}]
        result: b
    """
    for policy in POLICIES
}
LOOK_UP = Tools(("find_clause", {"topic": "rent"}))


def threads(api, session):
    path = f"/api/sessions/{session}/threads"
    return [ok(api.get(f"{path}/{thread['id']}")) for thread in ok(api.get(path))]


def contents(thread):
    return [message["content"] for message in thread["messages"]]


def run(conversation, message):
    return decided(conversation, conversation.say(message)["approvals"][0])


def test_each_policy_gives_the_same_outputs_and_prompts_and_its_own_threads(api, model):
    seen, written = [], {}
    for policy in POLICIES:
        model.reset()
        flow = api.conversation(policy)
        turns = [outputs(run(flow, message)) for message in ("one", "two")]
        seen.append((turns, [call.messages for agent in ("agent-a", "agent-b") for call in model.calls_of(agent)]))
        written[policy] = threads(api, flow.read()["sessionId"])

    assert seen == [seen[0]] * 4
    assert written["none"] == []
    assert [(thread["agent"], len(thread["messages"])) for thread in written["shared"]] == [(None, 16)]
    assert {thread["agent"]: contents(thread)[1::2] for thread in written["per_agent"]} == {
        "a": ["agent-a 1", "agent-a 2"],
        "b": [f"agent-b {number}" for number in range(1, 7)],
    }
    forks = written["fork_per_agent"]
    roots = {thread["id"]: contents(thread) for thread in forks if thread["parentId"] is None}
    assert sorted((roots[thread["parentId"]], contents(thread)) for thread in forks if thread["agent"]) == [
        (["one"], ["one", "agent-a 1"]),
        (["one"], ["one", "agent-b 1", "agent-b 2", "agent-b 3"]),
        (["two"], ["two", "agent-a 2"]),
        (["two"], ["two", "agent-b 4", "agent-b 5", "agent-b 6"]),
    ]


def test_parallel_writers_on_a_shared_thread_keep_their_messages_together(api, model):
    flow, held = api.conversation("shared"), [Held(rest="A"), Held(rest="B")]
    model.on("agent-a", LOOK_UP, held[0])
    model.on("agent-b", held[1])
    turn_id = flow.start("hi")
    for each in [each.wait() for each in held]:
        each.release()
    flow.settled(turn_id)

    [thread] = threads(api, flow.read()["sessionId"])

    a, b = ["hi", "", "A clause on rent.", "A"], ["hi", "B"]
    assert contents(thread) in (a + b, b + a)


def test_two_conversations_share_a_session_that_is_private_to_the_owner(stack, api):
    session = str(uuid.uuid4())
    flows = [api.conversation("shared", sessionId=session) for _ in range(2)]
    for flow in flows:
        run(flow, flow.id)

    assert {t["conversationId"]: contents(t)[0] for t in threads(api, session)} == {f.id: f.id for f in flows}
    assert stack.client(key=stack.new_key("other")).get(f"/api/sessions/{session}/threads").status_code == 404
