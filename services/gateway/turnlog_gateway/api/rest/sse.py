"""turnlog's own SSE vocabulary."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from functools import partial
from typing import Any

from fastapi import Response

from turnlog.domain.errors import TurnlogError
from turnlog_gateway.conversations.service import Service
from turnlog_gateway.http.event_stream import KEEP_ALIVE, EventStream
from turnlog_gateway.http.stream_schemas import EVENT
from turnlog_gateway.streaming.follower import TurnFollower

STREAMS: dict[str, Any] = {
    "response_class": EventStream,
    "responses": {
        200: {
            "description": "The turn's events, to `complete`.",
            "content": {"text/event-stream": {"itemSchema": EVENT}},
        },
        204: {"description": "Last-Event-ID is the stream's last id."},
    },
}
"""The arguments for a route that answers with this format."""


def turn_path(follower: TurnFollower) -> str:
    return f"/api/conversations/{follower.conversation_id}/turns/{follower.turn_id}"


async def _chunks(follower: TurnFollower, resumable: bool) -> AsyncGenerator[bytes]:
    async with aclosing(follower.batches(resumable)) as batches:
        with suppress(TurnlogError):  # A stream that ends without `complete` tells the client to resume.
            async for updates in batches:
                frames = [
                    b"id: %d.%d\nevent: %b\ndata: %b\n\n" % (*id_, update.event.encode(), update.data())
                    for id_, update in updates
                ]
                yield b"".join(frames) or KEEP_ALIVE


def stream(follower: TurnFollower, cancelled_by: Service | None = None) -> Response:
    """With `cancelled_by`, a client that disconnects cancels the turn."""
    if follower.exhausted:
        return Response(status_code=204)
    cancel = partial(cancelled_by.turns.cancel, follower.conversation_id, follower.turn_id) if cancelled_by else None
    return EventStream(_chunks(follower, resumable=cancel is None), cancel, {"Location": turn_path(follower)})
