"""One tool process, from its start to its end."""

import asyncio
import os
import re
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import structlog

from turnlog.child import Child
from turnlog.domain.jobs import ToolSpec
from turnlog.toolbox.folder_tools import IMPORT_SECONDS
from turnlog.toolbox.loading import NotLoaded
from turnlog.toolbox.processes import messages as m
from turnlog.toolbox.processes.memory import MB
from turnlog.toolbox.processes.requests import LOOK_SECONDS, OpenRequests
from turnlog.toolbox.roles import Role
from turnlog.toolbox.threads import in_thread
from turnlog.workflow.mistakes import Mistake

log = structlog.get_logger()

_EXIT_SECONDS = 5
"""Enough for it to stop an MCP server that hangs."""
_WITHHELD = re.compile("TURNLOG_(DATABASE|NATS)_.*|(POSTGRES|NATS)_PASSWORD", re.IGNORECASE)


def _launch(folder: Path) -> tuple[Child, socket.socket]:
    environment = {name: value for name, value in os.environ.items() if not _WITHHELD.fullmatch(name)}
    ours, theirs = socket.socketpair()
    # -P: a file in the working directory must not stand in for a package. -u: what a tool printed outlasts a crash.
    command = [sys.executable, "-P", "-u", "-m", "turnlog.toolbox.processes.child", str(folder), str(theirs.fileno())]
    with ours, theirs:
        return Child(command, env=environment, pass_fds=[theirs.fileno()]), ours.dup()


def _cause(status: int) -> str:
    if status >= 0:
        return f"it exited with status {status}"
    names = {each.value: each.name for each in signal.Signals}
    return f"it was killed by {names.get(-status, f'signal {-status}')}"


class ToolProcess:
    def __init__(self, folder: Path, memory_mb: int) -> None:
        self._folder, self._memory_mb = folder, memory_mb
        self._log = log.bind(folder=str(folder))
        self.requests = OpenRequests(self._log)
        self.specs: dict[tuple[str, ...], list[ToolSpec]] = {}
        """What it has listed. The next process may read other files."""
        self.has_checked: set[tuple[str, str | None]] = set()
        """Each function whose calls it has checked, with the digest of the tools that the model was offered."""
        self._loads: dict[str, asyncio.Task[None]] = {}
        self._pid: int | None = None
        self._closing = False
        self.life = asyncio.create_task(self._live())

    @property
    def takes_requests(self) -> bool:
        return not (self.requests.retired or self.requests.channel.closed.done())

    @property
    def over_memory(self) -> bool:
        with suppress(psutil.Error):
            return self._pid is not None and psutil.Process(self._pid).memory_info().rss > self._memory_mb * MB
        return False

    def close(self) -> None:
        self._closing = True
        self.requests.channel.close()

    async def load(self, use: str, role: Role | None = None) -> None:
        """Calls that need one function share its import. One that failed is tried again, as files may change."""

        def forget_failure(loading: asyncio.Task[None]) -> None:
            if loading.cancelled() or loading.exception():
                del self._loads[use]

        if role or use not in self._loads:
            self._loads[use] = asyncio.create_task(self._load(use, role))
            self._loads[use].add_done_callback(forget_failure)
        await asyncio.shield(self._loads[use])

    async def _load(self, use: str, role: Role | None) -> None:
        loaded = await self.requests.ask(m.Load(use, role), IMPORT_SECONDS, m.Loaded)
        if loaded.mistake:
            file, line, text = loaded.mistake
            raise NotLoaded(use, Mistake(Path(file), line, text))

    async def _live(self) -> None:
        try:
            child, end = _launch(self._folder)
        except OSError as error:
            cause = f"it could not be started: {error.strerror}"
        else:
            cause = await self._supervise(child, end)
        if not self._closing:
            self._log.warning("tool_process.died", cause=cause, calls=len(self.requests))
        self.requests.end(cause)

    async def _supervise(self, child: Child, end: socket.socket) -> str:
        """Returns the cause of its end, once nothing of it runs."""
        self._pid, channel = child.process.pid, self.requests.channel
        too_large = False
        try:
            await channel.connect(end)
            while not (channel.closed.done() or too_large):
                # A fork of it may keep the socket open. The wait then lets its last answers be read.
                exited = not child.alive
                await asyncio.wait([channel.closed], timeout=LOOK_SECONDS)
                if exited:
                    break
                self.requests.look()
                too_large = len(self.requests) > 0 and self.over_memory
                if self.requests.retired and not self.requests:
                    self.close()
        finally:
            channel.close()
            await in_thread(child.kill_after, 0 if too_large or self.requests.frozen else _EXIT_SECONDS)
        return f"it used more than {self._memory_mb} MB of memory" if too_large else _cause(child.process.returncode)
