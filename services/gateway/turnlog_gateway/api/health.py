"""Probes and metrics."""

from typing import Literal

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from turnlog.telemetry.metrics import OPEN_STREAMS
from turnlog.views import Problem, View
from turnlog_gateway.conversations.backend import Backend

router = APIRouter(tags=["health"])


class Health(View):
    status: Literal["ok"]
    """Anything else is an error."""


@router.get("/health/live")
async def live() -> Health:
    """Whether the process runs."""
    return Health(status="ok")


@router.get("/health/ready", responses={503: {"model": Problem, "description": "One of them does not."}})
async def ready(request: Request) -> Health:
    """Whether Postgres and NATS answer."""
    backend: Backend = request.app.state.backend
    await backend.check_ready()
    return await live()


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> PlainTextResponse:
    """In Prometheus's text format."""
    OPEN_STREAMS.set(request.app.state.backend.subscriptions.streams)
    return PlainTextResponse(generate_latest(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
