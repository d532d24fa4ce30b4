"""A toolbox for tools that a test writes out."""

import json
from contextlib import AsyncExitStack
from textwrap import dedent

import pytest

from turnlog.domain.jobs import ModelCall, ToolRun
from turnlog.domain.messages import ToolCall
from turnlog.tool import ToolContext
from turnlog.toolbox.toolbox import Toolbox
from turnlog.workflow.definition import Definition
from turnlog.workflow.loading.catalog import Workflow


class Tools:
    """One workflow's tools, used the way a worker uses them."""

    def __init__(self, toolbox, uses, mcp):
        self.toolbox, self.mcp = toolbox, mcp
        self.model_call = ModelCall((), tools=tuple(uses), mcp=mcp)

    async def specs(self):
        return await self.toolbox.specs("flow", self.model_call)

    async def check(self, name, arguments):
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        return self.toolbox.check("flow", await self.specs(), ToolCall("1", name, text))

    async def call(self, name, arguments="", context=None, **limits):
        call = await self.check(name, arguments)
        assert call.problem is None
        run = ToolRun(call.use, name, call.checked, context or ToolContext(), self.mcp, **limits)
        return await self.toolbox.run("flow", run)


@pytest.fixture
async def tools(tmp_path):
    """Writes a new folder, with `source` as its tools.py, and opens a toolbox on it."""
    async with AsyncExitStack() as stack:

        async def tools(source, *uses, mcp=None, files=None):
            folder = tmp_path / f"flow{len(list(tmp_path.glob('flow*')))}"
            for name, text in {"tools.py": source, **(files or {})}.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_text(dedent(text))
            uses = [use if ":" in use else f"tools:{use}" for use in uses]
            agents = {"a": {"instructions": "", "tools": uses}}
            definition = Definition(name="flow", agents=agents, routes={"main": {"steps": ["a"]}})
            toolbox = await stack.enter_async_context(Toolbox({"flow": Workflow(definition, folder)}))
            return Tools(toolbox, uses, mcp or {})

        yield tools
