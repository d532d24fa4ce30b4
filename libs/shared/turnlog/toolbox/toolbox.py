"""The tools of every workflow that a worker serves: listing them, checking calls, and running them."""

import asyncio
import inspect
import traceback
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Self

import structlog
from msgspec.structs import replace

from turnlog.domain.codec import encode
from turnlog.domain.errors import Unavailable
from turnlog.domain.jobs import McpServer, ModelCall, ToolRun, ToolSpec
from turnlog.domain.messages import ToolCall, ToolResult
from turnlog.tool import ToolError
from turnlog.toolbox.arguments import WrongArguments, check_against, parse
from turnlog.toolbox.function import Function
from turnlog.toolbox.loading import NotLoaded, functions_named, load_function
from turnlog.toolbox.modules import FolderModules
from turnlog.toolbox.results import cut, describe, failed, returned
from turnlog.toolbox.threads import ToolLoop, in_thread
from turnlog.workflow.loading.catalog import Workflow
from turnlog.workflow.mistakes import Mistake, refuse, suggest
from turnlog.workflow.tool_names import mcp_server, names_for

if TYPE_CHECKING:
    from turnlog.toolbox.mcp_server import Server

log = structlog.get_logger()


class Toolbox:
    def __init__(self, catalog: Mapping[str, Workflow]) -> None:
        self._catalog = catalog
        self._modules: dict[Path, FolderModules] = {}
        self._loops: dict[Path, ToolLoop] = {}
        self._functions: dict[tuple[Path, str], Function] = {}
        self._stand_ins: dict[tuple[Path, str], Mapping[str, Function]] = {}
        self._servers: dict[tuple[Path, str, bytes], Server] = {}

    async def __aenter__(self) -> Self:
        for folder in {workflow.folder for workflow in self._catalog.values()}:
            self._modules[folder], self._loops[folder] = FolderModules(folder), ToolLoop()
        try:
            refuse(await in_thread(self._load_all))
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*(server.close() for server in self._servers.values()))
        self._servers.clear()
        while self._modules:
            folder, modules = self._modules.popitem()
            modules.close()
            self._loops.pop(folder).close()

    def replace(self, workflow: str, use: str, functions: Mapping[str, Function]) -> None:
        """Offer these, by name, in the place of a function or of an MCP server's tools."""
        self._stand_ins[self._folder(workflow), use] = functions

    def module(self, workflow: str, name: str) -> ModuleType:
        return self._modules[self._folder(workflow)].load(name)

    async def specs(self, workflow: str, call: ModelCall) -> list[ToolSpec]:
        """Of two tools with one name the first keeps it, and functions come before MCP servers."""
        uses = sorted(dict.fromkeys(call.tools), key=lambda use: mcp_server(use) is not None)
        named: dict[str, ToolSpec] = {}
        for offered in await asyncio.gather(*(self._offered(workflow, use, call.mcp) for use in uses)):
            for spec in offered:
                if name := next((name for name in names_for(spec.use, spec.name) if name not in named), None):
                    named[name] = replace(spec, name=name)
        return list(named.values())

    def check(self, workflow: str, specs: Sequence[ToolSpec], call: ToolCall) -> ToolCall:
        call = replace(call, use=None, checked=None, problem=None)
        spec = next((spec for spec in specs if spec.name == call.name), None)
        if spec is None:
            remedy = suggest(call.name[:100], [spec.name for spec in specs], "Answer without tools.")
            return replace(call, problem=f"There is no tool {call.name[:100]!r}. {remedy}")
        call = replace(call, use=spec.use)
        try:
            arguments = parse(call.arguments)
            if self._real_server(workflow, spec.use):
                return replace(call, checked=check_against(spec.parameters, arguments))
            return replace(call, checked=self._offered_as(workflow, spec.use, spec.name).check(arguments))
        except (WrongArguments, ToolError) as error:
            return replace(call, problem=str(error))
        except (Exception, SystemExit) as error:
            return replace(call, problem=f"The arguments could not be checked ({describe(error)[:1000]}).")

    async def run(self, workflow: str, run: ToolRun) -> ToolResult:
        abandoned: Future[None] = Future()
        try:
            if server := self._real_server(workflow, run.use):
                result = await (await self._server(workflow, server, run.mcp)).run(run)
            else:
                async with asyncio.timeout(run.timeout):
                    result = await in_thread(self._call, workflow, run, abandoned)
        except TimeoutError:
            log.warning("tool.timed_out", workflow=workflow, tool=run.use)
            result = failed(f"The tool did not finish within {run.timeout:g} seconds. It may still have had an effect.")
        except Unavailable as error:
            result = failed(error.error)
        except Exception as error:
            result = failed(f"The tool could not be run ({describe(error)}).")
        finally:
            abandoned.set_result(None)
        return cut(result, run.max_chars)

    def _call(self, workflow: str, run: ToolRun, abandoned: Future[None]) -> ToolResult:
        function = self._offered_as(workflow, run.use, run.name)
        try:
            call = function.bind(run.arguments, run.context)
            value = None if abandoned.done() else call()
            if inspect.isawaitable(value):
                value = self._loops[self._folder(workflow)].finish(value, abandoned)
        except (ToolError, WrongArguments) as error:
            return failed(str(error))
        except BaseException as error:
            if not abandoned.done():
                frames = [f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)]
                log.warning("tool.raised", workflow=workflow, tool=run.use, error=type(error).__name__, at=frames[1:])
            return failed(f"The tool failed ({describe(error)}).")
        try:
            return returned(value)
        except BaseException as error:
            return failed(f"The tool ran, but its result cannot be written as JSON ({describe(error)}).")

    async def _offered(self, workflow: str, use: str, servers: Mapping[str, McpServer]) -> list[ToolSpec]:
        if server := self._real_server(workflow, use):
            return await (await self._server(workflow, server, servers)).specs()
        if mcp_server(use) is None and (self._folder(workflow), use) not in self._functions:
            await in_thread(self.function, workflow, use)  # An import may be slow.
        functions = self._functions_of(workflow, use).items()
        return [ToolSpec(name, function.description, function.schema, use) for name, function in functions]

    def _real_server(self, workflow: str, use: str) -> str | None:
        return None if (self._folder(workflow), use) in self._stand_ins else mcp_server(use)

    def _functions_of(self, workflow: str, use: str) -> Mapping[str, Function]:
        stand_ins = self._stand_ins.get((self._folder(workflow), use))
        return {use.partition(":")[2]: self.function(workflow, use)} if stand_ins is None else stand_ins

    def _offered_as(self, workflow: str, use: str, offered_name: str) -> Function:
        for name, function in self._functions_of(workflow, use).items():
            if offered_name in names_for(use, name):
                return function
        raise Unavailable("tool.unavailable", f"{use!r} offers no tool {offered_name!r}.")

    def _folder(self, workflow: str) -> Path:
        if workflow not in self._catalog:
            text = f"This worker has no workflow {workflow!r}. Give it the folder in TURNLOG_WORKFLOWS."
            raise Unavailable("tool.unavailable", text)
        return self._catalog[workflow].folder

    def _load_all(self) -> list[Mistake]:
        mistakes = []
        for workflow in self._catalog.values():
            for use in functions_named(workflow):
                try:
                    self._load(workflow.folder, use)
                except NotLoaded as error:
                    mistakes.append(error.mistake)
        return mistakes

    def _load(self, folder: Path, use: str) -> Function:
        if (folder, use) not in self._functions:
            self._functions[folder, use] = load_function(self._modules[folder], folder, use)
        return self._functions[folder, use]

    def function(self, workflow: str, use: str) -> Function:
        """A turn on an older definition may name a function that the present one does not."""
        try:
            return self._load(self._folder(workflow), use)
        except NotLoaded as error:
            text = f"The tool {use!r} of {workflow!r} is unavailable. {error.mistake.text}"
            raise Unavailable("tool.unavailable", text) from None

    async def _server(self, workflow: str, name: str, servers: Mapping[str, McpServer]) -> "Server":
        if name not in servers:
            raise Unavailable("tool.unavailable", f"The workflow {workflow!r} has no MCP server {name!r}.")
        key = (self._folder(workflow), name, encode(servers[name]))
        if key not in self._servers:
            module = await in_thread(import_module, "turnlog.toolbox.mcp_server")
            self._servers.setdefault(key, module.Server(name, servers[name], key[0]))
        return self._servers[key]
