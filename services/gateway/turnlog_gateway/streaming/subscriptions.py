"""Brings each conversation's live messages to the streams that follow it, and notices when some were lost."""

import asyncio
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription

from turnlog.bus import subjects
from turnlog.bus.connection import Bus
from turnlog.bus.messages import Appended, Deleted, Live, Tick
from turnlog.domain.errors import Unauthorized
from turnlog.store.database import Database
from turnlog.store.keys import revoked_keys
from turnlog.store.queries.activity import versions
from turnlog.store.scope import Scope

CHECK_SECONDS = 1.0
IDLE_SECONDS = 15.0
_WAITING_CHECK_SECONDS = 10.0
_QUERY_SECONDS = 5.0
_UNSUBSCRIBE_SECONDS = 0.5
_MOST_UNREAD = 500
_decode = msgspec.json.Decoder(Live).decode


class Mailbox:
    """One stream's unread messages. It holds no database connection."""

    def __init__(self, version: int, scope: Scope) -> None:
        self.scope, self.is_revoked = scope, False
        self.version = version
        """How far the stream has read the log."""
        self.waiting = False
        self.unread: deque[Live] = deque()
        self.checked_at = self.sent_at = time.monotonic()
        self._waiter: asyncio.Future[None] | None = None

    def check_access(self) -> None:
        if self.is_revoked:
            raise Unauthorized("auth.invalid", "The API key has been revoked.")
        # Tokens often live shorter than a turn, but only a wait can last for days.
        if self.waiting and self.scope.expires_at and self.scope.expires_at < time.time():
            raise Unauthorized("auth.expired", "The JWT has expired. The turn goes on; follow it with a new one.")

    def put(self, message: Live) -> None:
        if len(self.unread) >= _MOST_UNREAD:
            self.unread.clear()  # The reader heals this like any other loss.
        self.unread.append(message)
        self.wake()

    def wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    async def wait(self) -> None:
        self._waiter = asyncio.get_running_loop().create_future()
        await self._waiter


@dataclass
class _Topic:
    mailboxes: set[Mailbox] = field(default_factory=set)
    subscription: Subscription | None = None

    async def on_message(self, message: Msg) -> None:
        self.deliver(_decode(message.data))

    def deliver(self, live: Live) -> None:
        for mailbox in self.mailboxes:
            mailbox.put(live)


class Subscriptions:
    def __init__(self, database: Database, bus: Bus) -> None:
        self.database, self.bus = database, bus
        self._topics: dict[str, _Topic] = {}
        self.closing = False
        """Streams that a client can resume on another gateway end now."""
        self.closed = False
        """All streams end now."""

    @property
    def streams(self) -> int:
        return sum(len(topic.mailboxes) for topic in self._topics.values())

    async def listen(self) -> None:
        await self.bus.listen(subjects.TICKS, msgspec.json.Decoder(Tick), self._on_tick)

    async def _on_tick(self, tick: Tick) -> None:
        await asyncio.sleep(0)  # A first text that came in the same read has another subscription, and goes first.
        for conversation_id, piece in tick.pieces:
            if topic := self._topics.get(conversation_id):
                topic.deliver(piece)

    async def join(self, conversation_id: str, mailbox: Mailbox) -> None:
        is_new = conversation_id not in self._topics
        topic = self._topics.setdefault(conversation_id, _Topic())
        topic.mailboxes.add(mailbox)
        if is_new:
            topic.subscription = await self.bus.client.subscribe(subjects.live(conversation_id), cb=topic.on_message)

    def leave(self, conversation_id: str, mailbox: Mailbox) -> None:
        topic = self._topics[conversation_id]
        topic.mailboxes.discard(mailbox)
        if not topic.mailboxes and topic.subscription is None:
            del self._topics[conversation_id]

    async def _drop_unfollowed(self) -> None:
        """All at once, they take one write to NATS."""
        unfollowed = [conversation_id for conversation_id, topic in self._topics.items() if not topic.mailboxes]
        subscriptions = [self._topics.pop(conversation_id).subscription for conversation_id in unfollowed]
        # One that fails is on a closed connection. One that hangs, on a full socket, is already in the client's buffer.
        with suppress(TimeoutError):
            async with asyncio.timeout(_UNSUBSCRIBE_SECONDS):
                await asyncio.gather(*(each.unsubscribe() for each in subscriptions if each), return_exceptions=True)

    def close(self, everything: bool = False) -> None:
        self.closing, self.closed = True, everything
        for topic in self._topics.values():
            for mailbox in topic.mailboxes:
                mailbox.wake()

    async def check_keys(self) -> None:
        """Ends the streams of revoked keys."""
        mailboxes = [mailbox for topic in self._topics.values() for mailbox in topic.mailboxes]
        key_ids = {mailbox.scope.key_id for mailbox in mailboxes if mailbox.scope.key_id}
        revoked = await revoked_keys(self.database, key_ids) if key_ids else ()
        for mailbox in mailboxes:
            if mailbox.scope.key_id in revoked:
                mailbox.is_revoked = True
                mailbox.wake()

    async def check(self) -> None:
        """One query for all streams that have heard nothing from the log lately."""
        await self._drop_unfollowed()
        now = time.monotonic()
        quiet: list[tuple[str, Mailbox]] = []
        for conversation_id, topic in self._topics.items():
            for mailbox in topic.mailboxes:
                if now - mailbox.sent_at >= IDLE_SECONDS:
                    mailbox.wake()
                if now - mailbox.checked_at > (_WAITING_CHECK_SECONDS if mailbox.waiting else CHECK_SECONDS):
                    mailbox.checked_at = now
                    quiet.append((conversation_id, mailbox))
        if not quiet:
            return
        try:
            async with asyncio.timeout(_QUERY_SECONDS):  # Keep-alives must go on while Postgres hangs.
                latest = await versions(self.database, list({conversation_id for conversation_id, _ in quiet}))
        except TimeoutError:
            return
        for conversation_id, mailbox in quiet:
            if conversation_id not in latest:
                mailbox.put(Deleted())
            elif latest[conversation_id] > mailbox.version:
                mailbox.put(Appended(latest[conversation_id]))
