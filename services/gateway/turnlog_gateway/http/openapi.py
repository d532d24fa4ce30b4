"""Adds to the OpenAPI document what happens outside the routes' signatures: keys, headers and refusals."""

from typing import Any

from turnlog.domain.codec import MAX_DEPTH, Json
from turnlog.views import Problem
from turnlog_gateway.auth.end_users import MAX_USER_CHARS
from turnlog_gateway.http.bodies import MAX_BODY_BYTES
from turnlog_gateway.http.request_guard import is_public
from turnlog_gateway.http.stream_schemas import FOREIGN_EVENT, stream_schemas

_SCHEMES = {
    "bearer": {"type": "http", "scheme": "bearer", "description": "An API key, or an end user's JWT."},
    "apiKey": {"type": "apiKey", "in": "header", "name": "X-Api-Key", "description": "An API key."},
}
_REFUSALS = {
    "401": "The key or JWT is missing or not valid.",
    "403": "The caller may not do this, or a gateway without keys was called from another site.",
    "404": "It does not exist, or it is someone else's.",
    "409": "The conversation's state does not allow it.",
    "413": f"The body is over {MAX_BODY_BYTES:,} bytes beside its files, or the message or a file is too large.",
    "422": f"The request makes no sense, or its JSON is nested more than {MAX_DEPTH} levels deep.",
    "429": "Too many turns are running.",
    "503": "Postgres, NATS or the identity provider is unavailable.",
}


def _header(description: str, **schema: Any) -> Json:
    return {"description": description, "schema": {"type": "string", **schema}}


_REQUEST_HEADERS = {
    "X-Turnlog-User": _header(
        "Act for this end user, and see only their data. With a JWT, its subject is used instead.",
        minLength=1,
        maxLength=MAX_USER_CHARS,
    ),
    "X-Turnlog-View": _header("With `X-Turnlog-User`: see and set only what their JWT could.", enum=["user"]),
    "Idempotency-Key": _header("The same key again gives the first result. A changed message is a 422."),
    "Prefer": _header("`respond-async` answers 202 at once.", examples=["respond-async"]),
    "Last-Event-ID": _header("Resume after this event.", examples=["3.0"]),
}
_RETRY_AFTER = {"Retry-After": _header("Seconds to wait before trying again.")}
_RESPONSE_HEADERS = {
    "202": {"Location": _header("The turn.")},
    "401": {"WWW-Authenticate": _header("`Bearer`.")},
    "429": _RETRY_AFTER,
    "503": _RETRY_AFTER,
}


def _add_refusals(path: str, operation: Json) -> None:
    responses = operation["responses"]
    if "4XX" in responses:
        return  # The route has errors of its own shape.
    has_body, streams = "requestBody" in operation, "text/event-stream" in str(responses)
    applies = {"404": "{" in path, "409": has_body, "413": has_body or streams, "429": has_body or streams}
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for status, description in _REFUSALS.items():
        if applies.get(status, True):
            responses.setdefault(status, {"description": description, "content": content})


def _add_headers(method: str, operation: Json) -> None:
    parameters, responses = operation.setdefault("parameters", []), operation["responses"]
    applies = {
        "Idempotency-Key": method == "post",
        "Prefer": "202" in responses,
        "Last-Event-ID": "204" in responses and method != "delete",
    }
    names = {parameter["name"].lower() for parameter in parameters}
    for name, header in _REQUEST_HEADERS.items():
        if applies.get(name, True) and name.lower() not in names:
            parameters.append({"name": name, "in": "header", "required": False, **header})
    for status in responses.keys() & _RESPONSE_HEADERS.keys():
        responses[status].setdefault("headers", _RESPONSE_HEADERS[status])
    if "limit" in names:
        responses["200"]["headers"] = {"Link": _header('The next page as `rel="next"`, if there is one.')}


def complete(document: Json) -> Json:
    components = document["components"]
    components["securitySchemes"] = _SCHEMES
    components["schemas"]["Problem"] = Problem.model_json_schema()
    components["schemas"] |= stream_schemas(components["schemas"])
    # FastAPI describes its own validation errors, which the gateway never sends.
    for name in ("HTTPValidationError", "ValidationError"):
        components["schemas"].pop(name, None)
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            if "HTTPValidationError" in str(operation["responses"].get("422")):
                del operation["responses"]["422"]
            if "text/event-stream" in (content := operation["responses"].get("200", {}).get("content", {})):
                event = content["text/event-stream"].get("itemSchema", FOREIGN_EVENT)
                content["text/event-stream"] = {"itemSchema": event}
            if not is_public(path):
                operation["security"] = [{name: []} for name in _SCHEMES]
                _add_refusals(path, operation)
                _add_headers(method, operation)
    return document
