"""Messages over one end of a socket pair, as lines of JSON."""

import asyncio
import socket
from collections.abc import Callable
from typing import Generic, TypeVar

import msgspec

from turnlog.domain.codec import encode

In = TypeVar("In")
Out = TypeVar("Out")


class Channel(asyncio.Protocol, Generic[In, Out]):
    """What is sent before `connect` waits for it. What is sent after the end is dropped."""

    def __init__(self, decoder: msgspec.json.Decoder[In], on_message: Callable[[In], None]) -> None:
        self._decoder, self._on_message = decoder, on_message
        self._transport: asyncio.Transport | None = None
        self._unsent: list[bytes] = []
        self._unread = bytearray()
        self.closed: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def connect(self, end: socket.socket) -> None:
        self._transport, _ = await asyncio.get_running_loop().create_unix_connection(lambda: self, sock=end)
        if self.closed.done():
            self._transport.abort()
        self._flush()

    def send(self, message: Out) -> None:
        """What is sent in one pass of the event loop wakes the other process once."""
        line = encode(message) + b"\n"
        if not self._unsent:
            self.closed.get_loop().call_soon(self._flush)
        self._unsent.append(line)

    def close(self) -> None:
        if self._transport:
            self._transport.abort()
        if not self.closed.done():
            self.closed.set_result(None)

    def _flush(self) -> None:
        if self._transport:
            lines, self._unsent = self._unsent, []
            if lines and not self._transport.is_closing():
                self._transport.write(b"".join(lines))

    def data_received(self, data: bytes) -> None:
        self._unread += data
        if b"\n" in data:
            *lines, self._unread = self._unread.split(b"\n")
            for line in lines:
                self._on_message(self._decoder.decode(line))

    def connection_lost(self, exc: Exception | None) -> None:
        self.close()
