"""How a service process starts and stops."""

import asyncio
import gc
import resource
import signal
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

import structlog
import uvloop

from turnlog.domain.errors import Unavailable
from turnlog.settings import Environment
from turnlog.telemetry.logs import configure_logs
from turnlog.telemetry.tracing import tracing

log = structlog.get_logger()


class ShutdownSettings(Environment):
    shutdown_seconds: float | None = None
    """How long work in hand may take after SIGTERM before it is handed back."""


class Shutdown:
    """The first SIGTERM or SIGINT sets `asked`; the second sets `hurry`."""

    def __init__(self) -> None:
        self.asked, self.hurry = asyncio.Event(), asyncio.Event()
        self._seconds = ShutdownSettings.read().shutdown_seconds
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._on_signal)

    def patience(self, default: float = 20) -> float:
        return default if self._seconds is None else self._seconds

    def _on_signal(self) -> None:
        (self.hurry if self.asked.is_set() else self.asked).set()

    async def wait(self) -> None:
        """Call once the service is up."""
        # What was built at start lives for ever; the collector need not walk it again.
        gc.freeze()
        gc.set_threshold(20_000)
        log.info("service.started")
        await self.asked.wait()
        log.info("service.stopping")


def run_service(name: str, serve: Callable[[Shutdown], Awaitable[None]]) -> None:
    async def main() -> None:
        await serve(Shutdown())

    configure_logs(name)
    with suppress(ValueError, OSError):  # Each stream and each model call is a socket.
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most if most > 0 else 65536, most))
    with tracing(name):
        uvloop.run(main())


@asynccontextmanager
async def repeating(seconds: float, action: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
    """Run `action` in the background again and again, whatever it raises."""

    async def repeat() -> None:
        while True:
            await asyncio.sleep(seconds)
            try:
                await action()
            except Unavailable as error:
                log.warning(error.code)
            except Exception:
                log.exception("task.failed")

    task = asyncio.create_task(repeat())
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])
