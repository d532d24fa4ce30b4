"""Processes that each run one request at a time, so that a fault in one is that request's own."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from turnlog.toolbox.processes.process import ToolProcess

SIZE = 8


class Pool:
    """A process is used again while requests wait for one, and then closed."""

    def __init__(self, start: Callable[[], ToolProcess]) -> None:
        self._start = start
        self._slots = asyncio.Semaphore(SIZE)
        self._spare: list[ToolProcess] = []
        self._waiting = 0

    @asynccontextmanager
    async def process(self) -> AsyncIterator[ToolProcess]:
        process = await self._take()
        try:
            yield process
        finally:
            if self._waiting and process.takes_requests and not process.requests and not process.over_memory:
                self._spare.append(process)
            else:
                process.close()
            self._slots.release()

    async def _take(self) -> ToolProcess:
        self._waiting += 1
        try:
            await self._slots.acquire()
            self._spare = [process for process in self._spare if process.takes_requests]
            return self._spare.pop() if self._spare else self._start()
        finally:
            self._waiting -= 1
            while self._spare and not self._waiting:
                self._spare.pop().close()
