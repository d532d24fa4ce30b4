"""An MCP server as a source of tools: its secrets, its listing, and a connection that is re-made when it fails."""

import asyncio
import os
import re
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from mcp.types import Tool

from turnlog.domain.errors import Unavailable
from turnlog.domain.jobs import McpServer, ToolRun, ToolSpec
from turnlog.domain.messages import ToolResult
from turnlog.toolbox.mcp_arguments import as_sent
from turnlog.toolbox.mcp_connection import McpConnection, cause
from turnlog.toolbox.results import failed, without
from turnlog.toolbox.threads import may_begin
from turnlog.workflow.tool_names import names_for

LISTING_WAIT = 15.0
"""How long model calls wait for a first listing. It goes on without them, as a cold `npx` may need longer."""
LISTING_TIMEOUT = 60.0
LISTING_FRESH = 60.0
_RETRY_AFTER = 1.0
_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


class Server:
    def __init__(self, name: str, written: McpServer, folder: Path, warn: Callable[..., object]) -> None:
        self._name, self._folder, self._warn = name, folder, warn
        self._secrets: set[str] = set()
        self._server = McpServer(
            url=written.url and self._expand(written.url),
            headers={key: self._expand(value).strip() for key, value in written.headers.items()},
            command=tuple(map(self._expand, written.command)),
            env={key: self._expand(value) for key, value in written.env.items()},
        )
        self._current: McpConnection | None = None
        self._connections: set[McpConnection] = set()
        self._tools: list[Tool] | None = None
        self._problem = ""
        self._listing: asyncio.Task[None] | None = None
        self._wait_until = self._list_after = 0.0

    def _expand(self, text: str) -> str:
        def value(match: re.Match[str]) -> str:
            found = os.environ.get(match[1])
            if not found and match[2] is not None:
                return match[2]
            if found is None:
                text = f"The MCP server {self._name!r} needs the variable {match[1]}. Set it where the worker runs."
                raise Unavailable("tool.unavailable", text)
            if len(found.strip()) >= 4:
                self._secrets.add(found.strip())
            return found

        return _VARIABLE.sub(value, text)

    async def specs(self) -> list[ToolSpec]:
        """The last known tools. If none are known, one stand-in tells the model so, and it need not invent."""
        now, use = time.monotonic(), f"mcp:{self._name}"
        if self._listing is None or (self._listing.done() and now >= self._list_after):
            self._problem = self._unavailable(TimeoutError())
            self._listing, self._wait_until = asyncio.create_task(self._list()), now + LISTING_WAIT
        if self._tools is None:
            await asyncio.wait([self._listing], timeout=max(0, self._wait_until - now))
        if self._tools is None:
            text = f"{self._problem} Its tools cannot be used now; say so if the answer needs them."
            return [ToolSpec(f"{self._name}_unavailable", text, {"type": "object", "properties": {}}, use)]
        return [
            ToolSpec(tool.name, tool.description or "", {"properties": {}, **tool.input_schema}, use)
            for tool in self._tools
        ]

    async def run(self, run: ToolRun) -> ToolResult:
        try:
            async with self._listed(run.timeout) as connection:
                tools = [tool for tool in self._tools or () if run.name in names_for(run.use, tool.name)]
                if not tools:
                    return failed(f"The MCP server {self._name!r} has no tool {run.name!r} now.")
                if not may_begin():
                    return failed("It did not begin in time.")
                result = await connection.call(tools[0].name, as_sent(tools[0].input_schema, run.arguments))
        except TimeoutError:
            raise
        except Exception as error:
            return failed(self._unavailable(error))
        return failed(without(self._secrets, result.text)) if result.is_error else result

    async def close(self) -> None:
        tasks = [connection.task for connection in self._connections]
        if self._listing:
            self._listing.cancel()
            tasks.append(self._listing)
        for connection in self._connections:
            connection.close()
        if tasks:
            await asyncio.wait(tasks)

    def _unavailable(self, error: Exception) -> str:
        return f"The MCP server {self._name!r} failed ({without(self._secrets, cause(error))})."

    async def _list(self) -> None:
        try:
            async with self._listed(LISTING_TIMEOUT):
                self._list_after = time.monotonic() + LISTING_FRESH
        except Exception as error:
            self._problem, self._list_after = self._unavailable(error), time.monotonic() + _RETRY_AFTER
            self._warn("mcp.listing_failed", server=self._name, cause=self._problem)

    @asynccontextmanager
    async def _listed(self, timeout: float) -> AsyncIterator[McpConnection]:
        """A connection that has just listed its tools.

        A listing is safe to repeat and a call is not, so this is where a server that died while idle is replaced.
        """
        deadline = asyncio.get_running_loop().time() + timeout
        for may_retry in (self._current is not None, False):
            connection = self._current = self._current or self._connect()
            connection.users += 1
            listed = False
            try:
                async with asyncio.timeout_at(deadline):
                    self._tools = await connection.tools()
                    listed = True
                    yield connection
                return
            except Exception as error:
                hung = isinstance(error, TimeoutError)
                if self._current is connection and (hung or not listed):
                    self._current = None
                if hung or listed or not may_retry:
                    raise
            finally:
                connection.users -= 1
                # Other calls on a connection that was given up may still finish.
                if connection is not self._current and not connection.users:
                    connection.close()

    def _connect(self) -> McpConnection:
        connection = McpConnection(self._server, self._folder)
        self._connections.add(connection)
        connection.task.add_done_callback(lambda _: self._connections.discard(connection))
        return connection
