"""Errors as HTTP answers. Only this module knows their statuses."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from turnlog.domain import codec, errors
from turnlog.domain.codec import Json
from turnlog.domain.errors import TurnlogError
from turnlog.requests import invalid_request


class Unanswered(TurnlogError):
    """A run ended without an answer, in a format that can say so only with an error."""


_STATUSES: dict[type[TurnlogError], int] = {
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.Invalid: 422,
    # Not a 5xx or a 409: clients repeat those by themselves, and would pay for the run again.
    Unanswered: 424,
    errors.Overloaded: 429,
    errors.Unavailable: 503,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "2"}, 503: {"Retry-After": "2"}}
_OPENAI_TYPES = {401: "authentication_error", 403: "permission_error", 424: "server_error", 429: "rate_limit_error"}
_JSON_RPC_CODES = {"request.malformed": -32700, "request.too_deep": -32600}


def _invalid(error: RequestValidationError) -> TurnlogError:
    # A location starts with "body" or "query".
    return invalid_request((problem["loc"][1:] or problem["loc"], problem["msg"]) for problem in error.errors())


def openai_error(problem: TurnlogError, status: int | None = None) -> Json:
    status = status or _STATUSES.get(type(problem), 500)
    kind = _OPENAI_TYPES.get(status, "invalid_request_error" if status < 500 else "server_error")
    return {"error": {"message": problem.error, "type": kind, "param": None, "code": problem.code, **problem.details}}


def problem_response(path: str, error: Exception) -> Response:
    headers: Mapping[str, str] | None = None
    if isinstance(error, HTTPException):
        status, headers = error.status_code, error.headers
        problem = TurnlogError(f"http.{HTTPStatus(status).name.lower()}", f"{error.detail}: {path[:200]}")
    else:
        unknown = TurnlogError("server.error", "Something went wrong in the gateway. Its log says where.")
        known = error if isinstance(error, TurnlogError) else unknown
        problem = _invalid(error) if isinstance(error, RequestValidationError) else known
        status = _STATUSES.get(type(problem), 500)
    headers = headers or _HEADERS.get(status, {})
    body = {"code": problem.code, "error": problem.error, **problem.details}
    if path.split("/")[1:2] == ["v1"]:
        body, status = openai_error(problem, status), 400 if status == 422 else status
        headers = {**headers, "X-Should-Retry": "true" if status in (429, 503) else "false"}
    elif path == "/mcp" and problem.code in _JSON_RPC_CODES:
        refusal = {"code": _JSON_RPC_CODES[problem.code], "message": problem.error}
        body, status = {"jsonrpc": "2.0", "id": None, "error": refusal}, 400
    return Response(codec.encode(body), status, headers, "application/json")


async def handle_problem(request: Request, error: Exception) -> Response:
    return problem_response(request.scope["path"], error)
