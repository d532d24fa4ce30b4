"""One connection to an MCP server. Importing this module imports the `mcp` package, which is slow."""

import asyncio
import logging
from contextlib import AsyncExitStack
from pathlib import Path

import anyio
import httpx2
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError
from mcp.types import CallToolResult, EmbeddedResource, ResourceLink, TextContent, TextResourceContents, Tool

from turnlog.domain.codec import Json, as_text
from turnlog.domain.jobs import McpServer
from turnlog.domain.messages import ToolResult

# These log URLs, which may hold secrets, and the text of messages.
logging.getLogger("httpx2").setLevel(logging.WARNING)
logging.getLogger("mcp").setLevel(logging.CRITICAL)


class McpConnection:
    """The client lives in a task of its own, since the task that opens it must close it."""

    def __init__(self, server: McpServer, folder: Path) -> None:
        self.users = 0
        self._client: Client | None = None
        self._error: Exception = ConnectionError()
        self._settled = asyncio.Event()
        # The client shields the ending of its child process from anyio's cancellation, not from asyncio's.
        self._scope = anyio.CancelScope()
        self.task = asyncio.create_task(self._hold(server, folder))

    async def _hold(self, server: McpServer, folder: Path) -> None:
        try:
            with self._scope:
                async with AsyncExitStack() as stack:
                    if server.url:
                        http = httpx2.AsyncClient(headers=server.headers, timeout=httpx2.Timeout(None, connect=10))
                        await stack.enter_async_context(http)
                        transport = streamable_http_client(
                            server.url, http_client=http, keep_open_on_network_error=True
                        )
                        client = Client(transport, cache=None)
                    else:
                        command, *args = server.command
                        child = StdioServerParameters(command=command, args=args, env=server.env, cwd=folder)
                        client = Client(child, cache=None)
                    self._client = await stack.enter_async_context(client)
                    self._settled.set()
                    await anyio.sleep_forever()
        except Exception as error:
            self._error = error
        finally:
            self._client = None
            self._settled.set()

    def close(self) -> None:
        self._scope.cancel()

    async def _ready(self) -> Client:
        await self._settled.wait()
        if self._client is None:
            raise self._error
        return self._client

    async def tools(self) -> list[Tool]:
        client = await self._ready()
        page = await client.list_tools()
        tools = list(page.tools)
        while page.next_cursor:
            page = await client.list_tools(cursor=page.next_cursor)
            tools += page.tools
        return sorted({tool.name: tool for tool in tools}.values(), key=lambda tool: tool.name)

    async def call(self, name: str, arguments: Json) -> ToolResult:
        return _result(await (await self._ready()).call_tool(name, arguments))


def _result(result: CallToolResult) -> ToolResult:
    texts = []
    for part in result.content:
        match part:
            case TextContent(text=text) | EmbeddedResource(resource=TextResourceContents(text=text)):
                texts.append(text)
            case ResourceLink():
                texts.append(f"{part.name}: {part.uri}")
            case _:
                texts.append(f"[The tool also returned {part.type} content, which cannot be shown.]")
    if not texts and result.structured_content is not None:
        return ToolResult(as_text(result.structured_content), result.is_error, structured=not result.is_error)
    return ToolResult("\n".join(texts), result.is_error)


def cause(error: BaseException) -> str:
    """A transport's own message is left out, since it may quote the address or a header."""
    if isinstance(error, BaseExceptionGroup):
        return cause(error.exceptions[0])
    if isinstance(error, ConnectionClosedError):
        return cause(error.__cause__) if error.__cause__ else "it closed the connection"
    if isinstance(error, MCPError):
        return f"it answered: {error.message}"
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    if isinstance(error, httpx2.ConnectError):
        return "it cannot be reached"
    if isinstance(error, FileNotFoundError | PermissionError):
        return f"its command cannot be started: {error.strerror}"
    return type(error).__name__
