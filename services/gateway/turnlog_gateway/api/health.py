"""Probes and metrics."""

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from turnlog.telemetry.metrics import OPEN_STREAMS
from turnlog.views import Problem
from turnlog_gateway.conversations.backend import Backend

router = APIRouter(tags=["health"])


@router.get("/health/live")
async def live() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/health/ready", responses={503: {"model": Problem}})
async def ready(request: Request) -> dict[str, str]:
    """Whether Postgres and NATS answer."""
    backend: Backend = request.app.state.backend
    await backend.check_ready()
    return await live()


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> PlainTextResponse:
    """In Prometheus's text format."""
    OPEN_STREAMS.set(request.app.state.backend.subscriptions.streams)
    return PlainTextResponse(generate_latest(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
