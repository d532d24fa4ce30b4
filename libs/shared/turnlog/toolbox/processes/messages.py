"""What a worker and a tool process say to each other.

A request takes two exchanges: `Offer` and `Received`, then `Start` and `Ended`. So a process that wakes from a stall
starts nothing that was given up meanwhile, and the worker knows which requests may have had an effect.
"""

from turnlog.domain.codec import Json
from turnlog.domain.immutable import Value
from turnlog.domain.jobs import CodeRun, ModelCall, ToolRun, ToolSpec
from turnlog.domain.messages import ToolCall
from turnlog.toolbox.code_agents.needs import Answer, Need
from turnlog.toolbox.roles import Role


class Load(Value, frozen=True, tag=True):
    use: str
    role: Role | None = None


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


class RunCode(Value, frozen=True, tag=True):
    """While it runs, the process may send `Needs` of it."""

    run: CodeRun


Request = Load | ListSpecs | Check | Fit | Run | RunCode


class Offer(Value, frozen=True, tag=True):
    number: int
    request: Request
    timeout: float
    """Seconds after which none of its threads should be running."""


class Start(Value, frozen=True, tag=True):
    number: int
    begin_by: float | None = None
    """On the machine's monotonic clock. If the function cannot begin by then, the answer is `Received` once more."""


class Cancel(Value, frozen=True, tag=True):
    """A request that has started is still answered, once its threads end or its time is up."""

    number: int


class Ping(Value, frozen=True, tag=True):
    pass


class Piece(Value, frozen=True, tag=True):
    """Of the text of a model call that a function has asked for."""

    need_number: int
    text: str


class Served(Value, frozen=True, tag=True):
    need_number: int
    answer: Answer


ToChild = Offer | Start | Cancel | Ping | Piece | Served


class Received(Value, frozen=True, tag=True):
    number: int


class Ended(Value, frozen=True, tag=True):
    number: int
    answer: bytes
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


class Needs(Value, frozen=True, tag=True):
    number: int
    need_number: int
    need: Need


ToWorker = Received | Ended | Warned | Pong | Needs
