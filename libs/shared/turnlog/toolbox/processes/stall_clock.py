"""An event loop whose time-outs leave out the time in which it could not run."""

import asyncio
import time

_TICK_SECONDS = 0.1
_LONGEST_GAP = 0.25


class StallProofLoop(asyncio.SelectorEventLoop):
    """While one tool holds the GIL the others stand still, and must not time out for that."""

    def __init__(self) -> None:
        self._counted, self._last_look = 0.0, time.monotonic()
        super().__init__()
        self._tick()

    def _tick(self) -> None:
        # A loop looks at its clock whenever it wakes, so with this a long gap can only be a stall.
        self.call_later(_TICK_SECONDS, self._tick)

    def time(self) -> float:
        now = time.monotonic()
        self._counted += min(now - self._last_look, _LONGEST_GAP)
        self._last_look = now
        return self._counted
