"""The examples of docs/support-workflow.md and docs/tools.md that need the HTTP API or an MCP server."""

import sys
from datetime import datetime, timedelta

from tests.support.doc_examples import example, example_files
from tests.support.model import Tools
from tests.system.flows.turns import decided, results, said

FILES = example_files("support-workflow.md", "tools.md")
WORKFLOWS = {name: code.replace("${PYTHON:-python3}", sys.executable) for name, code in FILES.items()}


def test_the_support_workflow_refunds_once_the_staff_approve(stack, model, tmp_path):
    model.on("shop's customers", Tools(("my_orders", {})), Tools(("refund", {"number": 1001})), "It is refunded.")
    (tmp_path / ".curlrc").write_text(f'header = "X-Api-Key: {stack.key}"')

    shown = example("support-workflow.md", "Refund with staff's approval", "sh").run(
        tmp_path, HOME=str(tmp_path), TURNLOG_URL=stack.gateway.url
    )

    assert "May helper call refund" in shown and '{"reply":"It is refunded."}' in shown
    assert said(model.calls[-1])[-3::2] == ['{"1001":{"item":"Teapot","price":40}}', "Refunded 40 EUR."]
    assert sum(text.count("\n") for name, text in WORKFLOWS.items() if name.startswith("support/")) < 60


def test_the_desk_uses_a_stdio_and_an_http_server(api, model):
    desk = api.conversation("desk")
    model.on("front desk", Tools(("now", {}), ("refund", {"amount": 2})))

    [approval] = desk.say()["approvals"]
    now, refunded = results(decided(desk, approval))

    assert (datetime.fromisoformat(now).utcoffset(), refunded) == (timedelta(0), "refunded 2")
