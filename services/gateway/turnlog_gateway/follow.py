"""The one stream pipeline: a turn's log merged with live text. Every wire format only formats what this yields."""

import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from datetime import UTC, datetime

from turnlog.bus import subjects
from turnlog.bus.messages import Appended, Live, Resend
from turnlog.domain.errors import Unavailable
from turnlog.domain.events import Record, TurnCancelled
from turnlog.domain.state import Turn
from turnlog.projections.updates import START, LiveText, Position, TurnStream, Update
from turnlog.store.read import read_records
from turnlog.telemetry.metrics import FIRST_TEXT_SECONDS
from turnlog_gateway.hub import IDLE_SECONDS, Hub, Mailbox

_RESEND_SECONDS = 0.5


class Follow:
    """`records` are the turn's from its first. With `just_accepted` they were appended this instant."""

    def __init__(
        self,
        hub: Hub,
        conversation_id: str,
        records: Sequence[Record],
        after: Position = START,
        just_accepted: bool = False,
    ) -> None:
        self._hub, self.conversation_id, self._just_accepted = hub, conversation_id, just_accepted
        self._stream = TurnStream(conversation_id, records[0].turn_id or "", after)
        self._mailbox = Mailbox(records[0].version - 1)
        self._first = self._add(records)
        self._asked_at = 0.0

    @property
    def turn(self) -> Turn:
        """As far as it has been read."""
        assert self._stream.turn
        return self._stream.turn

    @property
    def exhausted(self) -> bool:
        """The client has had all that there will ever be."""
        return self.turn.ended is not None and not self._first

    def _add(self, records: Sequence[Record]) -> list[Update]:
        updates, mailbox = [], self._mailbox
        for record in records:
            if record.version == mailbox.version + 1 and not (self._stream.turn and self._stream.turn.ended):
                updates += self._stream.add_record(record)
                mailbox.version = record.version
        mailbox.checked_at, mailbox.waiting = time.monotonic(), self.turn.status == "waiting"
        return updates + self._stream.caught_up()

    async def _read_log(self) -> list[Update]:
        with suppress(Unavailable):  # The hub's next check brings the stream back here.
            return self._add(await read_records(self._hub.database, self.conversation_id, self._mailbox.version))
        return []

    async def _take(self, message: Live) -> list[Update]:
        if isinstance(message, LiveText):
            return self._stream.add_text(message)
        if isinstance(message, Appended):
            updates = self._add(message.records)
            behind = message.version > self._mailbox.version and not self.turn.ended
            return updates + await self._read_log() if behind else updates
        with suppress(Unavailable):
            # A missing projection is not a deletion: only a missing log is.
            if not await read_records(self._hub.database, self.conversation_id, limit=1):
                gone = TurnCancelled("The conversation was deleted.", self._stream.open_text())
                return self._add([Record(self._mailbox.version + 1, self.turn.id, datetime.now(UTC), gone)])
        return []

    async def _ask_for_text(self) -> None:
        if time.monotonic() - self._asked_at > _RESEND_SECONDS:
            self._asked_at, self._stream.has_gap = time.monotonic(), False
            await self._hub.bus.send(subjects.CONTROL, Resend(self.turn.id))

    async def batches(self, resumable: bool = False) -> AsyncGenerator[list[Update]]:
        """Updates until the turn ends, and a batch, perhaps empty, when it starts to wait or is idle. Use `aclosing`.

        When the gateway stops, a resumable stream just ends. Any other goes on for a while, then raises Unavailable.
        """
        hub, mailbox, updates = self._hub, self._mailbox, self._first
        if self.turn.ended:
            yield updates
            return
        was_waiting, untimed = False, self._just_accepted
        try:
            await hub.join(self.conversation_id, mailbox)
            if not self._just_accepted:
                updates += await self._read_log()
                await self._ask_for_text()
            while True:
                while mailbox.unread:
                    updates += await self._take(mailbox.unread.popleft())
                if untimed and any(update.event == "content" for update in updates):
                    untimed = False
                    FIRST_TEXT_SECONDS.observe((datetime.now(UTC) - self.turn.started_at).total_seconds())
                if self._stream.has_gap:
                    await self._ask_for_text()
                if updates or mailbox.waiting != was_waiting or time.monotonic() - mailbox.sent_at >= IDLE_SECONDS:
                    was_waiting = mailbox.waiting
                    yield updates
                    updates, mailbox.sent_at = [], time.monotonic()
                if self.turn.ended or (resumable and hub.closing):
                    return
                if hub.closed:
                    error = "This gateway is stopping. The turn goes on, and can be read from another."
                    raise Unavailable(
                        "gateway.stopping", error, conversationId=self.conversation_id, turnId=self.turn.id
                    )
                if not mailbox.unread:
                    await mailbox.wait()
        finally:
            await hub.leave(self.conversation_id, mailbox)

    async def settled(self) -> Turn:
        """The turn, once it ends or waits for approval."""
        async with aclosing(self.batches()) as batches:
            async for _ in batches:
                if self.turn.status != "running":
                    break
        return self.turn
