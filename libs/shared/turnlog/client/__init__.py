"""The Python client of the HTTP API."""

from turnlog.client.client import Client
from turnlog.client.conversation import Conversation
from turnlog.client.stream import Event, Stream, TurnFailed
from turnlog.domain.errors import (
    Conflict,
    Forbidden,
    Invalid,
    NotFound,
    Overloaded,
    TooLarge,
    TurnlogError,
    Unauthorized,
    Unavailable,
)

__all__ = [
    "Client",
    "Conflict",
    "Conversation",
    "Event",
    "Forbidden",
    "Invalid",
    "NotFound",
    "Overloaded",
    "Stream",
    "TooLarge",
    "TurnFailed",
    "TurnlogError",
    "Unauthorized",
    "Unavailable",
]
