"""The function's end of its session. It may be used from any thread and any event loop."""

import asyncio
import hashlib
import threading
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar

from turnlog.toolbox.code_agents.needs import INSIDE, Answer, Begin, Known, Need, OnPiece, Serve

_enclosing_key: ContextVar[str] = ContextVar("enclosing_key", default="")


@contextmanager
def inside(key: str) -> Iterator[None]:
    """The calls of a recorded function are counted apart, since they are not made again once it has a result."""
    token = _enclosing_key.set(key + INSIDE)
    try:
        yield
    finally:
        _enclosing_key.reset(token)


def is_inside_a_call() -> bool:
    return bool(_enclosing_key.get())


def _unread(text: str) -> None:
    pass


class Link:
    """Make it on the event loop that `serve` belongs to."""

    def __init__(self, serve: Serve) -> None:
        self._serve, self._loop = serve, asyncio.get_running_loop()
        self._lock = threading.Lock()
        self._counts: Counter[str] = Counter()
        self._open: set[Future[Answer]] = set()
        self._closed = False
        self.known_keys: frozenset[str] = frozenset()

    async def begin(self) -> None:
        known = await self._serve(Begin(), _unread)
        assert isinstance(known, Known)
        self.known_keys = known.keys

    def key_for(self, call: bytes) -> str:
        """A call is found by what it is and by how many equal ones came before, never by its place among others."""
        equal_calls = _enclosing_key.get() + hashlib.blake2s(call, digest_size=12).hexdigest()
        with self._lock:
            self._counts[equal_calls] += 1
            return f"{equal_calls}.{self._counts[equal_calls]}"

    def ask(self, need: Need, on_piece: OnPiece = _unread) -> Future[Answer]:
        async def served() -> Answer:
            return await self._serve(need, on_piece)

        with self._lock:
            if self._closed:
                raise asyncio.CancelledError("The agent's step has ended.")
            answer = asyncio.run_coroutine_threadsafe(served(), self._loop)
            self._open.add(answer)
        answer.add_done_callback(self._open.discard)
        return answer

    def close(self) -> None:
        """A function that runs on, as a thread may, is stopped at its next need."""
        with self._lock:
            self._closed = True
        for answer in self._open.copy():
            answer.cancel()
