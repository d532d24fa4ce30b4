from pathlib import Path

import pytest

from turnlog.workflow.loading.catalog import read_workflows

TOOLS = """\
raise RuntimeError("loading a catalog must not run tool code")
def find_clause(topic: str): ...
def pay_fee(amount: int): ...
async def verdict(score: int): ...
"""


@pytest.fixture
def everything():
    return Path(__file__).with_name("everything.yaml").read_text(encoding="utf-8")


@pytest.fixture
def read(tmp_path):
    """Loads one file; gives its definition, or None, and its mistakes as (line, text)."""
    (tmp_path / "tools.py").write_text(TOOLS)

    def read(content):
        file = tmp_path / "flow.yaml"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        workflows, mistakes = read_workflows(file)
        return workflows["flow"].definition if workflows else None, [(m.line, m.text) for m in sorted(set(mistakes))]

    return read
