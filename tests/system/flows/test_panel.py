"""The bundled panel, whose reviewers must run at once."""

import pytest

from tests.support.api import ok
from tests.system.flows.turns import ran

PANEL = ["clarity", "evidence", "audience"]


def test_the_panel_reviews_at_once_and_each_agent_forks_the_turns_thread(api, model):
    held = [model.hold(f"You are the {name} ", rest=f"{name} NOTE") for name in PANEL]
    panel = api.conversation("panel")
    turn_id = panel.start("MY TEXT")
    for reviewer in [reviewer.wait() for reviewer in held]:
        reviewer.release()
    turn = panel.settled(turn_id)
    assert turn["plan"] == turn["steps"][-1]["output"] and ran(turn) == [*PANEL, "editor"]
    assert all(f"{name} NOTE" in model.calls[-1].text for name in PANEL)

    path = f"/api/sessions/{panel.read()['sessionId']}/threads"
    threads = {thread["agent"]: thread for thread in ok(api.get(path))}
    root = threads.pop(None)
    assert {agent: thread["parentId"] for agent, thread in threads.items()} == dict.fromkeys(ran(turn), root["id"])
    messages = ok(api.get(f"{path}/{threads['clarity']['id']}"))["messages"]
    assert [message["content"] for message in messages] == ["MY TEXT", "clarity NOTE"]


@pytest.mark.parametrize("verdict", ["READY", "NEEDS WORK"])
def test_the_editors_verdict_is_the_turns_notice(api, model, verdict):
    model.on("You are the editor ", f"## Verdict: **{verdict}**\n\n{'Because. ' * 30}\n\nThe road NEEDS WORK.")
    assert api.conversation("panel").say("MY TEXT")["notice"] == f"The editor's verdict is {verdict}."
