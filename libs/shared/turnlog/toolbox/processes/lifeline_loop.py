"""An event loop whose subprocesses cannot outlive us."""

import asyncio
from typing import Any

from turnlog.child import lifeline_of
from turnlog.toolbox.processes.stall_clock import StallProofLoop


class LifelineLoop(StallProofLoop):
    """The MCP client starts each server in a session of its own, which the killing of our process group misses.

    The client does not tell the server's process id, so the loop is the one place that learns it.
    """

    def __init__(self) -> None:
        super().__init__()
        self._watching: set[asyncio.Task[None]] = set()

    async def subprocess_exec(self, *args: Any, **options: Any) -> tuple[asyncio.SubprocessTransport, Any]:
        transport, protocol = await super().subprocess_exec(*args, **options)
        watching = self.create_task(_hold_lifeline(asyncio.subprocess.Process(transport, protocol, self)))
        self._watching.add(watching)
        watching.add_done_callback(self._watching.discard)
        return transport, protocol


async def _hold_lifeline(process: asyncio.subprocess.Process) -> None:
    """Its process group is killed when it ends, or when we do."""
    lifeline = lifeline_of(process.pid)
    try:
        await process.wait()
    finally:
        # Closing the pipe would not do, since a tool's fork may hold it too.
        lifeline.communicate(b"\n")
