"""What every request passes before it reaches a route. A route is behind a key unless it is named here."""

from collections.abc import Container

import structlog
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from turnlog.domain.codec import clean
from turnlog.domain.errors import TurnlogError
from turnlog_gateway.auth.callers import Authenticator
from turnlog_gateway.auth.keyless import refuse_strangers
from turnlog_gateway.conversations.backend import Backend
from turnlog_gateway.conversations.requester import Requester
from turnlog_gateway.conversations.service import Service
from turnlog_gateway.http.bodies import MAX_BODY_BYTES, MAX_BODY_WITH_FILES, read_json
from turnlog_gateway.http.problems import problem_response

PUBLIC_PATHS = frozenset(
    {
        "/",
        "/favicon.ico",
        "/inbox",
        "/usage",
        "/docs",
        "/openapi.json",
        "/asyncapi",
        "/asyncapi.json",
        "/health/live",
        "/health/ready",
        "/metrics",
    }
)
PUBLIC_PREFIXES = ("/static/", "/c/")
_UPLOADS = "/api/files"
_WITH_INLINE_FILES = ("/v1/chat/completions", "/agui/", "/ai-sdk/")
log = structlog.get_logger()


def is_public(path: str) -> bool:
    return path in PUBLIC_PATHS or path.startswith(PUBLIC_PREFIXES)


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


class RequestGuard:
    def __init__(
        self, app: ASGIApp, backend: Backend, authenticator: Authenticator, cors_origins: Container[str]
    ) -> None:
        self._app, self._backend = app, backend
        self._authenticator, self._cors_origins = authenticator, cors_origins

    async def _service(self, headers: Headers) -> Service:
        requester = Requester(
            await self._authenticator.scope(headers),
            idempotency_key=headers.get("idempotency-key") or None,
            last_event_id=headers.get("last-event-id"),
            traceparent=headers.get("traceparent"),
        )
        return Service(self._backend, requester)

    async def _admit(self, scope: Scope, receive: Receive) -> Receive:
        path = scope["path"] = clean(scope["path"])
        scope["query_string"] = scope["query_string"].replace(b"%00", b"%EF%BF%BD")
        headers, public = Headers(scope=scope), is_public(path)
        if self._authenticator.keyless:
            refuse_strangers(headers, self._cors_origins, linkable=public and scope["method"] == "GET")
        if public:
            return receive
        scope["service"] = await self._service(headers)
        if scope["method"] not in ("POST", "PATCH", "PUT") or path == _UPLOADS:
            return receive
        # Whatever its label, as `curl -d` labels it a form.
        others = [header for header in scope["headers"] if header[0] != b"content-type"]
        scope["headers"] = [*others, (b"content-type", b"application/json")]
        most = MAX_BODY_WITH_FILES if path.startswith(_WITH_INLINE_FILES) else MAX_BODY_BYTES
        return _replaying(await read_json(headers, receive, most), receive)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            admitted = await self._admit(scope, receive)
        except TurnlogError as error:
            await problem_response(scope["path"], error)(scope, receive, send)
        except ClientDisconnect:
            log.debug("request.abandoned")
        else:
            await self._app(scope, admitted, send)
