"""Tools that a test writes out: in the test's process, as in the harness, or in processes, as on a worker."""

import asyncio
import json
from contextlib import AsyncExitStack

import pytest
import structlog

from tests.support.harnesses import write_files
from turnlog.domain.jobs import ModelCall, ToolRun
from turnlog.domain.messages import ToolCall
from turnlog.tool import ToolContext
from turnlog.toolbox.folder_tools import FolderTools
from turnlog.toolbox.toolbox import Toolbox
from turnlog.workflow.definition import Definition
from turnlog.workflow.loading.catalog import Workflow
from turnlog.workflow.mistakes import refuse


class Box:
    """One workflow's tools, used the way a job uses them."""

    def __init__(self, tools, workflow, mcp, toolbox=None):
        self.tools, self.folder, self.mcp, self.toolbox = tools, workflow.folder, mcp or {}, toolbox
        uses = tuple(tool.use for tool in workflow.definition.agents["a"].tools)
        self.model_call = ModelCall((), tools=uses, mcp=self.mcp)

    async def specs(self):
        return await self.tools.specs(self.model_call)

    async def check(self, name, arguments):
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        return (await self.tools.check(await self.specs(), [ToolCall("1", name, text)]))[0]

    async def call(self, name, arguments="", context=None, **limits):
        call = await self.check(name, arguments)
        assert call.problem is None
        return await self.tools.run(ToolRun(call.use, name, call.checked, context or ToolContext(), self.mcp, **limits))


def write_workflow(parent, source, uses, files=None):
    """In a new folder, with `source` as its tools.py."""
    folder = parent / f"flow{len(list(parent.glob('flow*')))}"
    write_files(folder, {"tools.py": source, **(files or {})})
    agents = {"a": {"instructions": "", "tools": [use if ":" in use else f"tools:{use}" for use in uses]}}
    return Workflow(Definition(name="flow", agents=agents, routes={"main": {"steps": ["a"]}}), folder)


@pytest.fixture
async def tools(tmp_path):
    async with AsyncExitStack() as stack:

        async def tools(source, *uses, mcp=None, files=None):
            workflow = write_workflow(tmp_path, source, uses, files)
            folder_tools = FolderTools(workflow.folder, asyncio.SelectorEventLoop, structlog.get_logger().warning)
            stack.push_async_callback(folder_tools.close)
            refuse(filter(None, [await folder_tools.load(use) for use in workflow.functions]))
            return Box(folder_tools, workflow, mcp)

        yield tools


@pytest.fixture
async def tool_processes(tmp_path):
    async with AsyncExitStack() as stack:

        async def tool_processes(source, *uses, mcp=None, files=None):
            workflow = write_workflow(tmp_path, source, uses, files)
            toolbox = await stack.enter_async_context(Toolbox({"flow": workflow}))
            return Box(toolbox.tools("flow"), workflow, mcp, toolbox)

        yield tool_processes
