"""Which inputs a workflow has. Its tools may read others, which cannot be known."""

from collections.abc import Iterator
from functools import lru_cache

from jinja2 import nodes

from turnlog.workflow.definition import Definition
from turnlog.workflow.steps import StepKind
from turnlog.workflow.templates import is_plain, parse_condition, parse_template

_Source = tuple[str | None, bool]
"""A text of the workflow, and whether it is a condition rather than a template."""


def _sources(definition: Definition) -> Iterator[_Source]:
    for agent in definition.agents.values():
        yield from ((template, False) for template in (agent.instructions, agent.input))
        yield from ((tool.approval.if_, True) for tool in agent.tools if tool.approval)
    for route in definition.routes.values():
        yield from ((template, False) for template in (route.reply, route.result, route.notice))
    for step in definition.steps:
        if isinstance(step, StepKind):
            fields = {field.alias or name: getattr(step, name) for name, field in type(step).model_fields.items()}
            yield from ((fields[key], key in step.conditions) for key in (*step.templates, *step.conditions))


def _is_inputs(node: nodes.Node) -> bool:
    return isinstance(node, nodes.Name) and node.name == "inputs"


def _keys_taken(tree: nodes.Template) -> Iterator[nodes.Node]:
    """The `x` of `inputs[x]`, `inputs.get(x)` and `inputs.x`."""
    calls = list(tree.find_all(nodes.Call))
    for access in tree.find_all((nodes.Getattr, nodes.Getitem)):
        if isinstance(access, nodes.Getitem) and _is_inputs(access.node):
            yield access.arg
        elif isinstance(access, nodes.Getattr) and _is_inputs(access.node):
            call = next((call for call in calls if call.node is access), None)
            if call is None:
                yield nodes.Const(access.attr)
            elif access.attr == "get":
                yield from call.args[:1]


@lru_cache(maxsize=1024)
def _read_by(source: str, is_condition: bool) -> tuple[str, ...]:
    if not is_condition and is_plain(source):
        return ()
    keys = _keys_taken(parse_condition(source) if is_condition else parse_template(source))
    return tuple(key.value for key in keys if isinstance(key, nodes.Const) and isinstance(key.value, str))


def input_names(definition: Definition) -> list[str]:
    """Those with a default, those that end users may set, and those that its templates and conditions read."""
    read = [name for source, is_condition in _sources(definition) if source for name in _read_by(source, is_condition)]
    return list(dict.fromkeys([*definition.inputs, *definition.users.inputs, *read]))
