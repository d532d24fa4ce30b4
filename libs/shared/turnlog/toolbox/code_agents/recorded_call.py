"""One call of a recorded function: look it up, or run it and record what came of it."""

import asyncio
import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from turnlog.domain.follow_ups import follow_ups_in
from turnlog.domain.ids import derived_id
from turnlog.domain.recorded_calls import FunctionCall
from turnlog.tool import ToolContext
from turnlog.toolbox.code_agents import needs as n
from turnlog.toolbox.code_agents.exceptions import as_record, from_record
from turnlog.toolbox.code_agents.link import Link, inside
from turnlog.toolbox.code_agents.recordable import NotRecordable, recordable, unpacked

_SHOWN_ARGUMENT_CHARS = 2000


class Call:
    """`package` is that of the workflow's folder."""

    def __init__(
        self,
        link: Link,
        package: str,
        context: ToolContext,
        function: Any,
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
    ) -> None:
        function, args, kwargs = unpacked(function, args, kwargs)
        self._link, self._package, self._function = link, package, recordable(function)
        arguments = self._function.bind(args, kwargs)
        self._arguments = self._function.canonical(arguments)
        self._key = link.key_for(f"{self._function.full_name} {self._arguments}".encode())
        self._is_known = self._key in link.known_keys
        self._callers_context = context
        self._context = replace(context, idempotency_key=derived_id(context.idempotency_key, self._key), follow_ups=[])
        self._run = self._function.ready(arguments, self._context)
        self._error: Exception | None = None

    @contextmanager
    def _running(self) -> Iterator[None]:
        try:
            with inside(self._key):
                yield
        except Exception as error:
            self._error = error

    def _start(self) -> Any:
        """It catches in the function's own thread, since a future cannot carry a StopIteration out of one."""
        with self._running():
            return self._run()
        return None

    async def _finish(self, result: Any) -> Any:
        with self._running():
            return await result if inspect.isawaitable(result) else result
        return None

    def blocking(self) -> Any:
        recorded = self._link.ask(n.LookUp(self._key)).result() if self._is_known else None
        if recorded is None:
            recorded = self._link.ask(self._keep(self._start())).result()
        return self._value(recorded)

    async def awaited(self) -> Any:
        recorded = await asyncio.wrap_future(self._link.ask(n.LookUp(self._key))) if self._is_known else None
        if recorded is None:
            is_async = inspect.iscoroutinefunction(self._run)
            result = await self._finish(self._start() if is_async else await asyncio.to_thread(self._start))
            # It has had its effect, so it is recorded even if its caller is cancelled now.
            recorded = await asyncio.shield(asyncio.wrap_future(self._link.ask(self._keep(result))))
        return self._value(recorded)

    def _keep(self, result: object) -> n.Keep:
        name, shown = self._function.name.rpartition("<locals>.")[2], self._arguments[:_SHOWN_ARGUMENT_CHARS]
        if self._error is None:
            try:
                encoded, follow_ups = self._function.encode(result), follow_ups_in(self._context)
                return n.Keep(self._key, FunctionCall(name, shown, encoded, follow_ups=follow_ups))
            except NotRecordable as error:
                self._error = error
        return n.Keep(self._key, FunctionCall(name, shown, raised=as_record(self._error)))

    def _value(self, recorded: n.Answer) -> Any:
        """The first run too gets what the record holds, so that a later one does not behave otherwise."""
        assert isinstance(recorded, FunctionCall)
        if recorded.raised:
            raise from_record(recorded.raised, self._package) from self._error
        self._callers_context.follow_ups.extend(each.for_tool() for each in recorded.follow_ups)
        return self._function.decode(recorded.result)
