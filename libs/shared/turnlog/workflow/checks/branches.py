"""Finds uses of an output that can never be seen there. In a condition, that could silently skip an approval."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from jinja2 import TemplateSyntaxError, nodes

from turnlog.domain.errors import Invalid
from turnlog.workflow.checks.templates import Problem
from turnlog.workflow.definition import Definition, Route
from turnlog.workflow.fields import Location
from turnlog.workflow.steps import FlowStep, StepKind, steps_in
from turnlog.workflow.templates import names_in_condition, parse_template

_Branches = dict[Location, Location]
"""For each step with branches around some step, the branch that holds it."""


def _conditions(definition: Definition, step: FlowStep, here: Location) -> Iterator[tuple[Location, str | None]]:
    if isinstance(step, StepKind):
        written = step.model_dump()
        yield from (((*here, key), written[key]) for key in step.conditions)
    elif agent := definition.agents.get(step):
        for index, tool in enumerate(agent.tools):
            yield ("agents", step, "tools", index, "approval", "if"), tool.approval.if_ if tool.approval else None


def _names_in_conditions(definition: Definition, step: FlowStep, here: Location) -> Iterator[tuple[Location, str]]:
    for written_at, condition in _conditions(definition, step, here):
        with suppress(Invalid, TemplateSyntaxError, RecursionError):  # Another check reports it.
            yield from ((written_at, name) for name in sorted(names_in_condition(condition or "true")))


def _only_called_on(definition: Definition) -> set[str]:
    """A delegate's answer is a tool's result, and that of an agent that takes over stands under another's name."""
    called_on = {name for agent in definition.agents.values() for name in (*agent.delegates, *agent.handoffs)}
    return called_on - {step for step in definition.steps if isinstance(step, str)}


def _always_empty(name: str, remedy: str) -> str:
    return f"{name} is in no route's `steps`, so it is always empty here. {remedy}"


def _where_the_answer_is(definition: Definition, name: str, field: str) -> str:
    for step in definition.steps:
        if isinstance(step, str) and name in definition.may_take_over(step):
            return f"{name} runs only by hand-off, so its answer is in `{step}`. Write {step}{field}."
    return _always_empty(name, "Use the agent that gives it work.")


def unseen_in_template(definition: Definition, source: str) -> Iterator[Problem]:
    """Of a template that has no other mistake."""
    if not (only_called_on := _only_called_on(definition)):
        return
    tree = parse_template(source)
    uses = list(tree.find_all(nodes.Name))
    unseen = only_called_on - {use.name for use in uses if use.ctx != "load"}
    fields = {id(access.node): f".{access.attr}" for access in tree.find_all(nodes.Getattr)}
    for use in uses:
        if use.name in unseen:
            yield use.lineno, _where_the_answer_is(definition, use.name, fields.get(id(use), ""))


def _are_siblings(one: _Branches, other: _Branches) -> bool:
    return any(other.get(fork, branch) != branch for fork, branch in one.items())


def unseen_outputs(definition: Definition, route: Route, location: Location) -> Iterator[tuple[Location, str]]:
    steps = dict(steps_in(route.steps, location))
    branches: defaultdict[Location, _Branches] = defaultdict(dict)
    runs_at: defaultdict[str, list[Location]] = defaultdict(list)
    repeated: list[Location] = []
    for here, step in steps.items():
        if isinstance(step, str):
            runs_at[step].append(here)
        elif step.output_name:
            runs_at[step.output_name].append(here)
        elif step.repeats:
            repeated.append(here)
        elif step.has_branches and not any(here[: len(loop)] == loop for loop in repeated):
            for branch, nested in step.nested().items():
                for inside, _ in steps_in(nested, (*here, *branch)):
                    branches[inside][here] = branch
    only_called_on = _only_called_on(definition)
    for here, step in steps.items():
        for written_at, name in _names_in_conditions(definition, step, here):
            if name in only_called_on:
                remedy = "Test the agent that delegates or hands off to it, or add it to `steps`."
                yield written_at, _always_empty(repr(name), remedy)
            elif name in runs_at and all(_are_siblings(branches[here], branches[there]) for there in runs_at[name]):
                remedy = "Run it before the branches, or move this step after them."
                yield written_at, f"{name!r} runs in another branch, so it is always empty here. {remedy}"
