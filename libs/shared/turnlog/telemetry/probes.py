"""Readiness, and the port on which an orchestrator or a worker serves its probes and metrics."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from turnlog.domain.errors import Invalid, Unavailable
from turnlog.settings import Environment

Check = Callable[[], Awaitable[object]]


class ProbeSettings(Environment):
    metrics_port: int | None = None
    metrics_host: str = "127.0.0.1"


async def check_ready(*checks: Check) -> None:
    try:
        async with asyncio.timeout(2):
            for check in checks:
                await check()
    except TimeoutError:
        raise Unavailable("health.timeout", "Postgres or NATS did not answer in time.") from None


@asynccontextmanager
async def serving_probes(*checks: Check, measure: Check | None = None) -> AsyncIterator[None]:
    """`measure` brings gauges up to date before each scrape."""
    settings = ProbeSettings.read()
    if settings.metrics_port is None:
        yield
        return
    from aiohttp import web

    async def live(_: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    async def ready(request: web.Request) -> web.Response:
        try:
            await check_ready(*checks)
        except Unavailable as error:
            return web.json_response({"code": error.code, "error": error.error}, status=503)
        return await live(request)

    async def metrics(_: web.Request) -> web.Response:
        if measure:
            with suppress(Unavailable):
                await check_ready(measure)
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    app = web.Application()
    app.add_routes([web.get("/health/live", live), web.get("/health/ready", ready), web.get("/metrics", metrics)])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, settings.metrics_host, settings.metrics_port).start()
    except (OSError, OverflowError) as error:
        raise Invalid("port.unavailable", f"Cannot listen on TURNLOG_METRICS_PORT: {error}") from None
    try:
        yield
    finally:
        await runner.cleanup()
