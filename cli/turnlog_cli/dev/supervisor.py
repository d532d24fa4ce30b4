"""Keeps processes running until a signal says to stop."""

import signal
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from turnlog.domain.errors import TurnlogError
from turnlog_cli.dev.screen import say

_LONGEST_PAUSE = 10.0
_STABLE_SECONDS = 10.0


class Stopped(Exception):
    """The user wants everything to end."""


class Restartable(Protocol):
    name: str

    @property
    def alive(self) -> bool: ...

    def start(self) -> None: ...

    def kill(self) -> None: ...


@dataclass
class _Restarts:
    started: float = field(default_factory=time.monotonic)
    pause: float = 0.0
    due: float | None = None


class Supervisor:
    def __init__(self) -> None:
        self._kept: dict[Restartable, _Restarts] = {}
        self._stopping = False
        # The handler only takes note: raising between a fork and its bookkeeping would lose a process.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            under_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
            if not under_nohup:
                signal.signal(number, self._note_signal)

    def keep(self, process: Restartable) -> None:
        self._kept[process] = _Restarts()

    def release(self, process: Restartable) -> None:
        del self._kept[process]

    def wait(self, done: Callable[[], object], seconds: float, every: float = 0.02) -> bool:
        """Whether `done` came true in time. Meanwhile, whatever dies is restarted."""
        deadline = time.monotonic() + seconds
        while not self._stopping:
            for process, restarts in self._kept.items():
                if not process.alive:
                    _revive(process, restarts)
            if done():
                return True
            if time.monotonic() > deadline:
                return False
            time.sleep(every)
        raise Stopped

    def _note_signal(self, *_: object) -> None:
        self._stopping = True


def _revive(process: Restartable, restarts: _Restarts) -> None:
    now = time.monotonic()
    if restarts.due is None:
        process.kill()
        if now - restarts.started > _STABLE_SECONDS:
            restarts.pause = 0.0
        restarts.due = now + restarts.pause
        say(f"{process.name} stopped. Restarting it{f' in {restarts.pause:g} s' if restarts.pause else ''}.")
        restarts.pause = min(max(2 * restarts.pause, 1.0), _LONGEST_PAUSE)
    if now >= restarts.due:
        restarts.started, restarts.due = now, None
        try:
            process.start()
        except (TurnlogError, OSError) as error:
            say(str(error))
