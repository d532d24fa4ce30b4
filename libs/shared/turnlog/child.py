"""A child process that cannot outlive us."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

# The read returns when our end of the pipe closes, which the kernel does even after `kill -9`.
# The trap is for a service manager, which signals every process of a service while we may still be stopping.
_LIFELINE = 'trap "" INT TERM; read -r _; kill -s KILL -- "-$0"'


def lifeline_of(group: int) -> subprocess.Popen[bytes]:
    """A process that kills the process group when we end, or when it is sent a line."""
    return subprocess.Popen(
        ["/bin/sh", "-c", _LIFELINE, str(group)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={},
        start_new_session=True,
    )


class Child:
    """It has a session of its own, so a terminal's Ctrl-C reaches only us and we choose the order of stopping."""

    def __init__(self, command: Sequence[str | Path], **options: Any) -> None:
        self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True, **options)
        self._lifeline = lifeline_of(self.process.pid)

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def stop(self, how: signal.Signals, patience: float) -> None:
        """Ask it to end, and kill it after `patience` seconds."""
        self.process.send_signal(how)
        self.kill_after(patience)

    def kill_after(self, patience: float) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(patience)
        self.kill()

    def kill(self) -> None:
        """Kill what is left of its process group."""
        if self._lifeline.returncode is None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self._lifeline.kill()
            self._lifeline.communicate()
        self.process.wait()
