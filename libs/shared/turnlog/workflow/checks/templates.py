"""Finds, without rendering, what would make a template or a condition fail."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from jinja2 import TemplateSyntaxError, meta, nodes

from turnlog.domain.codec import Json
from turnlog.workflow.checks.template_nesting import TooDeep, check_brackets, check_levels
from turnlog.workflow.definition import Agent, Definition
from turnlog.workflow.mistakes import closest, suggest
from turnlog.workflow.steps import Each
from turnlog.workflow.templates import NAMES, YIELDING_NAMES, environment, parse_condition, parse_template

Problem = tuple[int, str]
"""A line of the template, and what is wrong there."""
_TEXT = {"type": "string"}
_NOW: Json = {"properties": {name: {} for name in ("year", "month", "day", "hour", "minute", "second")}}
_NO_LISTS = {"string": "text", "number": "a number", "integer": "a number", "boolean": "true or false"}
_OPEN = ("additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "then", "else", "$ref")


def output_shape(agent: Agent) -> Json:
    if agent.output is not None:
        return agent.output
    return {} if agent.finish or agent.run or agent.handoffs else _TEXT


def visible_names(definition: Definition) -> dict[str, Json]:
    """What templates see, each with a JSON Schema of what is known about it."""
    outputs = {name: output_shape(agent) for name, agent in definition.agents.items()}
    kept = {name: {"type": "array", "items": outputs[name]} for name, agent in definition.agents.items() if agent.keep}
    known: dict[str, Json] = {"message": _TEXT, "task": _TEXT, "route": _TEXT, "kept": {"properties": kept}}
    outputs = dict.fromkeys(definition.named_steps, _TEXT) | outputs
    names = {name: _NOW if name == "now" else {} for name in sorted(YIELDING_NAMES)}
    names |= outputs | {name: known.get(name, {}) for name in sorted(NAMES)}
    fan_outs = [step for step in definition.steps if isinstance(step, Each)]
    for step in fan_outs:
        names |= {name: _one_or_listed(names[name]) for name in step.outputs_inside() if name in outputs}
    for step in fan_outs:
        # A name with several meanings may have any shape.
        names[step.as_] = {} if step.as_ in names else _item_shape(step.each, names)
    return names


def _one_or_listed(shape: Json) -> Json:
    """Inside an `each` an agent is one output, and after it a list of them."""
    return shape | {"items": {} if shape.get("type") == "array" else shape}


def _expression_in(source: str) -> nodes.Node:
    check_brackets(source, is_condition=True)
    tree = parse_condition(source)
    check_levels(tree)
    return next(tree.body[0].iter_child_nodes())


def _item_shape(source: str, names: Mapping[str, Json]) -> Json:
    try:
        _, shape = _shape(_expression_in(source), names)
    except TemplateSyntaxError:  # Another check reports it.
        return {}
    return items if shape and isinstance(items := shape.get("items"), dict) else {}


def list_problems(source: str, names: Mapping[str, Json]) -> Iterator[Problem]:
    """Of the value of an `each`."""
    if "{{" in source and "}}" in source:
        yield 1, "`each` is a list or an expression, not a template. Remove the {{ }}, as in `planner.questions`."
    elif problems := list(condition_problems(source, names)):
        yield from problems
    elif isinstance(expression := _expression_in(source), nodes.Const):
        yield 1, f"`each` needs a list. Write one, such as [a, b] or range(3), in the place of {source}."
    elif (shape := _shape(expression, names)[1]) and "items" not in shape:
        if shape.get("type") == "object" or "properties" in shape:
            yield 1, f"`each` needs a list, and `{source}` is an object. Name its field that holds the list."
        elif kind := _NO_LISTS.get(str(shape.get("type"))):
            yield 1, f"`each` needs a list, and `{source}` is {kind}. Take the list from an agent's `output`."


def template_problems(source: str, names: Mapping[str, Json]) -> Iterator[Problem]:
    try:
        check_brackets(source, is_condition=False)
        yield from _problems(parse_template(source), source, names)
    except TooDeep as error:
        yield error.lineno, f"The template nests too deeply ({error.message}). Name its parts with {{% set %}}."
    except TemplateSyntaxError as error:
        yield error.lineno, f"The template is broken ({error.message}). Correct it, or wrap text in {{% raw %}}."


def condition_problems(source: str, names: Mapping[str, Json]) -> Iterator[Problem]:
    if source.lstrip().startswith(("{{", "{%")) or ("{{" in source and "}}" in source):
        yield 1, "A condition is an expression, not a template. Remove the {{ }}, as in `critic.approved`."
        return
    try:
        check_brackets(source, is_condition=True)
        yield from _problems(parse_condition(source), source, names)
    except TooDeep as error:
        yield error.lineno, f"The condition nests too deeply ({error.message}). Simplify it."
    except TemplateSyntaxError as error:
        yield error.lineno, f"The condition is broken ({error.message}). Write it with ==, <, >, and, or, not."


def _problems(tree: Any, source: str, names: Mapping[str, Json]) -> Iterator[Problem]:
    check_levels(tree)
    for node in tree.find_all((nodes.Extends, nodes.Include, nodes.Import, nodes.FromImport)):
        yield node.lineno, "A template cannot load another file. Write the text here."
    for kind, known, stand_in in (nodes.Filter, environment.filters, "e"), (nodes.Test, environment.tests, "none"):
        for node in tree.find_all(kind):
            if node.name not in known:
                remedy = f"Did you mean {meant!r}?" if (meant := closest(node.name, known)) else "Use one of Jinja's."
                yield node.lineno, f"There is no {kind.__name__.lower()} {node.name!r}. {remedy}"
                node.name = stand_in
    uses = list(tree.find_all(nodes.Name))
    local = {node.name for node in uses if node.ctx != "load"}
    outer = {name: shape for name, shape in names.items() if name not in local}
    yield from _field_problems(tree, outer)
    assigned = {node.name for assign in tree.find_all((nodes.Assign, nodes.AssignBlock)) for node in _targets(assign)}
    hyphenated = {part: name for name in names if "-" in name and name in source for part in name.split("-")}
    unknown = meta.find_undeclared_variables(tree) - assigned - set(names)
    for node in uses:
        if node.name in unknown and (agent := hyphenated.get(node.name)):
            yield node.lineno, f"A template reads {agent!r} as a subtraction. Name it {agent.replace('-', '_')!r}."
        elif node.name in unknown:
            yield node.lineno, f"There is no name {node.name!r} for templates. {suggest(node.name, names)}"
    _compile(tree)


def _compile(tree: nodes.Template) -> None:
    """Python refuses some of what Jinja parses, such as an argument that is given twice. This changes the tree."""
    try:
        environment.from_string(tree)
    except SyntaxError as error:
        raise TemplateSyntaxError(error.msg, 1) from None
    except (RecursionError, MemoryError):
        # The second is how Python's parser says that its own stack is full.
        raise TooDeep("more than Python can compile", 1) from None


def _targets(assign: Any) -> list[nodes.Name]:
    return [assign.target] if isinstance(assign.target, nodes.Name) else list(assign.target.find_all(nodes.Name))


def _field_of(access: nodes.Getattr | nodes.Getitem) -> object:
    return access.attr if isinstance(access, nodes.Getattr) else getattr(access.arg, "value", None)


def _shape(node: nodes.Node, names: Mapping[str, Json]) -> tuple[str, Json | None]:
    """How a message names the value, and its schema if that is known."""
    if isinstance(node, nodes.Name):
        return node.name, names.get(node.name)
    if not isinstance(node, nodes.Getattr | nodes.Getitem) or isinstance(getattr(node, "arg", None), nodes.Slice):
        return "", None
    owner, schema = _shape(node.node, names)
    if schema is None:
        return "", None
    if isinstance(field := _field_of(node), str):
        name, inner = f"{owner}.{field}", _properties(schema).get(field)
    else:
        name, inner = f"{owner}[]", schema.get("items")
    return name, inner if isinstance(inner, dict) else None


def _field_problems(tree: nodes.Template, names: Mapping[str, Json]) -> Iterator[Problem]:
    calls = list(tree.find_all(nodes.Call))
    called = {id(call.node) for call in calls}
    for call in calls:
        if _shape(call.node, names)[1] is _NOW:
            yield call.lineno, "`now` is a time, not a function. Remove the brackets, as in `now.date()`."
    for access in tree.find_all((nodes.Getattr, nodes.Getitem)):
        assert isinstance(access, nodes.Getattr | nodes.Getitem)
        (owner, schema), field = _shape(access.node, names), _field_of(access)
        if schema is None or not isinstance(field, str) or id(access) in called:
            continue
        if text := _absent(owner, schema, field, names):
            yield access.lineno, text


def _properties(schema: Json) -> Json:
    return properties if isinstance(properties := schema.get("properties"), dict) else {}


def _absent(owner: str, schema: Json, field: str, names: Mapping[str, Json]) -> str | None:
    fields = _properties(schema)
    if field in fields or any(schema.get(keyword, False) is not False for keyword in _OPEN):
        return None
    if schema is _NOW and hasattr(datetime, field):
        return f"`now.{field}` is a method. Write now.{field}()." if callable(getattr(datetime, field)) else None
    if owner == "kept" and field in names and field not in NAMES:
        return f"Nothing of {field!r} is kept. Give that agent `keep`, such as `keep: 3`."
    if owner == "kept":
        return f"There is no agent {field!r} with `keep`. {suggest(field, fields, 'Give an agent `keep`.')}"
    if schema is _TEXT and owner not in NAMES:
        return f"`{owner}` is text, with no field {field!r}. Give the agent an `output` schema that has it."
    if "properties" in schema or schema.get("type") in ("string", "number", "integer", "boolean", "array"):
        return f"`{owner}` has no field {field!r}. {suggest(field, fields)}"
    return None
