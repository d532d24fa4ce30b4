"""Checks that the parts of a well-shaped definition fit together."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from turnlog.domain.codec import Json
from turnlog.workflow.checks.background import background_problems
from turnlog.workflow.checks.branches import unseen_in_template, unseen_outputs
from turnlog.workflow.checks.fan_outs import fan_out_problems
from turnlog.workflow.checks.output_schema import schema_problems
from turnlog.workflow.checks.swallowed_tools import swallowed_tools
from turnlog.workflow.checks.teams import kind_problems, team_problems
from turnlog.workflow.checks.templates import (
    Problem,
    condition_problems,
    list_problems,
    template_problems,
    visible_names,
)
from turnlog.workflow.checks.tool_source import installed_file, module_file, read_source
from turnlog.workflow.definition import Agent, Definition, Mcp, Route
from turnlog.workflow.fields import Location
from turnlog.workflow.loading.document import Document
from turnlog.workflow.mistakes import Mistake, suggest
from turnlog.workflow.steps import Ask, Each, FlowStep, agents_in, steps_in
from turnlog.workflow.templates import NAMES
from turnlog.workflow.tool_names import mcp_server

_RESERVED = NAMES | {"arguments", "self", "not", "true", "false", "none", "True", "False", "None"}


def _misspelt_function(use: str, is_tool: bool) -> str:
    kind, forms = ("tool", '"module:function" or "mcp:server"') if is_tool else ("function", '"module:function"')
    module, _, name = use.rpartition(".")
    if module and all(word.isidentifier() for word in use.split(".")):
        forms = f'"{module}:{name}"'
    return f"{use!r} names no {kind}. Write {forms}, with no space."


class DefinitionChecks:
    def __init__(self, document: Document, definition: Definition) -> None:
        self._document, self._definition, self._report = document, definition, document.report
        self._names = visible_names(definition)
        self._read_source = cache(read_source)
        # With those that were dropped for a bad name, so that their uses are not reported too.
        self._known = {section: document.keys((section,)) for section in ("agents", "mcp")}
        self._known["routes"] = document.keys(("routes",)) or list(definition.routes)

    def check(self) -> None:
        definition = self._definition
        for name, server in definition.mcp.items():
            self._server(("mcp", name), server)
        for name, agent in definition.agents.items():
            self._agent(("agents", name), agent)
            self._team(("agents", name), name, agent)
        spellings: dict[str, str] = {}
        for name, route in definition.routes.items():
            self._route(("routes", name), route)
            if (twin := spellings.setdefault(re.sub("[-_]", "", name.lower()), name)) != name:
                self._report(("routes", name), f"The router cannot tell {name!r} from {twin!r}. Rename one.")
        for key in ("first", "one_shot"):
            for index, name in enumerate(getattr(definition.router, key)):
                self._exists(("router", key, index), name, "routes", "route")
        for index, name in enumerate(definition.users.routes):
            self._exists(("users", "routes", index), name, "routes", "route")
        if definition.router.fallback is not None:
            self._exists(("router", "fallback"), definition.router.fallback, "routes", "route")

    def _exists(self, location: Location, name: str, section: str = "agents", kind: str = "agent") -> bool:
        known = self._known[section]
        if name not in known:
            self._report(location, f"There is no {kind} {name!r}. {suggest(name, known, f'Add it under `{section}`.')}")
        return name in known

    def _within(self, location: Location, problems: Iterable[Problem]) -> None:
        for line, text in problems:
            self._report(location, text, self._document.line_in_text(location, line))

    def _template(self, location: Location, source: str | None) -> None:
        if source:
            problems = list(template_problems(source, self._names))
            self._within(location, problems or unseen_in_template(self._definition, source))

    def _condition(self, location: Location, source: str | None, extra: Mapping[str, Json] = {}) -> None:
        if source is not None:
            self._within(location, condition_problems(source, {**self._names, **extra}))

    def _server(self, location: Location, server: Mcp) -> None:
        if bool(server.url) == bool(server.command):
            self._report(location, "An MCP server has either `url` or `command`. Give it exactly one.")
        elif server.url and not server.url.startswith(("http://", "https://", "${")):
            self._report((*location, "url"), "This is not an HTTP address. Start it with http:// or https://.")
        elif server.url and server.env:
            self._report((*location, "env"), "`env` is for a `command`. Use `headers` with a `url`.")
        elif server.command and server.headers:
            self._report((*location, "headers"), "`headers` is for a `url`. Use `env` with a `command`.")

    def _agent(self, location: Location, agent: Agent) -> None:
        if location[-1] in _RESERVED:
            self._report(location, f"{location[-1]!r} already means something in templates. Rename the agent.")
        self._template((*location, "instructions"), agent.instructions)
        swallowed = swallowed_tools(str(location[-1]), agent, self._document.file.parent, self._known["mcp"])
        self._within((*location, "instructions"), swallowed)
        self._template((*location, "input"), agent.input)
        for index, name in enumerate(agent.reads or ()):
            if name not in self._definition.named_steps:
                self._exists((*location, "reads", index), name)
        if self._document.is_blank((*location, "visible")):
            self._report((*location, "visible"), "`visible` is empty. Write true or false.")
        if agent.remember and self._definition.threads == "none":
            self._report(
                (*location, "remember"), "`remember` needs a thread policy. Add `threads: per_agent` at the top."
            )
        if agent.output is not None and agent.finish:
            self._report((*location, "output"), "`output` and `finish` both define the answer. Keep one.")
        for inner, text in schema_problems(agent.output) if agent.output else ():
            self._report((*location, "output", *inner), text)
        if agent.finish is not None:
            if mcp_server(agent.finish) is None:
                self._function((*location, "finish"), agent.finish)
            else:
                self._report((*location, "finish"), '`finish` cannot be an MCP server. Write "module:function".')
        for index, tool in enumerate(agent.tools):
            here, arguments = (*location, "tools", index), {}
            if tool.use in [earlier.use for earlier in agent.tools[:index]]:
                self._report(here, f"{tool.use!r} is listed twice. Keep one.")
            if (server := mcp_server(tool.use)) is None:
                arguments = self._function((*here, "use"), tool.use)
            else:
                self._exists((*here, "use"), server, "mcp", "MCP server")
            if tool.approval:
                self._condition((*here, "approval", "if"), tool.approval.if_, {"arguments": arguments})
            elif self._document.is_blank((*here, "approval")):
                self._report((*here, "approval"), "`approval` is empty. Write true, false, or a mapping with `if`.")

    def _team(self, location: Location, name: str, agent: Agent) -> None:
        definition = self._definition
        for inner, text in (
            *kind_problems(agent),
            *team_problems(definition, name),
            *background_problems(definition, name),
        ):
            self._report((*location, *inner), text)
        for key in ("delegates", "handoffs"):
            for index, other in enumerate(getattr(agent, key)):
                self._exists((*location, key, index), other)
        if agent.run is not None:
            parameters = self._function((*location, "run"), agent.run).get("properties", ())
            if len(parameters) > 1 or mcp_server(agent.run) is not None:
                remedy = "Name a function like `def name(context: AgentContext)`."
                self._report((*location, "run"), f"`run` is given nothing but a context. {remedy}")

    def _function(self, location: Location, use: str) -> Json:
        """Returns what is known of the function's arguments, as a schema."""
        module, _, name = use.partition(":")
        folder = self._document.file.parent
        if not all(word.isidentifier() for word in [*module.split("."), name]):
            self._report(location, _misspelt_function(use, is_tool=location[-1] == "use"))
        elif (file := module_file(folder, module) or installed_file(folder, module)) is None:
            remedy = suggest(module, sorted(file.stem for file in folder.glob("*.py")), "Create it, or install it.")
            self._report(location, f"There is no {module.replace('.', '/')}.py beside this file. {remedy}")
        else:
            try:
                source = self._read_source(file)
            except (OSError, SyntaxError, ValueError) as error:
                text = f"This cannot be read as Python ({getattr(error, 'msg', error)}). Correct it."
                self._document.mistakes.append(Mistake(file, getattr(error, "lineno", None) or 1, text))
                return {}
            if source.names is not None and name not in source.names:
                remedy = suggest(name, source.functions, "Define it there.")
                self._report(location, f"{file.name} has no function {name!r}. {remedy}")
            elif (parameters := source.functions.get(name)) is not None:
                return {"properties": {parameter: {} for parameter in parameters}}
        return {}

    def _route(self, location: Location, route: Route) -> None:
        if len(self._definition.routes) > 1 and not route.when.strip():
            self._report(
                location, f"The route {location[-1]!r} has no `when`. Say there when the router should choose it."
            )
        for key in ("reply", "result", "notice"):
            self._template((*location, key), getattr(route, key))
        for here, step in steps_in(route.steps, (*location, "steps")):
            self._step(here, step)
        for here, text in unseen_outputs(self._definition, route, (*location, "steps")):
            self._report(here, text)
        for here, text in fan_out_problems(self._definition, route, location):
            self._report(here, text)
        for inner, text in self._result_problems(location, route):
            self._report((*location, *inner), text)

    def _result_problems(self, location: Location, route: Route) -> Iterator[tuple[Location, str]]:
        if route.reply is not None:
            if route.steps or route.result is not None:
                yield ("reply",), "`reply` answers without `steps` or `result`. Remove them, or use `result` instead."
            if route.produces == "plan":
                yield ("produces",), "A `reply` never changes the plan. Remove `produces`."
            if not route.reply.strip():
                yield ("reply",), "The reply is blank. Write the answer."
        elif not route.steps:
            yield (), "There is nothing to run. Add `steps`, such as [helper], or a fixed `reply`."
        elif not (route.result or "").strip():
            if route.result is not None or not isinstance(route.steps[-1], str):
                yield ("result",), "No agent's output is the result. Add `result`, with an agent's name or a template."
        elif re.fullmatch(r"[A-Za-z][\w-]*", result := (route.result or "").strip(), re.ASCII):
            if self._exists((*location, "result"), result) and result not in agents_in(route.steps):
                yield ("result",), f"{result!r} does not run in this route. Add it to `steps`, or name one that does."
        elif (name := result.rstrip(".,;")) in self._definition.agents:
            yield ("result",), f"{result!r} would be the answer word for word. Write {name!r}."
        elif re.fullmatch(r"\w+(\.\w+)+", result) and result.partition(".")[0] in self._names:
            yield ("result",), f'{result!r} would be the answer word for word. Write "{{{{ {result} }}}}".'

    def _step(self, location: Location, step: FlowStep) -> None:
        if isinstance(step, str):
            self._exists(location, step)
            return
        name = step.as_ if isinstance(step, Each) else step.output_name
        if name in (*_RESERVED, *self._known["agents"]):
            self._report((*location, "as"), f"{name!r} already means something in templates. Give `as` another name.")
        if isinstance(step, Each):
            self._within((*location, "each"), list_problems(step.each, self._names))
            return
        if isinstance(step, Ask) and not step.ask.strip():
            self._report((*location, "ask"), "The question is blank. Write what the user is asked.")
        written = step.model_dump()
        for key in step.conditions:
            self._condition((*location, key), written[key])
        for key in step.templates:
            self._template((*location, key), written[key])
