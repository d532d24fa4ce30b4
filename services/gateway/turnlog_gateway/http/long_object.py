"""A JSON object with a list of any length, written without holding all of it."""

from collections.abc import AsyncIterator

from fastapi import Response
from fastapi.responses import StreamingResponse

from turnlog.views import View

_CHUNK_BYTES = 256 * 1024


async def _chunks(head: View, name: str, items: AsyncIterator[View]) -> AsyncIterator[bytes]:
    fields = head.model_dump_json(by_alias=True).removesuffix("}")
    chunk, separator = bytearray(f'{fields},"{name}":['.encode()), b""
    async for item in items:
        chunk += separator + item.model_dump_json(by_alias=True).encode()
        separator = b","
        if len(chunk) >= _CHUNK_BYTES:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk) + b"]}"


async def long_object(head: View, name: str, items: AsyncIterator[View]) -> Response:
    """The fields of `head`, and the items under `name`. An outage after the first chunk cuts the connection."""
    chunks = _chunks(head, name, items)
    first = await anext(chunks)

    async def body() -> AsyncIterator[bytes]:
        yield first
        async for chunk in chunks:
            yield chunk

    return StreamingResponse(body(), media_type="application/json")
