"""What a worker and a tool process say to each other.

A request takes two exchanges: `Offer` and `Received`, then `Start` and `Ended`. So a process that wakes from a stall
starts nothing that was given up meanwhile, and the worker knows which requests may have had an effect.
"""

import msgspec

from turnlog.domain.codec import Json
from turnlog.domain.immutable import Value
from turnlog.domain.jobs import ModelCall, ToolRun, ToolSpec
from turnlog.domain.messages import ToolCall


class Load(Value, frozen=True, tag=True):
    use: str


class Loaded(Value, frozen=True):
    mistake: tuple[str, int, str] | None = None
    """File, line and text."""


class ListSpecs(Value, frozen=True, tag=True):
    call: ModelCall


class Check(Value, frozen=True, tag=True):
    specs: list[ToolSpec]
    calls: list[ToolCall]


class Fit(Value, frozen=True, tag=True):
    use: str
    arguments: Json


class Run(Value, frozen=True, tag=True):
    run: ToolRun


Request = Load | ListSpecs | Check | Fit | Run


class Offer(Value, frozen=True, tag=True):
    number: int
    request: Request
    timeout: float
    """Seconds after which none of its threads should be running."""


class Start(Value, frozen=True, tag=True):
    number: int


class Cancel(Value, frozen=True, tag=True):
    """A request that has started is still answered, once its threads end or its time is up."""

    number: int


class Ping(Value, frozen=True, tag=True):
    pass


ToChild = Offer | Start | Cancel | Ping


class Received(Value, frozen=True, tag=True):
    number: int


class Ended(Value, frozen=True, tag=True):
    number: int
    answer: msgspec.Raw
    """JSON, of the type that belongs to the request."""
    error: str | None = None
    """Why there is no answer."""
    overran: bool = False
    """It is past its time-out and a thread of it still runs, which only the end of the process can stop."""
    held_up: bool = False
    """It overran on an event loop that another task was blocking."""


class Warned(Value, frozen=True, tag=True):
    """A line for the worker's log."""

    event: str
    fields: Json


class Pong(Value, frozen=True, tag=True):
    pass


ToWorker = Received | Ended | Warned | Pong
