"""Turns a document into a `Definition`. A wrong value is reported and patched, so that later checks still run."""

from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from turnlog.workflow import definition as parts
from turnlog.workflow.definition import ONLY_ROUTE, Definition, Part, Route
from turnlog.workflow.loading.document import Document
from turnlog.workflow.mistakes import Place, closest, suggest

_PATCH = "?"
_TAGS = [f"<{key}>" for key in parts.STEP_KEYS]
_MISSING: dict[str | int, tuple[Any, str]] = {
    "instructions": ("", "The agent has no `instructions`. Say there what it should do."),
    "max": (1, "The loop has no `max`. Add the most rounds that it may run, such as `max: 3`."),
    "then": ([], "The `if` has no `then`. Add the steps to run when it holds."),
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
    _gather_only_route(document, data)
    for _ in range(100):
        try:
            return Definition.model_validate(data)
        except ValidationError as error:
            problems = error.errors()
        # A mistyped key comes first: it is often why another is missing.
        unknown = [problem["loc"] for problem in problems if problem["type"] == "extra_forbidden"]
        for place in unknown:
            _unknown_key(document, place)
        if not unknown:
            for problem in {_find(data, problem["loc"])[0]: problem for problem in reversed(problems)}.values():
                _mend(document, problem)
    document.spoil(problems[0]["loc"], f"This cannot be read. {problems[0]['msg']}.")
    return None


def _gather_only_route(document: Document, data: dict[str, Any]) -> None:
    at_top = {key: data.pop(key) for key in list(data) if key in Route.model_fields}
    if data.get("routes"):
        for key in at_top:
            document.report((key,), f"`{key}` stands beside `routes`. Move it into a route.")
        return
    data["routes"] = {ONLY_ROUTE: at_top}
    for key in at_top:
        document.moved((key,), ("routes", ONLY_ROUTE, key))


def _keys(place: Place) -> list[str]:
    """The keys that the mapping at `place` may have."""
    models: list[type[Part]]
    match place:
        case ():
            models = [Definition, Route]
        case ("agents", _, "tools", _):
            models = [parts.Tool]
        case ("agents", _, "tools", _, "approval"):
            models = [parts.ToolApproval]
        case ("routes", _, "steps", *_, tag):
            models = [getattr(parts, str(tag).strip("<>").title())]
        case _:
            models = [_SECTIONS[place[0]]]
    return [field.alias or name for model in models for name, field in model.model_fields.items()]


def _find(data: Any, place: Place) -> tuple[Place, Any]:
    """Follow pydantic's location, which also holds union tags and the indexes of lists written as one item."""
    found: Place = ()
    for part in place:
        if part in _TAGS and place[2:3] == ("steps",) and len(found) > 2:
            continue
        if part in data if isinstance(data, dict) else isinstance(data, list) and part in range(len(data)):
            found, data = (*found, part), data[part]
    return found, data


def _unknown_key(document: Document, place: Place) -> None:
    within, holder = _find(document.data, place[:-1])
    key, known = str(place[-1]), [key for key in _keys(place[:-1]) if key != "name"]
    value, meant = holder.pop(key), closest(key, known)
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
    place, value = _find(document.data, problem["loc"])
    kind, key = problem["type"], problem["loc"][-1]
    if kind == "missing":
        value[key], text = _MISSING.get(key, ([_PATCH] if key in ("loop", "parallel") else _PATCH, ""))
        if value[key] in (_PATCH, [_PATCH]):
            document.spoil(place, text or f"`{key}` is empty. Fill it in.")
        else:
            document.report(place, text)
        return
    holder, key = _find(document.data, place[:-1])[1], place[-1]
    if problem["loc"][-1] == "[key]":
        document.spoil(place, f"{key!r} cannot be a name. {parts.NAME_RULE}")
        del holder[key]
    elif kind == "string_type" and isinstance(value, bool | int | float):
        holder[key] = document.text(place).lower() if key in ("until", "if") else document.text(place)
    elif value is None and isinstance(holder, dict) and kind in ("model_type", "dict_type"):
        holder[key] = {}
    elif value is None and isinstance(holder, dict) and key not in ("if", "approval", "loop", "parallel"):
        del holder[key]
    elif kind == "step" and (typo := _mistyped_step(value)):
        document.report((*place, typo[0]), f"There is no key {typo[0]!r} here. Did you mean {typo[1]!r}?")
        value[typo[1]] = value.pop(typo[0])
        document.moved((*place, typo[0]), (*place, typo[1]))
    else:
        label = f"`{key}`" if isinstance(key, str) else "This entry"
        shown = {dict: "a mapping", list: "this list", type(None): "empty"}.get(type(value)) or repr(value)[:60]
        document.spoil(place, f"{label} cannot be {shown}. {_remedy(problem, key)}")
        if isinstance(holder, list) or key in ("if", "approval", "loop"):
            holder[key] = {} if kind == "model_type" and key == "approval" else _PATCH
        elif kind in ("model_type", "dict_type") and key != "routes":
            holder[key] = {}
        elif key in ("routes", "parallel"):
            holder[key] = {ONLY_ROUTE: {}} if key == "routes" else [_PATCH]
        else:
            del holder[key]


def _mistyped_step(value: object) -> tuple[str, str] | None:
    keys = value if isinstance(value, dict) else ()
    return next(((key, kind) for key in keys if (kind := closest(key, parts.STEP_KEYS))), None)


def _remedy(problem: ErrorDetails, key: str | int) -> str:
    if key in ("keep", "plans"):
        return "Write a whole number, or `all`."
    if key == "approval" and problem["type"] == "model_type":
        return "Write true, false, or a mapping with `if`, `by` or `timeout`."
    text = problem["msg"].removeprefix("Value error, ").replace("Input should", "It should")
    return _EXPECTED.get(problem["type"]) or f"{text[0].upper()}{text[1:]}."
