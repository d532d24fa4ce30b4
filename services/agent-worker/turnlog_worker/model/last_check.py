"""Checks that a request is still wanted as it is written: after connecting, and after any freeze meanwhile."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from aiohttp import BytesPayload
from aiohttp.abc import AbstractStreamWriter

_check: ContextVar[Callable[[], None]] = ContextVar("last_check", default=lambda: None)


class CheckedBody(BytesPayload):
    async def write_with_length(self, writer: AbstractStreamWriter, content_length: int | None) -> None:
        _check.get()()
        await super().write_with_length(writer, content_length)


@contextmanager
def checking_requests(check: Callable[[], None]) -> Iterator[None]:
    """If `check` raises, that request is not sent, and the block ends with its error."""
    refusals: list[Exception] = []

    def remembering() -> None:
        try:
            check()
        except Exception as refusal:
            refusals.append(refusal)  # On its way up, it becomes a broken connection.
            raise

    token = _check.set(remembering)
    try:
        yield
    finally:
        _check.reset(token)
    if refusals:
        raise refusals[0]
