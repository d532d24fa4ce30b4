"""The program of a tool process: it serves one folder's tools until the worker closes the socket.

Each start of a process pays for what this imports, so the worker writes its log lines.
"""

import asyncio
import faulthandler
import os
import signal
import socket
import sys
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from pathlib import Path
from typing import assert_never

import msgspec

from turnlog.domain.codec import clean, encode
from turnlog.domain.errors import Unavailable
from turnlog.toolbox.folder_tools import FolderTools
from turnlog.toolbox.processes import messages as m
from turnlog.toolbox.processes.channel import Channel
from turnlog.toolbox.processes.lifeline_loop import LifelineLoop
from turnlog.toolbox.processes.open_needs import OpenNeeds
from turnlog.toolbox.results import describe
from turnlog.toolbox.threads import Activity, current_activity

_GRACE_SECONDS = 1.0
"""For a call to clean up after its time-out."""
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class _Server:
    def __init__(self, folder: Path) -> None:
        self._loop = asyncio.get_running_loop()
        self._channel = Channel[m.ToChild, m.ToWorker](msgspec.json.Decoder(m.ToChild), self._on_message)
        self._tools = FolderTools(folder, asyncio.SelectorEventLoop, self._warn)
        self._offers: dict[int, m.Offer] = {}
        self._working: dict[int, asyncio.Task[bytes]] = {}
        self._reporting: set[asyncio.Task[None]] = set()
        self._needs = OpenNeeds(self._channel.send)

    async def serve(self, end: socket.socket) -> None:
        await self._channel.connect(end)
        await self._channel.closed
        for work in self._working.values():
            work.cancel()
        await self._tools.close()

    def _warn(self, event: str, **fields: object) -> None:
        self._loop.call_soon_threadsafe(self._channel.send, m.Warned(event, fields))

    def _on_message(self, message: m.ToChild) -> None:
        match message:
            case m.Offer():
                self._receive(message)
            case m.Start():
                self._start(self._offers.pop(message.number), Activity(message.begin_by))
            case m.Cancel():
                self._offers.pop(message.number, None)
                if work := self._working.get(message.number):
                    work.cancel()
            case m.Ping():
                self._channel.send(m.Pong())
            case m.Piece() | m.Served():
                self._needs.on_message(message)
            case _:
                assert_never(message)

    def _receive(self, offer: m.Offer) -> None:
        self._offers[offer.number] = offer
        self._channel.send(m.Received(offer.number))

    def _start(self, offer: m.Offer, activity: Activity) -> None:
        context = copy_context()
        context.run(current_activity.set, activity)
        self._working[offer.number] = asyncio.create_task(self._encoded_answer(offer), context=context)
        reporting = asyncio.create_task(self._report(offer, activity, self._loop.time() + offer.timeout))
        self._reporting.add(reporting)
        reporting.add_done_callback(self._reporting.discard)

    async def _encoded_answer(self, offer: m.Offer) -> bytes:
        return encode(await self._answer(offer.number, offer.request))

    async def _answer(self, number: int, request: m.Request) -> object:
        match request:
            case m.Load():
                mistake = await self._tools.load(request.use, request.role)
                return m.Loaded((str(mistake.file), mistake.line, mistake.text) if mistake else None)
            case m.ListSpecs():
                return await self._tools.specs(request.call)
            case m.Check():
                return await self._tools.check(request.specs, request.calls)
            case m.Fit():
                return await self._tools.fits(request.use, request.arguments)
            case m.Run():
                return await self._tools.run(request.run)
            case m.RunCode():
                return await self._tools.run_code(request.run, partial(self._needs.ask, number))
            case _:
                assert_never(request)

    async def _report(self, offer: m.Offer, activity: Activity, deadline: float) -> None:
        number = offer.number
        work, answer, error = self._working[number], b"null", None
        try:
            answer = await work
        except Unavailable as refusal:
            error = refusal.error
        except (Exception, asyncio.CancelledError) as failure:
            error = f"The tool's process failed ({describe(failure)})."
        del self._working[number]
        if activity.was_late and not work.cancelled():
            self._receive(offer)
            return
        now, overran = self._loop.time(), False
        if work.cancelled() or now >= deadline:
            overran = not await activity.ends_by(max(now, deadline) + _GRACE_SECONDS)
        self._channel.send(m.Ended(number, answer, clean(error), overran, overran and activity.held_up))


def _outlast_stop_signals() -> None:
    """A service manager signals every process of a worker, which then still has calls to finish."""

    def restore() -> None:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)

    # A tool must be able to stop what it starts. Its programs would inherit SIG_IGN, and its forks any handler.
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    os.register_at_fork(after_in_child=restore)


def main(folder: str, descriptor: str) -> None:
    async def serve() -> None:
        await _Server(Path(folder)).serve(end)

    _outlast_stop_signals()
    faulthandler.enable(all_threads=False)
    with suppress(OSError):  # When memory runs out, Linux is to kill this process and not the worker.
        Path("/proc/self/oom_score_adj").write_text("1000")
    end = socket.socket(fileno=int(descriptor))
    end.set_inheritable(False)
    with asyncio.Runner(loop_factory=LifelineLoop) as runner:
        runner.run(serve())


if __name__ == "__main__":
    main(*sys.argv[1:])
