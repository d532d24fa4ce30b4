"""The examples of docs/testing.md and docs/architecture.md."""

import re
import shutil
from pathlib import Path

import turnlog
from tests.support.doc_examples import DOCS, Example, example, example_files, examples
from tests.support.harnesses import write_files

NO_SOCKETS = """
import sys

def refuse_sockets(event, _):
    assert not event.startswith(("socket.", "subprocess.", "os.fork", "os.posix_spawn")), event

sys.addaudithook(refuse_sockets)
"""
RUN_TESTS = """
print(len([test() for name, test in list(globals().items()) if name.startswith("test_")]))
print({"asyncpg", "sqlalchemy", "nats", "fastapi", "openai"} & set(sys.modules))
"""
ASYNC_TOOL = """
import asyncio

async def count(word: str):
    await asyncio.sleep(0.01)
    return await asyncio.to_thread(len, word)
"""
USE_ASYNC_TOOL = """
from turnlog.testing import Harness, call

with Harness("flow.yaml", replies={"a": [call("count", word="four"), "Done."]}) as harness:
    print(harness.create().send("Go").steps[0].tool_calls[0].result)
"""
USE_UNLESS = """
from turnlog.testing import Harness
from turnlog.workflow.editor_schema import editor_schema
from turnlog.workflow.loading.catalog import read_workflows
from pathlib import Path

with Harness("flow.yaml", replies={"a": ["one", "two"]}) as harness:
    print(harness.create().send("Go").plan)
print(*(mistake.text for mistake in read_workflows(Path("wrong.yaml"))[1]), "Unless" in editor_schema())
"""
SERVICES = {"gateway": "services/gateway", "orchestrator": "services/orchestrator", "worker": "services/agent-worker"}


def test_the_tests_in_the_docs_pass_with_sockets_blocked_and_no_server_code(tmp_path):
    write_files(tmp_path, example_files("support-workflow.md"))
    tests = "\n".join(each.code for each in examples("testing.md", "python"))
    assert Example("Testing", "python", NO_SOCKETS + tests + RUN_TESTS).run(tmp_path) == "3\nset()\n"


def test_an_async_tool_needs_no_socket_and_no_process(tmp_path):
    flow = "{agents: {a: {instructions: Go., tools: 'tools:count'}}, steps: a}"
    write_files(tmp_path, {"flow.yaml": flow, "tools.py": ASYNC_TOOL})
    assert Example("Async", "python", NO_SOCKETS + USE_ASYNC_TOOL).run(tmp_path) == "4\n"


def test_a_kind_of_step_is_added_as_the_architecture_says(tmp_path):
    steps = shutil.copytree(Path(turnlog.__file__).parent, tmp_path / "turnlog") / "workflow/steps.py"
    kind = example("architecture.md", "Adding a kind of step", "python").code
    steps.write_text(
        steps.read_text().replace("\nKINDS:", f"\n{kind}\nKINDS:").replace("(Parallel,", "(Unless, Parallel,")
    )
    agents = "agents: {a: {instructions: Go.}}\nresult: a\n"
    flow = agents + "steps: [{unless: a, do: [a, a]}, {unless: a, do: a}]"
    write_files(tmp_path, {"flow.yaml": flow, "wrong.yaml": agents + "steps: [a, {unless: b}]"})

    plan, checked = Example("Unless", "python", USE_UNLESS).run(tmp_path).splitlines()

    assert plan == "two"
    assert "has no `do`" in checked and "no name 'b'" in checked and checked.endswith("True")


def test_the_files_that_the_architecture_names_exist():
    root = DOCS.parent
    for name in re.findall(r"`([\w/]+/\w+\.py)`", (DOCS / "architecture.md").read_text()):
        first, _, rest = name.partition("/")
        file = (
            root / SERVICES[first] / f"turnlog_{first}" / rest
            if first in SERVICES
            else root / "libs/shared/turnlog" / name
        )
        assert file.exists() or (root / name).exists(), name
