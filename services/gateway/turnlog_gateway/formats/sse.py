"""turnlog's own SSE vocabulary."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from functools import partial
from typing import Any

from fastapi import Response

from turnlog.domain import codec
from turnlog.domain.errors import TurnlogError
from turnlog_gateway.caller import Caller
from turnlog_gateway.follow import Follow
from turnlog_gateway.formats.event_stream import KEEP_ALIVE, EventStream

STREAMS: dict[str, Any] = {
    "response_class": EventStream,
    "responses": {204: {"description": "Last-Event-ID is the stream's last id."}},
}
"""The arguments for a route that answers with this format."""


def turn_path(follow: Follow) -> str:
    return f"/api/conversations/{follow.conversation_id}/turns/{follow.turn.id}"


async def _chunks(follow: Follow, resumable: bool) -> AsyncGenerator[bytes]:
    async with aclosing(follow.batches(resumable)) as batches:
        with suppress(TurnlogError):  # A stream that ends without `complete` tells the client to resume.
            async for updates in batches:
                frames = [
                    b"id: %d.%d\nevent: %b\ndata: %b\n\n" % (*id_, event.encode(), codec.encode(data))
                    for id_, event, data in updates
                ]
                yield b"".join(frames) or KEEP_ALIVE


def stream(follow: Follow, cancelled_by: Caller | None = None) -> Response:
    """With `cancelled_by`, a client that disconnects cancels the turn."""
    if follow.exhausted:
        return Response(status_code=204)
    cancel = partial(cancelled_by.cancel, follow.conversation_id, follow.turn.id) if cancelled_by else None
    return EventStream(_chunks(follow, resumable=cancel is None), cancel, {"Location": turn_path(follow)})
