"""The event loops on which one folder's async tools run."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import TypeVar

from turnlog.toolbox.threads import DaemonThreads, current_activity

T = TypeVar("T")
NewLoop = Callable[[], asyncio.AbstractEventLoop]
_BLOCKED_AFTER = 0.25


class _Loop:
    def __init__(self, new_loop: NewLoop) -> None:
        self._loop = new_loop()
        self._loop.set_default_executor(DaemonThreads())
        self._tasks: set[asyncio.Task[None]] = set()
        self._closed = self._loop.create_future()
        threading.Thread(target=self._serve, name="turnlog-tool-loop", daemon=True).start()

    def _serve(self) -> None:
        while not self._closed.done() or asyncio.all_tasks(self._loop):
            # asyncio lets the first two out of any task, and the third follows a tool's `loop.stop()`.
            with suppress(SystemExit, KeyboardInterrupt, RuntimeError):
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
            if activity := current_activity.get():
                activity.task = task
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


class ToolLoop:
    """Calls share a loop, because a client or pool that a module keeps is bound to the loop that first used it.

    A call gets a loop of its own if the shared one is blocked.
    Calls that have already begun on the shared loop cannot move, and wait while it is blocked.
    """

    def __init__(self, new_loop: NewLoop) -> None:
        self._new_loop = new_loop
        self._shared: _Loop | None = None
        self._lock = threading.Lock()

    def finish(self, work: Awaitable[T], abandoned: Future[None]) -> T:
        """Blocks until the work ends. It is cancelled when `abandoned` is done."""
        with self._lock:
            shared = self._shared = self._shared or _Loop(self._new_loop)
        if outcome := shared.start(work, abandoned, _BLOCKED_AFTER):
            return outcome.result()
        own = _Loop(self._new_loop)
        try:
            outcome = own.start(work, abandoned, None)
            assert outcome
            return outcome.result()
        finally:
            own.close(cancel=False)

    def close(self) -> None:
        if self._shared:
            self._shared.close(cancel=True)
            self._shared = None
