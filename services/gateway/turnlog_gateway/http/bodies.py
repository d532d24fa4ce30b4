"""Reads a request's body within limits, as JSON whose text can be stored."""

import json
import math

from fastapi.exceptions import RequestValidationError
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from turnlog.domain import codec
from turnlog.domain.errors import Invalid, TooLarge

MAX_BODY_BYTES = 1024 * 1024


def _too_large() -> TooLarge:
    return TooLarge("request.too_large", f"The body is over {MAX_BODY_BYTES:,} bytes.")


def _too_deep() -> Invalid:
    return Invalid("request.too_deep", f"The JSON is nested more than {codec.MAX_DEPTH} levels deep.")


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:30]} is not a finite number")
    return number


async def read_json(headers: Headers, receive: Receive) -> bytes:
    """The body, written again as clean JSON. Empty if there is none."""
    if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise _too_large()
    body, more = bytearray(), True
    while more:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        body += message.get("body", b"")
        more = message.get("more_body", False)
        if len(body) > MAX_BODY_BYTES:
            raise _too_large()
    if not body.strip():
        return b""
    try:
        value = json.loads(body, parse_float=_finite, parse_constant=_finite)
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise Invalid("request.malformed", f"The body is not valid JSON: {error}.") from None
    if codec.too_deep(value):
        raise _too_deep()
    return codec.encode(value)


def no_object(error: RequestValidationError) -> Invalid | None:
    """A plainer refusal, if what is wrong is the body as a whole."""
    kinds = {problem["type"] for problem in error.errors() if problem["loc"] == ("body",)}
    if "missing" in kinds:
        return Invalid("request.body_missing", "The request has no body. Send a JSON object; /docs lists its fields.")
    if "model_attributes_type" in kinds:
        return Invalid("request.invalid", "The body must be a JSON object.")
    return None
