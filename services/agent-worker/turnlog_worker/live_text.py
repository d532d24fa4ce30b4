"""Sends what models write to the gateways: the first text at once, the rest in one message a tick."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from turnlog.bus import subjects
from turnlog.bus.connection import Bus
from turnlog.bus.messages import PIECE_CHARS, Tick
from turnlog.domain.calls import WritingKey
from turnlog.domain.jobs import Job
from turnlog.projections.turn_stream import LiveText

TICK_SECONDS = 0.05
_ENVELOPE_CHARS = 100
"""What a piece counts for beside its text, in a message of `PIECE_CHARS`."""


@dataclass(eq=False, slots=True)
class Stream:
    job: Job
    call: WritingKey
    attempt: int
    on_written: Callable[["Stream"], asyncio.Future[None]]
    take: int = 0
    pieces: list[str] = field(default_factory=list)
    sent_pieces: int = 0
    sent_chars: int = 0

    def write(self, text: str) -> asyncio.Future[None]:
        """Returns the next tick."""
        self.pieces.append(text)
        return self.on_written(self)

    def clear(self) -> None:
        self.take, self.pieces = self.take + 1, []
        self.sent_pieces = self.sent_chars = 0

    def take_unsent(self) -> list[LiveText]:
        text, offset = "".join(self.pieces[self.sent_pieces :]), self.sent_chars
        self.sent_pieces, self.sent_chars = len(self.pieces), offset + len(text)
        return [
            LiveText(self.job.turn_id, self.call, self.attempt, offset + at, text[at : at + PIECE_CHARS], self.take)
            for at in range(0, len(text) + 1, PIECE_CHARS)
        ]


class LiveTexts:
    def __init__(self, bus: Bus) -> None:
        self._bus, self._loop = bus, asyncio.get_running_loop()
        self._resting: list[asyncio.Future[None]] = []
        self._open: set[Stream] = set()
        self._first: set[Stream] = set()
        self._later: set[Stream] = set()
        self._tick: asyncio.TimerHandle | None = None
        self._tasks: set[asyncio.Task[None]] = set()

    @contextmanager
    def stream(self, job: Job, call: WritingKey, attempt: int) -> Iterator[Stream]:
        """What is unsent at the end is dropped: the result carries the whole text."""
        stream = Stream(job, call, attempt, self._on_written)
        self._open.add(stream)
        try:
            yield stream
        finally:
            self._open.discard(stream)
            self._later.discard(stream)

    def resend(self, turn_id: str) -> None:
        for stream in self._open:
            if stream.job.turn_id == turn_id:
                stream.sent_pieces = stream.sent_chars = 0
                self._send_soon(stream)

    def _on_written(self, stream: Stream) -> asyncio.Future[None]:
        if len(stream.pieces) == 1:
            self._send_soon(stream)
        else:
            self._later.add(stream)
        self._tick = self._tick or self._loop.call_later(TICK_SECONDS, self._on_tick)
        self._resting.append(next_tick := self._loop.create_future())
        return next_tick

    def _send_soon(self, stream: Stream) -> None:
        if not self._first:
            self._start(self._send_first())
        self._first.add(stream)

    def _on_tick(self) -> None:
        # The readers wake first, so what they have gathered goes out on this tick.
        resting, self._resting, self._tick = self._resting, [], None
        for reader in resting:
            if not reader.done():
                reader.set_result(None)
        self._start(self._send_later())

    def _start(self, sending: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(sending)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _send_first(self) -> None:
        while self._first:
            stream = self._first.pop()
            for piece in stream.take_unsent():
                await self._bus.send(subjects.live(stream.job.conversation_id), piece)

    async def _send_later(self) -> None:
        """One message to all gateways: decoding others' text costs a gateway far less than a message for each."""
        pieces, chars = list[tuple[str, LiveText]](), 0
        while self._later:
            stream = self._later.pop()
            if stream in self._first:
                continue  # Whoever has asked for its text listens on the conversation's subject alone.
            for piece in stream.take_unsent():
                size = len(piece.text) + _ENVELOPE_CHARS
                if pieces and chars + size > PIECE_CHARS:
                    await self._bus.send(subjects.TICKS, Tick(pieces))
                    pieces, chars = [], 0
                pieces.append((stream.job.conversation_id, piece))
                chars += size
        if pieces:
            await self._bus.send(subjects.TICKS, Tick(pieces))
