"""Finds templates on the wrong side of an `each`: outside, there is no item, and each output is a list."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from jinja2 import TemplateSyntaxError, nodes

from turnlog.workflow.checks.template_nesting import check_brackets, check_levels
from turnlog.workflow.definition import Definition, Route
from turnlog.workflow.fields import Location
from turnlog.workflow.steps import Each, steps_in
from turnlog.workflow.templates import YIELDING_NAMES, parse_condition, parse_template


class _Use(NamedTuple):
    """A template or a condition, at the place in the route that works it out."""

    location: Location
    user: str
    """What a message calls it."""
    source: str | None
    parse: Callable[[str], nodes.Template] = parse_template


def _uses(definition: Definition, route: Route, location: Location) -> Iterator[_Use]:
    for here, step in steps_in(route.steps, (*location, "steps")):
        if isinstance(step, str):
            for name in definition.team_of(step):
                agent, user = definition.agents[name], f"The agent {name!r}"
                yield from (_Use(here, user, template) for template in (agent.instructions, agent.input))
                yield from (_Use(here, user, t.approval.if_, parse_condition) for t in agent.tools if t.approval)
        else:
            written = step.model_dump()
            yield from (_Use((*here, key), f"`{key}`", written[key]) for key in step.templates)
            yield from (_Use((*here, key), f"`{key}`", written[key], parse_condition) for key in step.conditions)
    yield from (_Use((*location, key), f"`{key}`", getattr(route, key)) for key in ("reply", "result", "notice"))


def _names_and_fields(use: _Use) -> tuple[set[str], dict[str, str]]:
    """The names that it does not set itself, as in a `for`; and a field that it reads of each that it reads any of."""
    with suppress(TemplateSyntaxError):  # Another check reports it.
        check_brackets(use.source or "", is_condition=use.parse is parse_condition)
        check_levels(tree := use.parse(use.source or ""))
        found = list(tree.find_all(nodes.Name))
        names = {each.name for each in found} - {each.name for each in found if each.ctx != "load"}
        fields = {
            access.node.name: access.attr
            for access in tree.find_all(nodes.Getattr)
            if isinstance(access.node, nodes.Name) and access.node.name in names and not hasattr(list, access.attr)
        }
        return names, fields
    return set(), {}


def fan_out_problems(definition: Definition, route: Route, location: Location) -> Iterator[tuple[Location, str]]:
    items = {step.as_ for step in definition.steps if isinstance(step, Each)}
    if not items:
        return
    only_items = items - {*definition.agents, *definition.named_steps, *YIELDING_NAMES}
    steps = dict(steps_in(route.steps, (*location, "steps")))
    bodies = {(*here, "do"): step.as_ for here, step in steps.items() if isinstance(step, Each)}

    def bodies_around(here: Location) -> set[Location]:
        return {here[:length] for length in range(len(here))} & bodies.keys()

    runs_inside: defaultdict[str | None, list[set[Location]]] = defaultdict(list)
    for here, step in steps.items():
        runs_inside[step if isinstance(step, str) else step.output_name].append(bodies_around(here))
    for use in _uses(definition, route, location):
        (names, fields), around = _names_and_fields(use), bodies_around(use.location)
        for name in sorted((names & only_items) - {bodies[body] for body in around}):
            yield (
                use.location,
                f"{use.user} uses the item {name!r} outside its `each`. Move it inside, or use another name.",
            )
        for name, field in fields.items():
            if name in runs_inside and all(others - around for others in runs_inside[name]):
                remedy = f"Write `{name}[0].{field}`, or `{name} | map(attribute='{field}') | list`."
                yield (
                    use.location,
                    f"{use.user} reads `{name}.{field}`, but outside its `each` that is a list. {remedy}",
                )
