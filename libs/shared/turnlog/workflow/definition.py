"""The shape of a workflow. A turn is pinned to one `Definition`, stored under its `version`."""

import hashlib
import json
from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from turnlog.domain.codec import Json
from turnlog.domain.events import KEEP_ALL, Produces, ThreadPolicy
from turnlog.durations import DAY
from turnlog.workflow.fields import Count, Name, Names, OnBusy, Part, Positive, Seconds, WhoDecides, listed
from turnlog.workflow.steps import Approval, FlowStep, StepKind, steps_in

ONLY_ROUTE = "main"
FORMAT = 2
"""Of a stored definition. It holds only the keys that its file set, so this format's defaults never change.

Format 1 has no number, and holds every value.
"""
Sight = Literal["tools", "inputs", "threads", "events", "costs", "errors"]
_SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class ToolApproval(Part):
    if_: str | None = Field(None, alias="if")
    """Ask only when this condition holds. It also sees `arguments`."""
    by: WhoDecides = "anyone"
    timeout: Seconds = DAY
    background: bool = False
    """The turn goes on without the call. A turn of its own runs it, once it is decided."""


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


class ModelCaller(Part):
    retries: Count = 2
    """Further tries after a failed call, and after an answer in the wrong form. If set, no outage is waited out."""

    @property
    def waits_for_provider(self) -> bool:
        return "retries" not in self.model_fields_set


class Agent(ModelCaller):
    instructions: str = ""
    """The system message; a template. Required unless it has `run`."""
    run: str | None = None
    """`module:function` that takes an AgentContext, in the place of a model."""
    description: str = ""
    """What the agents that can delegate or hand off to it are told."""
    input: str | None = None
    """A template that replaces the user's message."""
    tools: Annotated[list[Tool], BeforeValidator(listed)] = []
    delegates: Names = []
    """Agents that it may give a task, as tools."""
    handoffs: Names = []
    """Agents that may take over its step."""
    asks: bool = False
    """It may stop to ask the user a question."""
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
    timeout: Seconds = 600
    """For one model call, or for all of `run`."""
    on_error: Literal["stop", "skip"] = "stop"
    visible: bool = True
    """If false, end users see that it works, but not what it writes."""

    @property
    def only_writes(self) -> bool:
        """What its model first writes is its output."""
        return not (
            self.tools or self.finish or self.output or self.run or self.delegates or self.handoffs or self.asks
        )

    @property
    def outputs_kept(self) -> int:
        return KEEP_ALL if self.keep == "all" else self.keep


class Route(Part):
    when: str = ""
    """What the router is told about this route."""
    steps: Annotated[list[FlowStep], BeforeValidator(listed)] = []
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

    @cached_property
    def last_step_for_staff(self) -> int | None:
        """The index of the last of its own steps that is, or holds, an approval `by: owner`."""
        found = [at[0] for at, step in steps_in(self.steps) if isinstance(step, Approval) and step.by == "owner"]
        return int(found[-1]) if found else None


class Router(ModelCaller):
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
    cost_per_turn: Annotated[float, Field(gt=0, allow_inf_nan=False, strict=True)] | None = None
    """US dollars."""
    turn_timeout: Seconds = 1800
    """The clock stops while the turn waits for a person."""
    provider_wait: Seconds = 300
    """How long a turn waits for a provider that is down or over its rate limit."""
    tool_rounds: Positive = 10
    """Rounds of tool calls in one step."""
    tool_timeout: Seconds = 60
    tool_result_chars: Positive = 50_000
    question_timeout: Seconds = DAY
    """For the questions of an agent that `asks`."""
    delegate_depth: Annotated[Positive, Field(le=50)] = 5
    handoffs: Annotated[Positive, Field(le=100)] = 10
    """How often one step may be handed on."""


class Users(Part):
    """What end users with a JWT may set and see. By default, nothing."""

    inputs: Names = []
    """The inputs that they may set."""
    routes: Names = []
    """The routes that they may choose."""
    providers: Names = []
    """The providers that they may choose."""
    system: bool = False
    """They may send system messages through Chat Completions."""
    see: Annotated[list[Sight], BeforeValidator(listed, json_schema_input_type=Sight | list[Sight])] = []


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
    on_busy: OnBusy = "reject"
    """What a message does while a turn is unfinished, unless it says so itself."""
    threads: ThreadPolicy = "none"
    history: History = History()
    limits: Limits = Limits()
    users: Users = Users()
    mcp: dict[Name, Mcp] = {}
    agents: dict[Name, Agent] = {}
    router: Router = Router()
    routes: Annotated[dict[Name, Route], Field(min_length=1)]
    """A file with one route may put its keys at the top; it is then named `main`."""

    @cached_property
    def stored(self) -> str:
        keys = self.model_dump(mode="json", exclude_unset=True)
        return json.dumps({"format": FORMAT, **keys}, ensure_ascii=False, separators=(",", ":"))

    @classmethod
    def from_stored(cls, text: str) -> Self | None:
        """None if it has a format or a key that only a later turnlog knows."""
        keys = json.loads(text)
        if keys.pop("format", 1) > FORMAT:
            return None
        try:
            return cls.model_validate(keys)
        except ValidationError:
            return None

    @cached_property
    def version(self) -> str:
        return hashlib.sha256(self.stored.encode()).hexdigest()[:12]

    @cached_property
    def steps(self) -> list[FlowStep]:
        """Of all routes, nested ones too."""
        return [step for route in self.routes.values() for _, step in steps_in(route.steps)]

    @cached_property
    def named_steps(self) -> list[str]:
        """The outputs that an `as` gives later steps."""
        return [step.output_name for step in self.steps if isinstance(step, StepKind) and step.output_name]

    def _reached_from(self, name: str, links: Callable[[Agent], list[str]]) -> list[str]:
        found = [name] if name in self.agents else []
        for each in found:
            linked = dict.fromkeys(links(self.agents[each]))
            found += [other for other in linked if other in self.agents and other not in found]
        return found

    def may_take_over(self, name: str) -> list[str]:
        """The agent, and those that its hand-offs can lead to."""
        return self._reached_from(name, lambda agent: agent.handoffs)

    def team_of(self, name: str) -> list[str]:
        """The agent, and those that its delegates and hand-offs can lead to. They all run at its place."""
        return self._reached_from(name, lambda agent: [*agent.delegates, *agent.handoffs])

    def result_agent(self, route: Route) -> str | None:
        """The agent whose output is the route's result; None if a template makes it."""
        last_step = route.steps[-1] if route.steps and route.reply is None else None
        result = route.result.strip() if route.result else last_step
        return result if isinstance(result, str) and result in self.agents else None
