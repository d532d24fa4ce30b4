"""What the two private servers share: starting, stopping, a password and a log."""

import os
import secrets
import signal
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psutil

from turnlog.child import Child
from turnlog.domain.errors import Conflict, Unavailable
from turnlog_cli.dev.private import private_folder, try_lock, write_private
from turnlog_cli.dev.servers.ports import free_port

_START_SECONDS = 300  # Crash recovery on a slow disk.
_STOP_SECONDS = 30
_LOCK_SECONDS = 10
_POLL_SECONDS = 0.005


class Server(ABC):
    name: str

    def __init__(self, directory: Path) -> None:
        self.directory = private_folder(directory)
        self.directory.chmod(0o700)
        self.log = self.directory / "log"
        self.port = free_port()
        self._password_file = self.directory / "password"
        if not self._password_file.exists():
            write_private(self._password_file, secrets.token_hex(24))
        self._password = self._password_file.read_text()
        self._child: Child | None = None

    @abstractmethod
    def _launch(self, lock: int) -> None:
        """Start the program with `_spawn`."""

    @abstractmethod
    def _ready(self) -> bool: ...

    @property
    def pid(self) -> int:
        assert self._child, f"{self.name} has not been started."
        return self._child.process.pid

    @property
    def alive(self) -> bool:
        return self._child is not None and self._child.alive

    def start(self) -> None:
        """Returns when it takes connections."""
        if self.alive:
            return
        self.kill()
        lock = self._lock()
        try:
            if self.log.exists():
                self.log.replace(self.log.with_suffix(".previous"))
            self._launch(lock)
            deadline = time.monotonic() + _START_SECONDS
            while not self._ready():
                if not self.alive or time.monotonic() > deadline:
                    raise self._failure()
                time.sleep(_POLL_SECONDS)
        except BaseException:
            self.kill()
            raise
        finally:
            os.close(lock)

    def stop(self) -> None:
        if self._child:
            self._child.stop(signal.SIGINT, _STOP_SECONDS)

    def kill(self) -> None:
        """SIGKILL for every process of the server."""
        if not self._child:
            return
        backends = []
        if self.alive:
            with suppress(psutil.NoSuchProcess):
                # Each Postgres backend has a process group of its own. A stopped parent forks no more of them.
                server = psutil.Process(self.pid)
                server.suspend()
                backends = server.children(recursive=True)
        for backend in backends:
            with suppress(psutil.NoSuchProcess):
                backend.kill()
        self._child.kill()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _lock(self) -> int:
        """The server's processes inherit this lock, so having it proves that the last of an earlier run is gone."""
        deadline = time.monotonic() + _LOCK_SECONDS
        while (lock := try_lock(self.directory)) is None:
            if time.monotonic() > deadline:
                raise Conflict("dev.data_in_use", f"Another {self.name} is running on {self.directory}. Stop it first.")
            time.sleep(_POLL_SECONDS)
        return lock

    def _spawn(self, command: Sequence[str | Path], **options: Any) -> Child:
        with self.log.open("ab") as log:
            self._child = Child(command, stdout=log, stderr=log, cwd="/", **options)
        return self._child

    def _failure(self) -> Unavailable:
        tail = "\n".join(self.log.read_text(errors="replace").splitlines()[-10:])
        return Unavailable("dev.server_failed", f"{self.name} did not start. The end of {self.log}:\n{tail}")
