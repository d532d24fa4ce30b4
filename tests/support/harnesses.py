"""A harness for a workflow that a test writes out."""

import textwrap
from contextlib import ExitStack
from pathlib import Path

import pytest

import turnlog_workflows
from turnlog.testing import Harness

BUNDLED = Path(turnlog_workflows.__file__).parent


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(content))


@pytest.fixture
def harness_for(tmp_path_factory):
    """`harness_for(yaml, python, replies=...)` serves the workflow `flow`, with `python` as its tools.py."""
    with ExitStack() as opened:

        def harness_for(workflow, python="", **options):
            folder = tmp_path_factory.mktemp("workflows")
            write_files(folder, {"flow.yaml": workflow, "tools.py": python})
            return opened.enter_context(Harness(folder, **options))

        yield harness_for
