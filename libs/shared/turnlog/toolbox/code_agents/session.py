"""One attempt at a code agent's job: it serves the function's needs, and outlives the function's process."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, assert_never

from msgspec.structs import replace

from turnlog.domain.files import Attachment
from turnlog.domain.jobs import CodeRun, ModelCall, ToolSpec
from turnlog.domain.messages import Message, ToolResult
from turnlog.domain.outcomes import Failed, Failure, Ran, Replied, Reply
from turnlog.domain.recorded_calls import RecordedCall
from turnlog.domain.reply_limits import within_limits
from turnlog.domain.usage import NO_USAGE
from turnlog.engine.retries import pause_in_function
from turnlog.toolbox.code_agents import needs as n
from turnlog.toolbox.code_agents.shown_text import Screen, ShownText


class Superseded(Exception):
    """The log takes no more of this attempt: another has its step, or the step has ended."""


class Host(Protocol):
    """A worker, or the test harness."""

    def model_name(self, call: ModelCall) -> str: ...

    async def read_files(self, attachments: Sequence[Attachment]) -> dict[str, bytes]: ...

    async def ask_model(self, call: ModelCall, tools: Sequence[ToolSpec], on_text: n.OnPiece) -> Reply | Failure: ...

    async def pause(self, call: ModelCall, seconds: float, tries: int) -> float:
        """Wait at least so long before the call's next try. Returns how long it was."""

    async def save(self, key: str, recorded: RecordedCall) -> bool:
        """Whether it is in the log."""


@dataclass
class _Writing:
    """The current try at a model call."""

    pieces: list[str] = field(default_factory=list)
    readers: list[n.OnPiece] = field(default_factory=list)

    @property
    def read_text(self) -> str:
        """What the function has had of it."""
        return "".join(self.pieces) if self.readers else ""


def _enclosing_keys(key: str) -> Iterator[str]:
    while key := key.rpartition(n.INSIDE)[0]:
        yield key


class CodeSession:
    def __init__(self, run: CodeRun, records: Mapping[str, RecordedCall], host: Host, screen: Screen) -> None:
        self._run, self._host, self._text = run, host, ShownText(screen)
        self._records: dict[str, RecordedCall] = {}
        self._authors: dict[str, Reply] = {}
        """By the id of a tool call, the reply that made it."""
        for key, recorded in records.items():
            self._remember(key, recorded)
        self._used: set[str] = set()
        self._given_back: set[str] = set()
        """Of the used keys, those whose functions did not run."""
        self._under_way: dict[str, asyncio.Task[RecordedCall]] = {}
        self._writing: dict[str, _Writing] = {}
        self._fault: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()

    async def run(self, run_code: Callable[[CodeRun, n.Serve], Coroutine[None, None, ToolResult]]) -> Ran:
        """Raises Superseded, or whatever the host raises."""
        files = await self._host.read_files(self._run.attachments)
        run = replace(self._run, model_name=self._host.model_name(self._run.model_call), files=files)
        function = asyncio.create_task(run_code(run, self._serve))
        try:
            endings: list[asyncio.Future[Any]] = [function, self._fault]
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
            if self._fault.done():
                raise self._fault.result()
            return Ran(function.result(), self._unused())
        finally:
            for task in (function, *self._under_way.values()):
                task.cancel()

    def _unused(self) -> int:
        """The records inside a call that was given back count as used with it."""
        unasked = self._records.keys() - self._used
        return sum(self._given_back.isdisjoint(_enclosing_keys(key)) for key in unasked)

    def _remember(self, key: str, recorded: RecordedCall) -> None:
        self._records[key] = recorded
        if isinstance(recorded, Replied):
            self._authors |= {call.id: recorded.reply for call in recorded.reply.tool_calls}

    async def _serve(self, need: n.Need, on_piece: n.OnPiece) -> n.Answer:
        match need:
            case n.Begin():
                self._used.clear()
                self._given_back.clear()
                self._text.function_began()
                return n.Known(frozenset((*self._records, *self._under_way)))
            case n.Emit():
                self._text.emit(need.text)
            case n.LookUp() | n.Keep() | n.AskModel():
                self._used.add(need.key)
                recorded = self._records.get(need.key) or await self._new_record(need, on_piece)
                if recorded and isinstance(need, n.LookUp):
                    self._given_back.add(need.key)
                return recorded
            case _:
                assert_never(need)
        return None

    async def _new_record(self, need: n.LookUp | n.Keep | n.AskModel, on_piece: n.OnPiece) -> RecordedCall | None:
        if need.key not in self._under_way:
            if isinstance(need, n.LookUp):
                return None
            self._writing[need.key] = _Writing()
            self._under_way[need.key] = asyncio.create_task(self._record(need))
        writing = self._writing[need.key]
        if isinstance(need, n.AskModel) and need.streams:
            writing.readers.append(on_piece)
            if writing.pieces:
                on_piece("".join(writing.pieces))
        return await asyncio.shield(self._under_way[need.key])

    async def _record(self, need: n.Keep | n.AskModel) -> RecordedCall:
        try:
            recorded = need.call if isinstance(need, n.Keep) else await self._model_outcome(need)
            if not await self._host.save(need.key, recorded):
                raise Superseded
        except asyncio.CancelledError:
            raise
        except BaseException as error:  # A test's `pytest.fail` is no Exception.
            if not self._fault.done():
                self._fault.set_result(error)
            await asyncio.Event().wait()  # The function must not go on. `run` ends both.
        self._remember(need.key, recorded)
        del self._under_way[need.key], self._writing[need.key]
        return recorded

    def _as_written(self, message: Message) -> Message:
        """Frameworks drop the fields that a provider wants back with its tool calls."""
        reply = self._authors.get(message.tool_calls[0].id) if message.tool_calls else None
        if reply is None:
            return message
        opaque = {call.id: call.opaque for call in reply.tool_calls}
        calls = tuple(replace(call, opaque=opaque.get(call.id)) for call in message.tool_calls)
        return replace(message, tool_calls=calls, opaque=reply.opaque, provider=reply.provider)

    async def _try(self, key: str, call: ModelCall, tools: Sequence[ToolSpec]) -> Reply | Failure:
        writing = self._writing[key]

        def on_text(text: str) -> None:
            self._text.model_wrote(key, text, is_first=not writing.pieces)
            writing.pieces.append(text)
            for reader in writing.readers:
                reader(text)

        answer = await self._host.ask_model(call, tools, on_text)
        self._text.model_ended(key)
        answer = within_limits(answer) if isinstance(answer, Reply) else answer
        # A reply may end by taking back its start as reasoning. A later run must read what this one has.
        return answer if answer.text.startswith(writing.read_text) else replace(answer, text=writing.read_text)

    async def _model_outcome(self, need: n.AskModel) -> Replied | Failed:
        """One record for all tries, with the tokens of all."""
        call = replace(need.call, messages=tuple(map(self._as_written, need.call.messages)))
        writing, usage, waited = self._writing[need.key], NO_USAGE, 0.0
        failures: list[Failure] = []
        while True:
            answer = await self._try(need.key, call, need.tools)
            usage += answer.usage
            if isinstance(answer, Reply):
                return Replied(replace(answer, usage=usage))
            failures.append(answer)
            pause = pause_in_function(failures, self._run, waited)
            if pause is None or writing.read_text:
                return Failed(replace(answer, usage=usage))
            writing.pieces.clear()
            waited += await self._host.pause(call, pause, len(failures))
