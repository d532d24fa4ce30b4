"""What a code agent's function needs from whoever runs its job, which may be another process."""

from collections.abc import Awaitable, Callable

from turnlog.domain.immutable import Value
from turnlog.domain.jobs import ModelCall, ToolSpec
from turnlog.domain.recorded_calls import FunctionCall, RecordedCall

INSIDE = "/"
"""Joins the key of a record to that of the recorded function that made the call."""


class Begin(Value, frozen=True, tag=True):
    """The function starts. It may do so twice in one attempt, if its process dies."""


class Known(Value, frozen=True, tag=True):
    """The answer to `Begin`: the keys that are recorded, or about to be. Only these are worth a `LookUp`."""

    keys: frozenset[str]


class LookUp(Value, frozen=True, tag=True):
    key: str


class Keep(Value, frozen=True, tag=True):
    """It is answered once the call is in the log."""

    key: str
    call: FunctionCall


class AskModel(Value, frozen=True, tag=True):
    """The answer is the record, old or new."""

    key: str
    call: ModelCall
    tools: tuple[ToolSpec, ...] = ()
    streams: bool = False
    """The function wants the text as it is written."""


class Emit(Value, frozen=True, tag=True):
    text: str


Need = Begin | LookUp | Keep | AskModel | Emit
OnPiece = Callable[[str], None]
Answer = RecordedCall | Known | None
Serve = Callable[[Need, OnPiece], Awaitable[Answer]]
