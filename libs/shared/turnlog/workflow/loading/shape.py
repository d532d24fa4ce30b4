"""Turns a document into a `Definition`. A wrong value is reported and patched, so that later checks still run."""

from typing import Any, get_origin

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from turnlog.workflow import definition as parts
from turnlog.workflow.definition import ONLY_ROUTE, Definition, Route
from turnlog.workflow.fields import NAME_RULE, Location, Part
from turnlog.workflow.loading.document import Document
from turnlog.workflow.mistakes import belongs_to_an_agent, closest, suggest
from turnlog.workflow.steps import CONDITION_KEYS, KINDS, tag_of

_PATCH = "?"
_KIND_BY_TAG = {tag_of(key): kind for key, kind in KINDS.items()}
_MISSING: dict[str | int, tuple[Any, str]] = {
    **{key: remedy for kind in KINDS.values() for key, remedy in kind.required.items()},
    "use": (_PATCH, 'The tool has no `use`. Write "module:function" or "mcp:server", with no space.'),
}
_EXPECTED = {
    "string_type": "Write text, in quotes if it holds ': ' or starts with a bracket.",
    "list_type": "Write a list, such as [a, b].",
    "dict_type": "Write `key: value` pairs, indented under it.",
    "model_type": "Write `key: value` pairs, indented under it.",
    "too_short": "Give it at least one entry.",
}
_SECTIONS: dict[str | int, type[Part]] = {
    "agents": parts.Agent,
    "routes": Route,
    "mcp": parts.Mcp,
    "router": parts.Router,
    "history": parts.History,
    "limits": parts.Limits,
    "users": parts.Users,
}


def shaped(document: Document, name: str) -> Definition | None:
    data = document.data
    if data is None:
        return None
    if data.pop("name", name) != name:
        document.report(("name",), "A workflow is named by its file or folder. Remove `name`.")
    data["name"] = name
    for key in [key for key in data if key not in _keys(())]:
        _unknown_key(document, (key,))
    _drop_keys_among_agents(document, data.get("agents"))
    _gather_only_route(document, data)
    for _ in range(100):
        try:
            return Definition.model_validate(data)
        except ValidationError as error:
            problems = error.errors()
        # A mistyped key comes first: it is often why another is missing.
        unknown = [problem["loc"] for problem in problems if problem["type"] == "extra_forbidden"]
        for location in unknown:
            _unknown_key(document, location)
        if not unknown:
            for problem in {_find(data, problem["loc"])[0]: problem for problem in reversed(problems)}.values():
                _mend(document, problem)
    document.spoil(problems[0]["loc"], f"This cannot be read. {problems[0]['msg']}.")
    return None


def _drop_keys_among_agents(document: Document, agents: object) -> None:
    """An agent may have the name of a key, so only a value that cannot be an agent shows the slip."""
    if not isinstance(agents, dict):
        return
    for key, value in list(agents.items()):
        is_schema = key == "output" and isinstance(value, dict) and "type" in value
        if key in parts.Agent.model_fields and (is_schema or not isinstance(value, dict | None)):
            document.spoil(("agents", key), belongs_to_an_agent(key))
            del agents[key]


def _gather_only_route(document: Document, data: dict[str, Any]) -> None:
    at_top = {key: data.pop(key) for key in list(data) if key in Route.model_fields}
    if data.get("routes"):
        for key in at_top:
            document.report((key,), f"`{key}` stands beside `routes`. Move it into a route.")
        return
    data["routes"] = {ONLY_ROUTE: at_top}
    for key in at_top:
        document.moved((key,), ("routes", ONLY_ROUTE, key))


def _keys(location: Location) -> list[str]:
    """The keys that the mapping at `location` may have."""
    models: list[type[Part]]
    match location:
        case ():
            models = [Definition, Route]
        case ("agents", _, "tools", _):
            models = [parts.Tool]
        case ("agents", _, "tools", _, "approval"):
            models = [parts.ToolApproval]
        case ("routes", _, "steps", *_, tag):
            models = [_KIND_BY_TAG[str(tag)]]
        case _:
            models = [_SECTIONS[location[0]]]
    return [field.alias or name for model in models for name, field in model.model_fields.items()]


def _find(data: Any, location: Location) -> tuple[Location, Any]:
    """Follow pydantic's location, which also holds union tags and the indexes of lists written as one item."""
    found: Location = ()
    for part in location:
        if part in _KIND_BY_TAG and location[2:3] == ("steps",) and len(found) > 2:
            continue
        if part in data if isinstance(data, dict) else isinstance(data, list) and part in range(len(data)):
            found, data = (*found, part), data[part]
    return found, data


def _unknown_key(document: Document, location: Location) -> None:
    within, holder = _find(document.data, location[:-1])
    key, known = str(location[-1]), [key for key in _keys(location[:-1]) if key != "name"]
    value, meant = holder.pop(key), closest(key, known)
    is_inputs = meant == "inputs" and isinstance(value, dict)
    if not within and key in parts.Agent.model_fields and not is_inputs:
        document.spoil((key,), belongs_to_an_agent(key))
        return
    remedy = suggest(key, known)
    if value is None and not meant:
        remedy = "If it is part of a text with a comma, put that text in quotes; otherwise remove it."
    if meant and meant not in holder:
        document.report((*within, key), f"There is no key {key!r} here. {remedy}")
        holder[meant] = value
        document.moved((*within, key), (*within, meant))
    else:
        document.spoil((*within, key), f"There is no key {key!r} here. {remedy}")


def _mend(document: Document, problem: ErrorDetails) -> None:
    location, value = _find(document.data, problem["loc"])
    kind, key = problem["type"], problem["loc"][-1]
    if kind == "missing":
        value[key], text = _MISSING.get(key, (_patch_for(key), ""))
        if value[key] in (_PATCH, [_PATCH]):
            document.spoil(location, text or f"`{key}` is empty. Fill it in.")
        else:
            document.report(location, text)
        return
    holder, key = _find(document.data, location[:-1])[1], location[-1]
    if problem["loc"][-1] == "[key]":
        document.spoil(location, f"{key!r} cannot be a name. {NAME_RULE}")
        del holder[key]
    elif kind == "string_type" and isinstance(value, bool | int | float):
        holder[key] = document.text(location).lower() if key in CONDITION_KEYS else document.text(location)
    elif value is None and isinstance(holder, dict) and kind in ("model_type", "dict_type"):
        holder[key] = {}
    elif value is None and isinstance(holder, dict) and key not in KINDS:
        del holder[key]
    elif kind == "step" and (typo := _mistyped_step(value)):
        document.report((*location, typo[0]), f"There is no key {typo[0]!r} here. Did you mean {typo[1]!r}?")
        value[typo[1]] = value.pop(typo[0])
        document.moved((*location, typo[0]), (*location, typo[1]))
    else:
        label = f"`{key}`" if isinstance(key, str) else "This entry"
        shown = {dict: "a mapping", list: "this list", type(None): "empty"}.get(type(value)) or repr(value)[:60]
        document.spoil(location, f"{label} cannot be {shown}. {_remedy(problem, key)}")
        _replace_wrong_value(holder, key, needs_mapping=kind in ("model_type", "dict_type"))


def _replace_wrong_value(holder: Any, key: str | int, needs_mapping: bool) -> None:
    if isinstance(holder, list):
        holder[int(key)] = _PATCH
    elif key == "routes":
        holder[key] = {ONLY_ROUTE: {}}
    elif needs_mapping:
        holder[key] = {}
    elif key in KINDS:
        holder[key] = _patch_for(key)
    else:
        del holder[key]


def _patch_for(key: str | int) -> str | list[str]:
    field = KINDS[str(key)].model_fields.get(str(key)) if key in KINDS else None
    return [_PATCH] if field and get_origin(field.annotation) is list else _PATCH


def _mistyped_step(value: object) -> tuple[str, str] | None:
    keys = value if isinstance(value, dict) else ()
    return next(((key, kind) for key in keys if (kind := closest(key, KINDS))), None)


def _remedy(problem: ErrorDetails, key: str | int) -> str:
    if key in ("keep", "plans"):
        return "Write a whole number, or `all`."
    if key == "approval" and problem["type"] == "model_type":
        return "Write true, false, or a mapping with `if`, `by` or `timeout`."
    text = problem["msg"].removeprefix("Value error, ").replace("Input should", "It should")
    return _EXPECTED.get(problem["type"]) or f"{text[0].upper()}{text[1:]}."
