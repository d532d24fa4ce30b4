"""These tests share one stack, with the examples, the bundled workflows on fakes, and prices."""

from pathlib import Path

import pytest

from tests.support.doc_examples import example_files
from tests.support.fake_services import fake_services
from tests.support.stack import Stack

EXAMPLES = Path(__file__).parents[3] / "examples"
PRICES = '{"scripted": {"input": 1000, "cached": 100, "output": 2000}}'
CALL_COST = (8 * 1000 + 2 * 100 + 5 * 2000) / 1e6
"""Of the scripted model's usage at those prices."""
TEAM = """
    agents:
      lead: {instructions: lead, delegates: [checker]}
      checker: {instructions: checker}
      free: {instructions: free, model: unlisted}
    routes:
      team: {when: Usually., steps: [lead]}
      free: {when: Never., steps: [free]}
"""


@pytest.fixture(scope="package")
def stack(tmp_path_factory):
    names = [
        path for folder in ("support_desk", "research") for path in (EXAMPLES / folder).iterdir() if path.is_file()
    ]
    workflows = {str(path.relative_to(EXAMPLES)): path.read_text() for path in names}
    workflows |= example_files("workflows.md", "support-workflow.md") | {"team.yaml": TEAM}
    with fake_services() as fakes:
        environment = fakes.environment | {"TURNLOG_PROVIDER_OPENAI_PRICES": PRICES}
        with Stack(tmp_path_factory.mktemp("stack"), workflows, environment) as running:
            yield running
            assert running.cli("replay", "--check").returncode == 0
