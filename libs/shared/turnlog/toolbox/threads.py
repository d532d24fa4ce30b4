"""Keeps tool code off the worker's event loop, in daemon threads that nothing waits for."""

import asyncio
import dis
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
_BLOCKED_AFTER = 0.5


class _NewThreads(ThreadPoolExecutor):
    """A real pool would fill up with hung calls, and Python would wait for them at exit."""

    def submit(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        outcome: Future[T] = Future()

        def work() -> None:
            if outcome.set_running_or_notify_cancel():
                try:
                    outcome.set_result(function(*args, **kwargs))
                except BaseException as error:
                    outcome.set_exception(error)

        threading.Thread(target=work, name="turnlog-tool", daemon=True).start()
        return outcome


_threads = _NewThreads()


async def in_thread(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    return await asyncio.wrap_future(_threads.submit(function, *args, **kwargs))


class _Loop:
    def __init__(self) -> None:
        self._loop = asyncio.SelectorEventLoop()
        self._loop.set_default_executor(_NewThreads())
        self._tasks: set[asyncio.Task[None]] = set()
        self._closed = self._loop.create_future()
        _threads.submit(self._serve)

    def _serve(self) -> None:
        while not self._closed.done() or asyncio.all_tasks(self._loop):
            # asyncio lets these two out of any task, and so out of the loop.
            with suppress(SystemExit, KeyboardInterrupt):
                waited = {self._closed, *asyncio.all_tasks(self._loop)} if self._closed.done() else {self._closed}
                self._loop.run_until_complete(asyncio.gather(*waited, return_exceptions=True))
        self._loop.close()

    def _soon(self, callback: Callable[[], object]) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(callback)

    def start(self, work: Awaitable[T], abandoned: Future[None], patience: float | None) -> Future[T] | None:
        """None if the loop did not take the work in time; it then never will."""
        taken: Future[None] = Future()
        outcome: Future[T] = Future()

        async def finish() -> None:
            if not taken.set_running_or_notify_cancel():
                return
            taken.set_result(None)
            task = asyncio.current_task()
            assert task
            self._tasks.add(task)
            abandoned.add_done_callback(lambda _: self._soon(task.cancel))
            try:
                if abandoned.done():
                    getattr(work, "close", lambda: None)()
                    raise asyncio.CancelledError
                outcome.set_result(await work)
            except BaseException as error:
                outcome.set_exception(error)
            finally:
                self._tasks.discard(task)

        self._soon(lambda: self._loop.create_task(finish()))
        wait([taken], patience)
        return None if taken.cancel() else outcome

    def close(self, *, cancel: bool) -> None:
        """The loop ends when its tasks have."""

        def end() -> None:
            for task in asyncio.all_tasks(self._loop) if cancel else ():
                task.cancel()
            self._closed.set_result(None)

        self._soon(end)


def _never_awaits(work: Awaitable[Any]) -> bool:
    code = getattr(work, "cr_code", None)
    return code is not None and dis.opmap["YIELD_VALUE"] not in code.co_code[::2]


class ToolLoop:
    """Where one folder's async tools run.

    They share a loop, because a client or pool that a module keeps is bound to the loop that first used it.
    A call gets a loop of its own if it never awaits, and so can only block, or if the shared one is blocked.
    Calls that have already begun on the shared loop cannot move, and wait while it is blocked.
    """

    def __init__(self) -> None:
        self._shared: _Loop | None = None
        self._lock = threading.Lock()

    def finish(self, work: Awaitable[T], abandoned: Future[None]) -> T:
        """Blocks until the work ends. It is cancelled when `abandoned` is done."""
        if not _never_awaits(work):
            with self._lock:
                shared = self._shared = self._shared or _Loop()
            if outcome := shared.start(work, abandoned, _BLOCKED_AFTER):
                return outcome.result()
        own = _Loop()
        try:
            outcome = own.start(work, abandoned, None)
            assert outcome
            return outcome.result()
        finally:
            own.close(cancel=False)

    def close(self) -> None:
        if self._shared:
            self._shared.close(cancel=True)
