"""What is done to the stack's processes, and a record of when."""

import itertools
import shutil
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

from benchmarks.deployment import with_children

KINDS = ("kill", "stop", "freeze")
FREEZE_SECONDS = (3, 8)
"""Most freezes outlast a lease."""


class Fault(NamedTuple):
    kind: str
    victim: str
    began: float
    ended: float
    """When the victim ran again."""


def two_of_each(stack):
    """Starts the services that are missing, and returns all processes by name."""
    victims = {"postgres": stack.postgres, "nats": stack.nats}
    for command in ("gateway", "orchestrator"):
        victims |= {f"{command}-1": getattr(stack, command), f"{command}-2": stack.add(command)}
    # The model knows a worker by its key, and a tool by its environment. The stack's own worker has no name.
    stack.worker.stop()
    for name in ("worker-1", "worker-2"):
        victims[name] = stack.add("worker", WORKER_NAME=name, OPENAI_API_KEY=name)
    return victims


class Faults:
    """One at a time. Each possible fault happens once before any happens again."""

    def __init__(self, victims, kinds, kill_servers, rng):
        self._victims, self._rng = victims, rng
        services = [name for name in victims if name not in ("postgres", "nats")]
        targets = {
            "kill": list(victims) if kill_servers else services,
            "stop": [name for name in services if name.startswith("worker")],
            "freeze": list(victims),
        }
        possible = [(kind, name) for kind in kinds for name in targets[kind]]
        self._coming = (fault for _ in itertools.count() for fault in rng.sample(possible, len(possible)))
        self.done = []

    def inflict_next(self):
        (kind, name), began = next(self._coming), time.time()
        {"kill": self._kill, "stop": self._stop, "freeze": self._freeze}[kind](self._victims[name])
        self.done.append(Fault(kind, name, began, time.time()))

    def _kill(self, victim):
        victim.kill()
        if victim is self._victims["nats"]:
            shutil.rmtree(victim.store)
        victim.start()

    def _stop(self, victim):
        assert victim.stop() == 0, "A worker did not stop in good order."
        victim.start()

    def _freeze(self, victim):
        """With its children, as when a container is paused."""
        root = psutil.Process(getattr(victim, "process", victim).pid)
        frozen = [root]
        try:
            root.suspend()  # First, so that it starts no more children.
            frozen = with_children([root.pid])
            for process in frozen:
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
            time.sleep(self._rng.uniform(*FREEZE_SECONDS))
        finally:
            for process in frozen:
                with suppress(psutil.NoSuchProcess):
                    process.resume()
