"""Functions and MCP servers, called in whole turns."""

import pytest

from tests.support.model import Tools
from tests.system.flows.turns import decided, results

WORKFLOWS = {
    "kit.yaml": """
        limits: {tool_rounds: 2}
        mcp:
          shop: {url: "${SHOP_URL}", headers: {Authorization: "Bearer ${SHOP_TOKEN}"}}
        agents:
          user: {instructions: user, tools: ["tools:meet", "tools:divide"]}
          clerk: {instructions: clerk, tools: {use: "mcp:shop", approval: {if: arguments.amount > 50}}}
        routes:
          user: {when: x, steps: user}
          clerk: {when: x, steps: clerk}
    """,
}


@pytest.fixture
def kit(api):
    return api.conversation("kit")


def test_the_calls_of_one_reply_run_at_once(kit, model):
    model.on("user", Tools(("meet", {}), ("meet", {})))
    assert sorted(results(kit.say(route="user"))) == ["0", "1"]


def test_after_its_rounds_the_model_must_answer(kit, model):
    model.on("user", *[Tools(("divide", {"by": 1}))] * 2)
    assert kit.say(route="user")["success"]
    assert [call.body.get("tool_choice") == "none" for call in model.calls] == [False, False, True]


def test_an_mcp_servers_approval_covers_all_its_tools(kit, model):
    model.on("clerk", Tools(("refund", {"amount": 5}), ("refund", {"amount": "75.50"}), ("authorization", {})))

    refund, authorization = kit.say(route="clerk")["approvals"]
    assert (refund["arguments"], "t0p-secret" in str(kit.log())) == ({"amount": 75.5, "count": 1}, False)
    decided(kit, refund)

    assert results(decided(kit, authorization)) == ["refunded 5", "refunded 75.5", "Bearer t0p-secret"]
