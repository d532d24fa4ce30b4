"""Runs tool code in daemon threads that nothing waits for, and knows which call each belongs to."""

import asyncio
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import partial
from queue import SimpleQueue
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
_POLL_SECONDS = 0.05
_MOST_IDLE = 16


class Activity:
    """What one call has running: its thread, those that it began with `asyncio.to_thread`, and its task."""

    def __init__(self, begin_by: float | None = None) -> None:
        self.begin_by, self.was_late = begin_by, False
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


def may_begin() -> bool:
    """Ask at the last moment before the users' function. If not, its request is offered again."""
    activity = current_activity.get()
    if activity is None or activity.begin_by is None:
        return True
    activity.was_late, activity.begin_by = time.monotonic() > activity.begin_by, None
    return not activity.was_late


_idle: list[SimpleQueue[Callable[[], None]]] = []
"""The inbox of each thread that awaits work."""
os.register_at_fork(after_in_child=_idle.clear)


def _serve(inbox: SimpleQueue[Callable[[], None]]) -> None:
    while True:
        inbox.get()()
        if len(_idle) >= _MOST_IDLE:
            return
        _idle.append(inbox)


def _idle_thread() -> SimpleQueue[Callable[[], None]]:
    with suppress(IndexError):
        return _idle.pop()
    inbox: SimpleQueue[Callable[[], None]] = SimpleQueue()
    threading.Thread(target=_serve, args=[inbox], name="turnlog-tool", daemon=True).start()
    return inbox


class DaemonThreads(ThreadPoolExecutor):
    """A bounded pool would fill up with hung calls, and Python would wait for its threads at exit."""

    def submit(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        outcome: Future[T] = Future()

        def work() -> None:
            if outcome.set_running_or_notify_cancel():
                try:
                    outcome.set_result(function(*args, **kwargs))
                except BaseException as error:
                    outcome.set_exception(error)

        _idle_thread().put(partial(copy_context().run, work))
        if activity := current_activity.get():
            activity.threads.add(outcome)
            outcome.add_done_callback(activity.threads.discard)
        return outcome


_threads = DaemonThreads()


async def in_thread(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    return await asyncio.wrap_future(_threads.submit(function, *args, **kwargs))
