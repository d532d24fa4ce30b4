"""Lends connections so that nobody waits for a server that has stopped answering."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

import asyncpg

if TYPE_CHECKING:
    Borrowed = asyncpg.pool.PoolConnectionProxy[asyncpg.Record]

_RECOVERY_SECONDS = 2


class Pool:
    """asyncpg takes a connection back only once the server has confirmed a cancellation, and makes the caller wait
    for that. A frozen server never confirms, so no time-out around a call could end it. Here a task waits instead.
    """

    def __init__(self, connections: "asyncpg.Pool[asyncpg.Record]") -> None:
        self._connections = connections
        self._recovering: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def borrowed(self) -> AsyncIterator["Borrowed"]:
        """If the block raises or is cancelled, its open transaction is rolled back."""
        connection = await self._connections.acquire()
        try:
            yield connection
        except BaseException:
            task = asyncio.create_task(self._recover(connection))
            self._recovering.add(task)
            task.add_done_callback(self._recovering.discard)
            raise
        await self._connections.release(connection)

    async def _recover(self, connection: "Borrowed") -> None:
        try:
            async with asyncio.timeout(_RECOVERY_SECONDS):
                await connection.execute("ROLLBACK")
        except Exception:
            with suppress(asyncpg.InterfaceError):  # A lost connection has already left the pool.
                connection.terminate()
        with suppress(Exception):  # The pool replaces a connection that it cannot take back.
            await self._connections.release(connection)

    def close(self) -> None:
        for task in self._recovering:
            task.cancel()
        self._connections.terminate()
