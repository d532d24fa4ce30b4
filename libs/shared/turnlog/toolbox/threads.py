"""Runs tool code in daemon threads that nothing waits for, and knows which call each belongs to."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
_POLL_SECONDS = 0.05


class Activity:
    """What one call has running: its thread, those that it began with `asyncio.to_thread`, and its task."""

    def __init__(self) -> None:
        self.threads: set[Future[Any]] = set()
        self.task: asyncio.Task[None] | None = None

    async def ends_by(self, deadline: float) -> bool:
        while self.threads and asyncio.get_running_loop().time() < deadline:
            await asyncio.sleep(_POLL_SECONDS)
        return not self.threads

    @property
    def held_up(self) -> bool:
        """Whether its task waits while another occupies their event loop."""
        if self.task is None or self.task.done():
            return False
        return asyncio.current_task(self.task.get_loop()) not in (None, self.task)


current_activity: ContextVar[Activity | None] = ContextVar("current_activity", default=None)


class NewThreads(ThreadPoolExecutor):
    """A real pool would fill up with hung calls, and Python would wait for them at exit."""

    def submit(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        outcome: Future[T] = Future()

        def work() -> None:
            if outcome.set_running_or_notify_cancel():
                try:
                    outcome.set_result(function(*args, **kwargs))
                except BaseException as error:
                    outcome.set_exception(error)

        threading.Thread(target=copy_context().run, args=[work], name="turnlog-tool", daemon=True).start()
        if activity := current_activity.get():
            activity.threads.add(outcome)
            outcome.add_done_callback(activity.threads.discard)
        return outcome


_threads = NewThreads()


async def in_thread(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    return await asyncio.wrap_future(_threads.submit(function, *args, **kwargs))
