"""The requests that are open in one tool process, and whether it can be given more."""

import asyncio
import itertools
import time
from dataclasses import dataclass
from typing import Protocol, TypeVar, assert_never

import msgspec
from structlog.typing import FilteringBoundLogger

from turnlog.domain.errors import Unavailable
from turnlog.toolbox.code_agents.needs import Serve
from turnlog.toolbox.processes import messages as m
from turnlog.toolbox.processes.channel import Channel

T = TypeVar("T")
LOOK_SECONDS = 0.1
# Silence is counted in looks, so that a pause of the worker itself does not count against the process.
_LOOKS_TO_START = 600
_LOOKS_TO_ANSWER = 20
_RECEIPT_SECONDS = 10
_BEGIN_SECONDS = 1.0
"""Well under a lease, so that a process that froze on its way to a function has not been overtaken by another."""


class Interrupted(Exception):
    """A request got no answer. The text says what happened to its process."""


class NotStarted(Interrupted):
    """It has had no effect."""


class Died(Interrupted):
    """Its process ended while it ran."""


class Stuck(Interrupted):
    """It passed its time-out while it could not run. If it had company, that may be another request's doing."""

    def __init__(self, had_company: bool) -> None:
        super().__init__("it did not answer in time")
        self.had_company = had_company


class Permit(Protocol):
    """The log's word that a call is wanted. It holds only for a moment."""

    asked_at: float
    """When that word was last sought, on the monotonic clock."""

    @property
    def has_lapsed(self) -> bool: ...

    async def renew(self) -> None:
        """Raises if the call must not start."""


@dataclass(slots=True)
class _Open:
    answer: asyncio.Future[bytes]
    timeout: float
    due: float
    serve: Serve | None
    permit: Permit | None
    renewing: asyncio.Task[None] | None = None
    started: bool = False
    was_late: bool = False

    def settle(self, outcome: bytes | Exception) -> None:
        if self.answer.cancelled():
            return
        if isinstance(outcome, Exception):
            self.answer.set_exception(outcome)
        else:
            self.answer.set_result(outcome)


class OpenRequests:
    """A cancelled request stays open until the process says that it has ended, so its time-out is still watched."""

    def __init__(self, log: FilteringBoundLogger) -> None:
        self._log = log
        self.channel = Channel[m.ToWorker, m.ToChild](msgspec.json.Decoder(m.ToWorker), self._on_message)
        self._open: dict[int, _Open] = {}
        self._numbers = itertools.count()
        self._serving: set[asyncio.Task[None]] = set()
        self._left_running = 0
        """Requests that were given up while they ran."""
        self._looks_left: int | None = None
        """For the answer to a ping, if one is awaited."""
        self.retired = False
        self._ping(_LOOKS_TO_START)

    def __len__(self) -> int:
        return len(self._open)

    @property
    def frozen(self) -> bool:
        return self._looks_left == 0

    async def ask(
        self,
        request: m.Request,
        timeout: float,
        answer_type: type[T],
        serve: Serve | None = None,
        permit: Permit | None = None,
    ) -> T:
        if self.retired or self.channel.closed.done():
            raise NotStarted("it took no more calls")
        number, answer = next(self._numbers), asyncio.get_running_loop().create_future()
        self.channel.send(m.Offer(number, request, timeout))
        asked = self._open[number] = _Open(answer, timeout, time.monotonic() + _RECEIPT_SECONDS, serve, permit)
        try:
            return msgspec.json.decode(await answer, type=answer_type)
        except asyncio.CancelledError:
            self.channel.send(m.Cancel(number))
            if not asked.started:
                self._open.pop(number, None)
            raise
        finally:
            if asked.renewing:
                asked.renewing.cancel()

    def look(self) -> None:
        """Call every LOOK_SECONDS. The process enforces time-outs itself, unless it is frozen."""
        now = time.monotonic()
        overdue = [number for number, asked in self._open.items() if asked.due < now]
        if self._looks_left:
            self._looks_left -= 1
        elif overdue and self.frozen:
            self._retire("frozen")
            had_company = self._had_company()
            for number in self._open.keys() & overdue:
                self._left_running += 1
                self._give_up(number, Stuck(had_company))
        elif overdue:
            self._ping(_LOOKS_TO_ANSWER)

    def end(self, cause: str) -> None:
        """The process is gone."""
        self.retired = True
        for number, asked in list(self._open.items()):
            self._give_up(number, Died(cause) if asked.started else NotStarted(cause))

    def _had_company(self) -> bool:
        return self._left_running + len(self._open) > 1

    def _ping(self, looks: int) -> None:
        self._looks_left = looks
        self.channel.send(m.Ping())

    def _give_up(self, number: int, why: Exception) -> None:
        self.channel.send(m.Cancel(number))
        self._open.pop(number).settle(why)

    def _retire(self, cause: str) -> None:
        if not self.retired:
            self.retired = True
            self._log.warning("tool_process.retired", cause=cause)
            for number in [number for number, asked in self._open.items() if not asked.started]:
                self._give_up(number, NotStarted("it took no more calls"))

    def _on_message(self, message: m.ToWorker) -> None:
        self._looks_left = None
        match message:
            case m.Received():
                self._on_received(message.number)
            case m.Ended():
                self._on_ended(message)
            case m.Warned():
                self._log.warning(message.event, **message.fields)
            case m.Needs():
                self._on_needs(message)
            case m.Pong():
                pass
            case _:
                assert_never(message)

    def _on_received(self, number: int) -> None:
        asked = self._open.get(number)
        if asked is None:
            self.channel.send(m.Cancel(number))
            return
        asked.was_late, asked.started = asked.started, False
        if asked.answer.cancelled() or self.retired:
            self._give_up(number, NotStarted("it took no more calls"))
        elif asked.permit and asked.permit.has_lapsed:
            asked.renewing = asyncio.create_task(self._start_if_wanted(number, asked.permit))
        else:
            self._start(number)

    def _start(self, number: int) -> None:
        asked = self._open.get(number)
        if asked and not asked.answer.cancelled():
            asked.started, asked.due = True, time.monotonic() + asked.timeout
            # Only once, or a function with slow validators would never begin.
            begin_by = asked.permit.asked_at + _BEGIN_SECONDS if asked.permit and not asked.was_late else None
            self.channel.send(m.Start(number, begin_by))

    async def _start_if_wanted(self, number: int, permit: Permit) -> None:
        try:
            await permit.renew()
            if time.monotonic() - permit.asked_at > _BEGIN_SECONDS:
                await permit.renew()  # A start that is late already would use up the one limit.
        except Exception as refusal:
            if number in self._open:
                self._give_up(number, refusal)
        else:
            self._start(number)

    def _on_needs(self, needs: m.Needs) -> None:
        async def answer(serve: Serve) -> None:
            given = await serve(needs.need, lambda text: self.channel.send(m.Piece(needs.need_number, text)))
            self.channel.send(m.Served(needs.need_number, given))

        asked = self._open.get(needs.number)
        if asked and asked.serve and not asked.answer.done():
            task = asyncio.create_task(answer(asked.serve))
            self._serving.add(task)
            task.add_done_callback(self._serving.discard)

    def _on_ended(self, ended: m.Ended) -> None:
        asked = self._open.pop(ended.number, None)
        if asked is None:
            return
        if ended.overran:
            self._retire("overran")
            self._left_running += 1
        if ended.held_up:
            asked.settle(Stuck(self._had_company()))
        elif ended.error:
            asked.settle(Unavailable("tool.unavailable", ended.error))
        else:
            asked.settle(ended.answer)
