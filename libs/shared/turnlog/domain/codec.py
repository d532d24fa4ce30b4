"""JSON for the log and the bus, and the one place that repairs text they cannot carry."""

import re
from typing import Any

import msgspec

Json = dict[str, Any]
MAX_DEPTH = 64
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_encoder = msgspec.json.Encoder()


def clean(value: Any) -> Any:
    """Replace each NUL and each half of a surrogate pair by U+FFFD, at any depth."""
    if isinstance(value, str):
        return _UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {clean(key): clean(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [clean(item) for item in value]
    return value


def too_deep(value: Any) -> bool:
    """Whether JSON from outside is nested beyond what recursive code can safely walk."""
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [
            item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list)
        ]
        if not containers:
            return False
        level = [item for container in containers for item in container]
    return True


def encode(value: object) -> bytes:
    try:
        data = _encoder.encode(value)
        if b"\\u0000" not in data:
            return data
    except UnicodeEncodeError:
        pass
    return _encoder.encode(clean(msgspec.to_builtins(value)))


def as_text(value: object) -> str:
    return value if isinstance(value, str) else encode(value).decode()
