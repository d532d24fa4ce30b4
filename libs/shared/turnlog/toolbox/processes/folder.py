"""The tools of one folder, in processes of their own: which process gets a request, and what follows a fault."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import structlog

from turnlog.domain.digests import tool_set_digest
from turnlog.domain.errors import Unavailable
from turnlog.domain.jobs import CodeRun, ModelCall, ToolRun, ToolSpec, Work, uses_of
from turnlog.domain.messages import ToolCall, ToolResult
from turnlog.toolbox.arguments import identified, unchecked
from turnlog.toolbox.code_agents.needs import Serve
from turnlog.toolbox.folder_tools import CHECK_SECONDS
from turnlog.toolbox.loading import NotLoaded, unfinished_import
from turnlog.toolbox.processes import messages as m
from turnlog.toolbox.processes.pool import Pool
from turnlog.toolbox.processes.process import ToolProcess
from turnlog.toolbox.processes.requests import Died, Interrupted, NotStarted, Permit, Stuck
from turnlog.toolbox.results import failed, timed_out, unavailable
from turnlog.toolbox.roles import Role
from turnlog.workflow.mistakes import Mistake
from turnlog.workflow.tool_names import mcp_server

T = TypeVar("T")
log = structlog.get_logger()

_LISTING_SECONDS = 30
_BUSY_FROM = 16
"""With this many open requests, a process must answer once more before it is given another call."""
_SHARED_TRIES = 3


def _functions(uses: Iterable[str]) -> list[str]:
    return [use for use in uses if mcp_server(use) is None]


async def _load_into(process: ToolProcess, uses: Iterable[str]) -> None:
    try:
        for use in _functions(uses):
            await process.load(use)
    except Interrupted as error:
        raise NotStarted(str(error)) from None  # It was only the import that ran.


async def _fits(run: ToolRun, process: ToolProcess) -> bool:
    if (run.use, run.checked_with) not in process.has_checked:
        return await process.requests.ask(m.Fit(run.use, run.arguments), CHECK_SECONDS, bool)
    if len(process.requests) >= _BUSY_FROM:
        # Waiting for an answer keeps a flood from getting ahead of others. This request runs none of the users' code.
        await process.requests.ask(m.Load(run.use), CHECK_SECONDS, m.Loaded)
    return True


class FolderProcesses:
    """Requests share a process, and so their modules' state. One that a fault interrupts runs once more, alone."""

    def __init__(self, folder: Path, memory_mb: int) -> None:
        self._folder, self._memory_mb = folder, memory_mb
        self._processes: set[ToolProcess] = set()
        self._current: ToolProcess | None = None
        self._pool = Pool(self._start)
        self._closed = False

    async def close(self) -> None:
        self._closed = True
        for process in self._processes:
            process.close()
        await asyncio.gather(*(process.life for process in self._processes))

    async def load(self, uses: Iterable[tuple[str, Role]]) -> list[Mistake]:
        """The functions' mistakes. They are imported one by one before any call, so a death is that import's doing."""
        mistakes, fatal_modules = [], set()
        for use, role in dict.fromkeys(uses):
            module = use.partition(":")[0]
            try:
                if module not in fatal_modules:
                    await self._shared().load(use, role)
            except NotLoaded as error:
                mistakes.append(error.mistake)
            except Interrupted as error:
                mistakes.append(unfinished_import(self._folder, use, str(error)))
                fatal_modules.add(module)
        return mistakes

    async def specs(self, call: ModelCall) -> list[ToolSpec]:
        async def listed(process: ToolProcess) -> list[ToolSpec]:
            if call.tools in process.specs:
                return process.specs[call.tools]
            request = m.ListSpecs(ModelCall((), tools=call.tools, mcp=call.mcp))
            specs = await process.requests.ask(request, _LISTING_SECONDS, list[ToolSpec])
            if not any(map(mcp_server, call.tools)):  # A server's tools may change.
                process.specs[call.tools] = specs
            return specs

        try:
            return await self._with_process(call.tools, listed)
        except Interrupted as error:
            raise Unavailable("tool.unavailable", f"The tools could not be listed ({error}).") from None

    async def check(self, specs: Sequence[ToolSpec], calls: Sequence[ToolCall]) -> list[ToolCall]:
        calls = [identified(specs, call) for call in calls]
        uses = {call.use for call in calls if call.use}
        if not uses:
            return calls

        async def checked(process: ToolProcess) -> list[ToolCall]:
            digest = tool_set_digest(specs)
            process.has_checked.update((use, digest) for use in uses)
            return await process.requests.ask(m.Check(list(specs), calls), CHECK_SECONDS, list[ToolCall])

        try:
            return await self._with_process(uses, checked)
        except Interrupted as error:
            return unchecked(calls, str(error))
        except Unavailable as error:
            return unchecked(calls, "the tool is unavailable", error.error)

    async def run(self, run: ToolRun, permit: Permit | None = None) -> ToolResult:
        result = await self._run(run, m.Run(run), permit)
        return result.cut(run.max_chars)

    async def run_code(self, run: CodeRun, serve: Serve, permit: Permit | None = None) -> ToolResult:
        return await self._run(run.function, m.RunCode(run), permit, serve)

    async def _run(
        self, run: ToolRun, request: m.Request, permit: Permit | None, serve: Serve | None = None
    ) -> ToolResult:
        async def ask(process: ToolProcess) -> ToolResult:
            return await process.requests.ask(request, run.timeout, ToolResult, serve, permit)

        try:
            return await self._with_process([run.use], ask)
        except Stuck:
            log.warning("tool.timed_out", folder=str(self._folder), tool=run.use)
            return timed_out(run.timeout)
        except Died as error:
            log.warning("tool.crashed", folder=str(self._folder), tool=run.use, cause=str(error))
            return failed(f"The tool crashed ({error}). It may still have had an effect.")
        except NotStarted as error:
            return failed(f"The tool's process failed before the call ({error}).")
        except Unavailable as error:
            return unavailable(error)

    async def lacks(self, work: Work) -> bool:
        """Any other failure is left for the work itself to report."""
        functions = _functions(uses_of(work))
        if not functions:
            return False
        try:
            if isinstance(work, ToolRun):
                return not await self._with_process(functions, partial(_fits, work))
            await self.specs(ModelCall((), tools=tuple(functions)))
        except (Interrupted, Unavailable) as error:
            return isinstance(error, NotLoaded)
        return False

    async def _with_process(self, uses: Iterable[str], action: Callable[[ToolProcess], Awaitable[T]]) -> T:
        """Do `action` on a process that has imported these functions. It starts twice at most."""

        async def attempt(process: ToolProcess) -> T:
            await _load_into(process, uses)
            return await action(process)

        try:
            for _ in range(_SHARED_TRIES):
                with suppress(NotStarted):
                    return await attempt(self._shared())
        except Died:
            pass
        except Stuck as error:
            if not error.had_company:
                raise
        async with self._pool.process() as process:
            return await attempt(process)

    def _shared(self) -> ToolProcess:
        if self._current is None or not self._current.takes_requests:
            self._current = self._start()
        return self._current

    def _start(self) -> ToolProcess:
        if self._closed:
            raise Unavailable("tool.unavailable", "The worker is stopping.")
        process = ToolProcess(self._folder, self._memory_mb)
        self._processes.add(process)
        process.life.add_done_callback(lambda _: self._processes.discard(process))
        return process
