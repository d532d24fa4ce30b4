"""What a tool returned or raised, as the text that a model is given."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

import msgspec
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from turnlog.domain.codec import clean
from turnlog.domain.messages import ToolResult

_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL|(DATABASE|NATS)_URL")


def _builtin(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump()
    if isinstance(value, Iterator):
        return list(value)
    return value.tolist() if hasattr(type(value), "tolist") else to_jsonable_python(value, fallback=str)


_encoder = msgspec.json.Encoder(enc_hook=_builtin, decimal_format="number")


def returned(value: object) -> ToolResult:
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, str):
        return ToolResult(value)
    data = _encoder.encode(clean(value))
    msgspec.json.decode(data, type=msgspec.Raw)  # Raises for a Decimal that is not finite.
    return ToolResult(data.decode(), structured=True)


def failed(text: str) -> ToolResult:
    return ToolResult(text, is_error=True)


def timed_out(seconds: float) -> ToolResult:
    return failed(f"The tool did not finish within {seconds:g} seconds. It may still have had an effect.")


def without(secrets: Iterable[str], text: str) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "***").replace(quote(secret, safe=""), "***")
    return text


def describe(error: BaseException) -> str:
    """End users can read tool results, and an HTTP client's error often quotes a URL with a key in it."""
    secrets = [value for name, value in os.environ.items() if _SECRET_NAME.search(name.upper()) and len(value) >= 8]
    return without(secrets, f"{type(error).__name__}: {error}".removesuffix(": "))


def cut(result: ToolResult, max_chars: int) -> ToolResult:
    if len(result.text) <= max_chars:
        return ToolResult(clean(result.text), result.is_error, result.structured)
    mark = f"\n[Cut: these are the first {max_chars} of {len(result.text)} characters.]"
    return ToolResult(clean(result.text[:max_chars]) + mark, result.is_error)
