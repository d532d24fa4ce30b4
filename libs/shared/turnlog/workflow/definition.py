"""The shape of a workflow. A turn is pinned to one `Definition`, stored under its `version`."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Discriminator, Field, Tag, model_validator

from turnlog.domain.codec import Json
from turnlog.domain.events import Produces, ThreadPolicy

ONLY_ROUTE = "main"
NAME_PATTERN = r"^[A-Za-z][A-Za-z0-9_-]{0,63}$"
NAME_RULE = "Start with a letter, and use at most 64 of a-z, A-Z, 0-9, _ and -."
STEP_KEYS = ("parallel", "loop", "if", "approval")
_SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_AMOUNT = r"(\d+(?:\.\d+)?) *(ms|s|m|h|d) *"


def _number(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("write a number")
    return value


def _seconds(value: object) -> object:
    if not isinstance(value, str) or re.fullmatch(r"[\d.]+", value):
        return _number(value)
    if not re.fullmatch(f"(?:{_AMOUNT})+", value):
        raise ValueError("write a duration such as 30s, 5m, 1h30m or 7d")
    return sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(_AMOUNT, value))


def _listed(value: object) -> object:
    return [value] if isinstance(value, str | dict) else value


Seconds = Annotated[float, Field(gt=0, le=3650 * 86400), BeforeValidator(_seconds, json_schema_input_type=float | str)]
Name = Annotated[str, Field(pattern=NAME_PATTERN)]
Names = Annotated[list[str], BeforeValidator(_listed, json_schema_input_type=str | list[str])]
Count = Annotated[int, Field(ge=0), BeforeValidator(_number)]
Positive = Annotated[int, Field(ge=1), BeforeValidator(_number)]
Decider = Literal["anyone", "owner"]
DAY = 86400.0


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, serialize_by_alias=True, use_attribute_docstrings=True)


class ToolApproval(Part):
    if_: str | None = Field(None, alias="if")
    """Ask only when this condition holds. It also sees `arguments`."""
    by: Decider = "anyone"
    timeout: Seconds = DAY


class Tool(Part):
    use: str
    """`module:function` in the workflow's folder, or `mcp:server`."""
    approval: ToolApproval | None = None
    timeout: Seconds | None = None

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"use": value}
        if isinstance(value, dict) and (switch := _SWITCH.get(str(value.get("approval")).lower())) is not None:
            return {**value, "approval": {} if switch else None}
        return value


def mcp_server(use: str) -> str | None:
    """The server that a tool entry names; None if it names a function."""
    return use.removeprefix("mcp:") if use.startswith("mcp:") else None


class Agent(Part):
    instructions: str
    """The system message; a template."""
    input: str | None = None
    """A template that replaces the user's message."""
    tools: Annotated[list[Tool], BeforeValidator(_listed)] = []
    finish: str | None = None
    """The tool whose call ends the step. What it returns is the output."""
    output: Json | None = None
    """A JSON Schema that the answer must match."""
    reads: Names | None = None
    """Whose outputs it is shown. Default: everyone's."""
    keep: Count | Literal["all"] = 0
    """How many of its outputs are carried into later turns."""
    remember: bool = False
    """It also sees its own thread from earlier turns."""
    provider: str | None = None
    model: str | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    max_tokens: Positive | None = None
    retries: Count = 2
    """Further tries after a failed call, and after an answer in the wrong form."""
    timeout: Seconds = 600
    """For one model call."""
    on_error: Literal["stop", "skip"] = "stop"


def _step_kind(value: Any) -> str | None:
    # The brackets tell a tag from a key in the location of an error.
    if isinstance(value, str):
        return "<agent>"
    if isinstance(value, Part):
        return f"<{type(value).__name__.lower()}>"
    return next((f"<{key}>" for key in STEP_KEYS if isinstance(value, dict) and key in value), None)


Step = Annotated[
    Annotated[str, Tag("<agent>")]
    | Annotated["Parallel", Tag("<parallel>")]
    | Annotated["Loop", Tag("<loop>")]
    | Annotated["If", Tag("<if>")]
    | Annotated["Approval", Tag("<approval>")],
    Discriminator(
        _step_kind,
        custom_error_type="step",
        custom_error_message="a step is an agent's name, or has one of the keys parallel, loop, if and approval",
    ),
]
Steps = Annotated[list[Step], BeforeValidator(_listed)]


class Parallel(Part):
    parallel: Annotated[list[Steps], Field(min_length=1)]
    """Branches that run at once. Each is a step or a list of steps."""


class Loop(Part):
    loop: Annotated[Steps, Field(min_length=1)]
    until: str | None = None
    """Checked after each round."""
    max: Positive


class If(Part):
    if_: str = Field(alias="if")
    then: Steps
    else_: Steps = Field([], alias="else")


class Approval(Part):
    approval: str
    """The question; a template."""
    by: Decider = "anyone"
    timeout: Seconds = DAY


def agents_in(steps: Sequence[Step]) -> Iterator[str]:
    """Every agent that these steps can run, in written order, with repeats."""
    for step in steps:
        match step:
            case str():
                yield step
            case Parallel():
                yield from agents_in([inner for branch in step.parallel for inner in branch])
            case Loop():
                yield from agents_in(step.loop)
            case If():
                yield from agents_in([*step.then, *step.else_])


class Route(Part):
    when: str = ""
    """What the router is told about this route."""
    steps: Steps = []
    reply: str | None = None
    """A template that answers with no agent."""
    result: str | None = None
    """An agent or a template. Default: the last step."""
    produces: Produces = "plan"
    notice: str | None = None
    """A template for a remark about the result, such as that it is unapproved. Left out when blank."""

    @model_validator(mode="before")
    @classmethod
    def _reply_produces_reply(cls, value: Any) -> Any:
        return {"produces": "reply", **value} if isinstance(value, dict) and value.get("reply") is not None else value


class Router(Part):
    first: Names = []
    """The routes to choose from until a turn has completed with work done. Default: all."""
    one_shot: Names = []
    """The same for one-shot runs. Default: `first`."""
    fallback: str | None = None
    """Default: the first route in the file."""
    provider: str | None = None
    model: str | None = None
    timeout: Seconds = 30


class History(Part):
    plans: Count | Literal["all"] = 2
    """How many of the latest plans agents see whole."""
    tokens: Positive = 32_000
    """The budget for what a prompt holds of earlier turns."""


class Limits(Part):
    tokens_per_turn: Positive | None = None
    turn_timeout: Seconds = 1800
    """The clock stops during approvals."""
    tool_rounds: Positive = 10
    """Rounds of tool calls in one step."""
    tool_timeout: Seconds = 60
    tool_result_chars: Positive = 50_000


class Mcp(Part):
    url: str | None = None
    headers: dict[str, str] = {}
    command: list[str] = []
    env: dict[str, str] = {}


class Definition(Part):
    name: Name
    """From the file's or folder's name; not written in the file."""
    description: str = ""
    examples: list[str] = []
    """First messages that the web app offers."""
    inputs: Json = {}
    threads: ThreadPolicy = "none"
    history: History = History()
    limits: Limits = Limits()
    mcp: dict[Name, Mcp] = {}
    agents: dict[Name, Agent] = {}
    router: Router = Router()
    routes: Annotated[dict[Name, Route], Field(min_length=1)]
    """A file with one route may put its keys at the top; it is then named `main`."""

    @cached_property
    def stored(self) -> str:
        return self.model_dump_json(exclude_none=True)

    @cached_property
    def version(self) -> str:
        return hashlib.sha256(self.stored.encode()).hexdigest()[:12]

    def result_agent(self, route: Route) -> str | None:
        """The agent whose output is the route's result; None if a template makes it."""
        result = route.result or (route.steps[-1] if route.steps and route.reply is None else None)
        return result if isinstance(result, str) and result in self.agents else None
