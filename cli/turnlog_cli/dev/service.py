"""One of turnlog's own commands, run as a child of `turnlog dev`."""

import json
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping

from turnlog.child import Child
from turnlog.domain.codec import Json
from turnlog_cli.dev.screen import Verbosity, say


class Service:
    """Its output is held back until `show`, so that a failure to start is told once, as the error."""

    def __init__(
        self, name: str, command: list[str], port: int | None, environment: Callable[[], Mapping[str, str]]
    ) -> None:
        self.name, self._command, self._port, self._environment = name, command, port, environment
        self._verbosity = Verbosity.read()
        self.retiring = False
        self._held: list[str] | None = []
        self._lock = threading.Lock()
        self.start()

    def start(self) -> None:
        self._started = False
        self.environment = self._environment()
        self.child = Child(
            # -P: a file in the user's folder, such as nats.py, must not stand in for a package.
            [sys.executable, "-P", "-u", "-m", *self._command],
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        self._relay = threading.Thread(target=self._pass_on, args=[self.child], daemon=True)
        self._relay.start()

    @property
    def alive(self) -> bool:
        return self.child.alive

    def kill(self) -> None:
        self.child.kill()

    def ready(self) -> bool:
        """A service says so in its log. The demo model has no log, but a port."""
        if self._port is None:
            return self._started
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0

    def show(self) -> None:
        with self._lock:
            held, self._held = self._held, None
            for line in held or []:
                self._print(line)

    def last_words(self) -> str:
        self.kill()
        self._relay.join(1)
        return "\n".join(line.removeprefix("turnlog: ") for line in self._held or [])

    def _pass_on(self, child: Child) -> None:
        assert child.process.stdout
        with child.process.stdout as lines:
            for line in lines:
                if entry := _log_entry(line):
                    self._started |= entry["event"] == "service.started"
                    if not self._verbosity.shows(entry):
                        continue
                    line = self._verbosity.render(entry)
                with self._lock:
                    (self._print if self._held is None else self._held.append)(line.rstrip("\n"))

    def _print(self, line: str) -> None:
        say(f"{self.name:<12} | {line}")


def _log_entry(line: str) -> Json | None:
    """None for other output, such as a tool's `print`."""
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return entry if isinstance(entry, dict) and entry.keys() >= {"event", "level", "service"} else None
