"""Sends one request, and feeds its response to an assembler as it comes."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

from turnlog.domain import model_errors
from turnlog_worker.model.assembler import Assembler
from turnlog_worker.model.connection import NETWORK_ERRORS, Connection, fault_of
from turnlog_worker.model.faults import Fault
from turnlog_worker.model.transport import body_of, unread_before_break
from turnlog_worker.model.watchdog import Watchdog

# Usage follows the finish reason, and only a response that is read to its end leaves a reusable connection.
_SECONDS_AFTER_FINISH = 5
_SECONDS_AFTER_DONE = 0.25
_MOST_BYTES = 128 * 2**20
_TRICKLE_BYTES = 16 * 1024

OnText = Callable[[str], asyncio.Future[None] | None]
"""It may return a future before which it wants no more text. The end of the response does not wait for that."""


class Timeouts(NamedTuple):
    idle: float
    total: float


async def _let_text_go_out() -> None:
    """One pass of the event loop hands it to the NATS client, and the next writes it."""
    await asyncio.sleep(0)
    await asyncio.sleep(0)


async def exchange(
    connection: Connection,
    body: bytes,
    assembler: Assembler,
    timeouts: Timeouts,
    on_text: OnText,
    on_begun: Callable[[], None],
) -> Fault | None:
    """Returns what broke the response off, which does not matter if the answer was already whole."""
    scope, reply = asyncio.timeout(None), assembler.reply
    watchdog = Watchdog(scope, timeouts.idle, timeouts.total)
    rest: asyncio.Future[None] | None = None

    def end_rest() -> None:
        if rest and not rest.done():
            rest.set_result(None)

    try:
        async with scope:
            response = await connection.post(body)
            try:
                progress = size = 0
                stream = body_of(response)
                stream.on_eof(end_rest)
                while data := unread_before_break(stream) or await stream.readany():
                    rest = on_text(text) if (text := assembler.feed(data)) else None
                    if rest and not size and stream.is_eof():
                        await _let_text_go_out()  # The answer has come in one piece, and its reader has seen nothing.
                    if reply.progress != progress:
                        if not progress:
                            on_begun()
                        progress = reply.progress
                        watchdog.feed()
                    if (size := size + len(data)) > _MOST_BYTES:
                        return Fault(model_errors.TOO_LARGE, f"its response is over {_MOST_BYTES >> 20} MiB")
                    if reply.fault:
                        break
                    if reply.done or reply.finish:
                        watchdog.shorten(_SECONDS_AFTER_DONE if reply.done else _SECONDS_AFTER_FINISH)
                    elif rest and len(data) < _TRICKLE_BYTES and not stream.is_eof():
                        await rest  # Chunks that trickle in meanwhile cost one wake-up together.
            finally:
                await response.aclose()
    except NETWORK_ERRORS as error:
        if not scope.expired():
            return fault_of(error)
        if not reply.done:
            return Fault(model_errors.TIMEOUT if watchdog.out_of_time else model_errors.IDLE_TIMEOUT)
    finally:
        watchdog.stop()
    return None
