"""Wires a gateway and serves it."""

import asyncio
import signal
import socket
from contextlib import suppress

import structlog

from turnlog.bus.connection import open_bus
from turnlog.bus.queue.work_queue import Queue
from turnlog.domain.errors import Invalid, TurnlogError
from turnlog.installation import check_one_installation
from turnlog.lifecycle import Shutdown, repeating
from turnlog.settings import DatabaseSettings, NatsSettings, WorkflowSettings
from turnlog.store.schema import open_database
from turnlog.workflow.loading.catalog import Workflow, load_catalog
from turnlog_gateway.app import create_app
from turnlog_gateway.auth.callers import Authenticator
from turnlog_gateway.conversations.backend import Backend
from turnlog_gateway.conversations.workflows import KEEP_STORED_SECONDS
from turnlog_gateway.http.http_server import BACKLOG, HttpServer
from turnlog_gateway.settings import GatewaySettings
from turnlog_gateway.streaming.subscriptions import CHECK_SECONDS

_KEY_CHECK_SECONDS = 0.5
log = structlog.get_logger()


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=BACKLOG
        )
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (")[0]
        raise Invalid("port.unavailable", f"Cannot listen on {host}:{port}: {cause}. Choose another --port.") from None


def _catalog() -> dict[str, Workflow]:
    served = WorkflowSettings.read()
    return load_catalog(served.workflows, served.bundled)


async def _reload_on_hangup(backend: Backend) -> None:
    hangup = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, hangup.set)
    while await hangup.wait():
        hangup.clear()
        try:
            await backend.workflows.offer(await asyncio.to_thread(_catalog))
            log.info("workflows.reloaded")
        except TurnlogError as error:
            log.error("workflows.not_reloaded", error=error.error)


async def _stop(server: HttpServer, serving: asyncio.Task[None], backend: Backend, shutdown: Shutdown) -> None:
    server.should_exit = True
    backend.subscriptions.close()
    hurry = asyncio.create_task(shutdown.hurry.wait())
    await asyncio.wait([serving, hurry], timeout=shutdown.patience(), return_when=asyncio.FIRST_COMPLETED)
    hurry.cancel()
    backend.subscriptions.close(everything=True)
    with suppress(TimeoutError):
        await asyncio.wait_for(serving, 1)


async def serve(shutdown: Shutdown, host: str, port: int, keyless: bool) -> None:
    if keyless and host not in ("127.0.0.1", "::1", "localhost"):
        raise Invalid("settings.invalid", "A gateway without keys listens on loopback only.")
    database_settings, nats_settings, settings = DatabaseSettings.read(), NatsSettings.read(), GatewaySettings.read()
    catalog = _catalog()
    with _listen(host, port) as listener:
        async with (
            open_database(database_settings, database_settings.database_timeout_seconds) as database,
            open_bus(nats_settings) as bus,
        ):
            await check_one_installation(database, bus)
            backend = Backend(database, Queue(bus), settings, database_settings.database_connections)
            await backend.workflows.live_workers.listen(bus)
            await backend.subscriptions.listen()
            await backend.queue.declare()
            await backend.workflows.offer(catalog)
            app = create_app(backend, Authenticator(database, keyless), settings)
            server = HttpServer(app, settings.client_timeout_seconds)
            serving = asyncio.create_task(server.serve([listener]))
            reloading = asyncio.create_task(_reload_on_hangup(backend))
            async with (
                repeating(CHECK_SECONDS, backend.subscriptions.check),
                repeating(_KEY_CHECK_SECONDS, backend.subscriptions.check_keys),
                repeating(KEEP_STORED_SECONDS, backend.workflows.keep_stored),
                server.checking_connections(),
            ):
                await shutdown.wait()
                await _stop(server, serving, backend, shutdown)
            reloading.cancel()
