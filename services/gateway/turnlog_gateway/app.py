"""The HTTP application."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from turnlog.domain.errors import TurnlogError
from turnlog_gateway.bodies import no_object
from turnlog_gateway.door import Door
from turnlog_gateway.gateway import Gateway
from turnlog_gateway.openapi import complete
from turnlog_gateway.problems import handle_problem
from turnlog_gateway.routes import (
    agui,
    asyncapi,
    chat_completions,
    conversations,
    health,
    runs,
    sessions,
    turns,
    web,
    workflows,
)


class _App(FastAPI):
    def build_middleware_stack(self) -> ASGIApp:
        stack = super().build_middleware_stack()
        if not (origins := self.state.gateway.settings.cors_origins):
            return stack
        # Outside all else, so that a page can read every refusal, and a 500 too.
        return CORSMiddleware(
            stack,
            allow_origins=origins,
            allow_methods=("GET", "POST", "PATCH", "DELETE"),
            allow_headers=("*",),
            allow_private_network=True,
            expose_headers=("Link", "Location", "Retry-After", "Preference-Applied"),
        )

    def openapi(self) -> dict[str, Any]:
        self.openapi_schema = self.openapi_schema or complete(super().openapi())
        return self.openapi_schema


async def _handle_invalid(request: Request, error: Any) -> Response:
    return await handle_problem(request, no_object(error) or error)


def create_app(gateway: Gateway) -> FastAPI:
    app = _App(
        title="turnlog",
        version=version("turnlog"),
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        # FastAPI's own spans hold the query string, which can be a user's message.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.gateway = gateway
    for routes in (turns, conversations, runs, sessions, workflows, chat_completions, agui, health, asyncapi, web):
        app.include_router(routes.router)
    for kind in (TurnlogError, HTTPException, Exception):
        app.add_exception_handler(kind, handle_problem)
    app.add_exception_handler(RequestValidationError, _handle_invalid)
    app.add_middleware(Door, gateway=gateway)
    return app
