"""Requests that an orchestrator answers, through FastStream."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

import msgspec
import structlog
from faststream.nats import NatsMessage

from turnlog.bus import subjects
from turnlog.bus.connection import OUTAGES, Bus, as_unavailable, unavailable
from turnlog.bus.large_bodies import LargeBodies
from turnlog.bus.messages import (
    ClaimAnswer,
    ClaimRequest,
    FileAnswer,
    FileRequest,
    LockAnswer,
    LockQuestion,
    SaveAnswer,
    SaveRequest,
)
from turnlog.domain import codec
from turnlog.domain.errors import Unavailable

Request = TypeVar("Request")
Answer = TypeVar("Answer")
_TRY_AGAIN = b""
_MOST_AT_ONCE = 64
log = structlog.get_logger()


async def _undecoded(message: NatsMessage) -> NatsMessage:
    return message


def _conversation_of(request: object) -> str:
    return request.conversation_id if isinstance(request, ClaimRequest | SaveRequest | FileRequest) else ""


async def _taken(large: LargeBodies, data: bytes) -> bytes:
    body = await large.unpacked(data)
    await large.release(data)
    if body is None:
        raise unavailable(ConnectionError("a large message was lost"))
    return body


@dataclass(frozen=True)
class RequestKind(Generic[Request, Answer]):
    subject: str
    request: type[Request]
    answer: type[Answer]
    description: str

    async def ask(self, bus: Bus, request: Request, timeout: float) -> Answer:
        """Raises `Unavailable` if there is no answer. The request may have been handled even so."""
        if not bus.client.is_connected:
            raise unavailable(ConnectionError("not connected"))
        large = LargeBodies(bus)
        with as_unavailable():
            body = await large.packed(_conversation_of(request), codec.encode(request))
            reply = await bus.broker.request(body, self.subject, timeout=timeout)
        if reply.body == _TRY_AGAIN:
            raise Unavailable("database.unavailable", "The orchestrator cannot reach Postgres. Try again soon.")
        return msgspec.json.decode(await _taken(large, reply.body), type=self.answer)

    async def _reply(self, bus: Bus, handler: Callable[[Request], Awaitable[Answer]], message: NatsMessage) -> None:
        answer, large = _TRY_AGAIN, LargeBodies(bus)
        try:
            with suppress(Unavailable):
                request = msgspec.json.decode(await _taken(large, message.body), type=self.request)
                answer = await large.packed(_conversation_of(request), codec.encode(await handler(request)))
            await bus.broker.publish(answer, message.reply_to, correlation_id=message.correlation_id)
        except Exception:
            log.warning("request.unanswered", subject=self.subject, exc_info=True)

    @asynccontextmanager
    async def serving(self, bus: Bus, handler: Callable[[Request], Awaitable[Answer]]) -> AsyncIterator[None]:
        """Each request goes to one of the orchestrators. On leaving, those that have begun get a moment to finish."""
        replies: set[asyncio.Task[None]] = set()
        subscriber = bus.broker.subscriber(self.subject, queue="orchestrators", decoder=_undecoded, no_reply=True)

        # FastStream's own `max_workers` would do this, but under load it more than doubles the CPU for a request.
        @subscriber
        async def begin(message: NatsMessage) -> None:
            if len(replies) >= _MOST_AT_ONCE:
                await asyncio.wait(replies, return_when=asyncio.FIRST_COMPLETED)
            reply = asyncio.create_task(self._reply(bus, handler, message))
            replies.add(reply)
            reply.add_done_callback(replies.discard)

        await subscriber.start()
        yield
        with suppress(*OUTAGES):
            await subscriber.stop()
            await asyncio.wait_for(asyncio.gather(*replies), timeout=2)  # A time-out is one of the outages.


CLAIMS = RequestKind(
    subjects.CLAIMS,
    ClaimRequest,
    ClaimAnswer,
    "From a worker, before a job that may have begun, has waited, or is under an approval rule.",
)
LOCKS = RequestKind(
    subjects.LOCKS, LockQuestion, LockAnswer, "From a command or a starting service, to see if they share a database."
)
SAVES = RequestKind(subjects.SAVES, SaveRequest, SaveAnswer, "From a worker, with a call that a code agent has made.")
FILES = RequestKind(subjects.FILES, FileRequest, FileAnswer, "From a worker, for an attachment that a call needs.")
REQUEST_KINDS = (CLAIMS, LOCKS, SAVES, FILES)
