"""Which workers are alive, from what they announce."""

import time

import msgspec

from turnlog.bus import subjects
from turnlog.bus.connection import Bus
from turnlog.bus.messages import Presence, RollCall

PRESENCE_SECONDS = 3.0


class LiveWorkers:
    def __init__(self) -> None:
        self._heard: dict[str, tuple[float, Presence]] = {}

    async def listen(self, bus: Bus) -> None:
        await bus.listen(subjects.PRESENCE, msgspec.json.Decoder(Presence), self._on_presence)
        await bus.send(subjects.CONTROL, RollCall())

    async def _on_presence(self, presence: Presence) -> None:
        self._heard = {worker.worker_id: self._heard[worker.worker_id] for worker in self.workers()}
        self._heard[presence.worker_id] = (time.monotonic(), presence)

    def workers(self, workflow: str | None = None) -> list[Presence]:
        """A worker that is shutting down announces no agents, and is left out."""
        since = time.monotonic() - 2.5 * PRESENCE_SECONDS
        prefix = f"{workflow}." if workflow else ""
        alive = [worker for heard_at, worker in self._heard.values() if heard_at > since]
        return [worker for worker in alive if any(agent.startswith(prefix) for agent in worker.agents)]
