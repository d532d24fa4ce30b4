"""The tools of one folder, in this process: listing them, checking calls, and running them."""

import asyncio
import inspect
import traceback
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import closing
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from turnlog.domain.codec import Json, encode
from turnlog.domain.errors import Unavailable
from turnlog.domain.follow_ups import follow_ups_in
from turnlog.domain.jobs import CodeRun, McpServer, ModelCall, ToolRun, ToolSpec
from turnlog.domain.messages import ToolCall, ToolResult
from turnlog.tool import ToolContext, ToolError
from turnlog.toolbox.arguments import WrongArguments, identified, parse, unchecked
from turnlog.toolbox.code_agents.context import Running, context_for
from turnlog.toolbox.code_agents.link import Link
from turnlog.toolbox.code_agents.needs import Serve
from turnlog.toolbox.function import Function
from turnlog.toolbox.loading import NotLoaded, load_function, unfinished_import
from turnlog.toolbox.modules import FolderModules
from turnlog.toolbox.results import describe, failed, output_of, raised, returned, timed_out, unavailable
from turnlog.toolbox.roles import Role
from turnlog.toolbox.threads import in_thread, may_begin
from turnlog.toolbox.tool_loop import NewLoop, ToolLoop
from turnlog.workflow.mistakes import Mistake
from turnlog.workflow.tool_names import mcp_server, names_for

if TYPE_CHECKING:
    from turnlog.toolbox.mcp_server import Server

IMPORT_SECONDS = 300
CHECK_SECONDS = 10
_AsResult = Callable[[object], ToolResult]


def _begin(call: Callable[[], Any]) -> object:
    """Its value, or an awaitable of it. An async function begins only on its event loop, so it is asked there."""

    async def on_loop() -> object:
        return await call() if may_begin() else None

    if inspect.iscoroutinefunction(call):
        return on_loop()
    return call() if may_begin() else None


class FolderTools:
    """`warn` takes a log event's name and fields, from any thread."""

    def __init__(self, folder: Path, new_loop: NewLoop, warn: Callable[..., object]) -> None:
        self._folder, self._warn = folder, warn
        self._modules, self._loop = FolderModules(folder), ToolLoop(new_loop)
        self._functions: dict[str, Function] = {}
        self._stand_ins: dict[str, Mapping[str, Function]] = {}
        self._servers: dict[tuple[str, bytes], Server] = {}

    async def close(self) -> None:
        await asyncio.gather(*(server.close() for server in self._servers.values()))
        self._servers.clear()
        self._modules.close()
        self._loop.close()

    def replace(self, use: str, functions: Mapping[str, Function]) -> None:
        """Offer these, by name, in the place of a function or of an MCP server's tools."""
        self._stand_ins[use] = functions

    def module(self, name: str) -> ModuleType:
        return self._modules.load(name)

    def function(self, use: str, role: Role | None = None) -> Function:
        if role or use not in self._functions:
            self._functions[use] = load_function(self._modules, self._folder, use, role)
        return self._functions[use]

    async def load(self, use: str, role: Role | None = None) -> Mistake | None:
        """Import a function. This comes before its other uses, whose time-outs leave no room for a slow import."""
        try:
            async with asyncio.timeout(IMPORT_SECONDS):
                await in_thread(self.function, use, role)
        except NotLoaded as error:
            return error.mistake
        except TimeoutError:
            return unfinished_import(self._folder, use, f"it took over {IMPORT_SECONDS} seconds")
        return None

    async def specs(self, call: ModelCall) -> list[ToolSpec]:
        """Of two tools with one name the first keeps it, and functions come before MCP servers."""
        uses = sorted(dict.fromkeys(call.tools), key=lambda use: mcp_server(use) is not None)
        named: dict[str, ToolSpec] = {}
        for offered in await asyncio.gather(*(self._offered(use, call.mcp) for use in uses)):
            for spec in offered:
                if name := next((name for name in names_for(spec.use, spec.name) if name not in named), None):
                    named[name] = replace(spec, name=name)
        return list(named.values())

    async def check(self, specs: Sequence[ToolSpec], calls: Sequence[ToolCall]) -> list[ToolCall]:
        calls = [identified(specs, call) for call in calls]
        named = {spec.name: spec for spec in specs}

        def check_all() -> list[ToolCall]:
            return [call if call.problem else self._check(named[call.name], call) for call in calls]

        try:
            async with asyncio.timeout(CHECK_SECONDS):
                return await in_thread(check_all)
        except TimeoutError:
            return unchecked(calls, f"it took over {CHECK_SECONDS} seconds")

    async def fits(self, use: str, arguments: Json) -> bool:
        """False only if the function refuses the arguments. Any other failure is for the run to report."""
        try:
            async with asyncio.timeout(CHECK_SECONDS):
                return await in_thread(self.function(use).takes, arguments)
        except (Exception, SystemExit):
            return True

    async def run(self, run: ToolRun) -> ToolResult:
        result = await self._run(run, run.context, returned)
        return result.cut(run.max_chars)

    async def run_code(self, run: CodeRun, serve: Serve) -> ToolResult:
        if required := self._offered_as(run.function.use, run.function.name).required:
            return failed(f"It has the parameter {required[0]!r}, but is given only an AgentContext.")
        running = Running(run, Link(serve), self._modules.package)

        def output(value: object) -> ToolResult:
            return output_of("".join(running.emitted) if value is None else value)

        with closing(running.link):
            await running.link.begin()
            return await self._run(run.function, context_for(running), output)

    async def _run(self, run: ToolRun, context: ToolContext, as_result: _AsResult) -> ToolResult:
        abandoned: Future[None] = Future()
        try:
            if server := self._real_server(run.use):
                return await (await self._server(server, run.mcp)).run(run)
            async with asyncio.timeout(run.timeout):
                return await in_thread(self._call, run, context, as_result, abandoned)
        except TimeoutError:
            self._warn("tool.timed_out", tool=run.use)
            return timed_out(run.timeout)
        except Unavailable as error:
            return unavailable(error)
        except Exception as error:
            return raised("The tool could not be run", error)
        finally:
            abandoned.set_result(None)

    def _check(self, spec: ToolSpec, call: ToolCall) -> ToolCall:
        try:
            arguments = parse(call.arguments)
            if self._real_server(spec.use):
                from turnlog.toolbox.mcp_arguments import check_against

                return replace(call, checked=check_against(spec.parameters, arguments))
            return replace(call, checked=self._offered_as(spec.use, spec.name).check(arguments))
        except (WrongArguments, ToolError) as error:
            return replace(call, problem=str(error))
        except BaseException as error:
            return unchecked([call], type(error).__name__, describe(error))[0]

    def _call(self, run: ToolRun, context: ToolContext, as_result: _AsResult, abandoned: Future[None]) -> ToolResult:
        function = self._offered_as(run.use, run.name)
        try:
            call = function.bind(run.arguments, context)
            value = None if abandoned.done() else _begin(call)
            if inspect.isawaitable(value):
                value = self._loop.finish(value, abandoned)
        except (ToolError, WrongArguments) as error:
            return failed(str(error))
        except BaseException as error:
            if not abandoned.done():
                causes = filter(None, [error, error.__cause__])  # That of a recorded function is the cause.
                frames = [at for each in causes for at in traceback.extract_tb(each.__traceback__)]
                places = [f"{at.filename}:{at.lineno}" for at in frames if at.filename != __file__]
                self._warn("tool.raised", tool=run.use, error=type(error).__name__, at=places)
            return raised("The tool failed", error)
        result = as_result(value)
        return result if result.is_error else replace(result, follow_ups=follow_ups_in(context))

    async def _offered(self, use: str, servers: Mapping[str, McpServer]) -> list[ToolSpec]:
        if server := self._real_server(use):
            return await (await self._server(server, servers)).specs()
        functions = self._functions_of(use).items()
        return [ToolSpec(name, function.description, function.schema, use) for name, function in functions]

    def _real_server(self, use: str) -> str | None:
        return None if use in self._stand_ins else mcp_server(use)

    def _functions_of(self, use: str) -> Mapping[str, Function]:
        stand_ins = self._stand_ins.get(use)
        return {use.partition(":")[2]: self.function(use)} if stand_ins is None else stand_ins

    def _offered_as(self, use: str, offered_name: str) -> Function:
        for name, function in self._functions_of(use).items():
            if offered_name in names_for(use, name):
                return function
        raise Unavailable("tool.unavailable", f"{use!r} offers no tool {offered_name!r}.")

    async def _server(self, name: str, servers: Mapping[str, McpServer]) -> "Server":
        if name not in servers:
            raise Unavailable("tool.unavailable", f"The workflow has no MCP server {name!r}.")
        key = (name, encode(servers[name]))
        if key not in self._servers:
            module = await in_thread(import_module, "turnlog.toolbox.mcp_server")
            self._servers.setdefault(key, module.Server(name, servers[name], self._folder, self._warn))
        return self._servers[key]
