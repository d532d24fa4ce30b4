"""Sandboxed Jinja for templates and conditions. A name that does not exist is an error."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from types import BuiltinMethodType, FunctionType, MethodType
from typing import Any

import msgspec
from jinja2 import Template, Undefined, nodes
from jinja2.parser import Parser
from jinja2.runtime import Context

from turnlog.domain.codec import as_text
from turnlog.domain.errors import Invalid
from turnlog.workflow.missing_values import Missing, MissingUnlessCalled, as_called, refuse_as_json, refuse_missing
from turnlog.workflow.template_budget import MAX_CHARS, PRINT, STEP, current_budget, is_small, new_budget, too_large
from turnlog.workflow.template_metering import MeteredEnvironment

NAMES = frozenset({"message", "inputs", "plan", "task", "refinements", "kept", "route"})
"""What every template sees, beside each agent's name."""
YIELDING_NAMES = frozenset({"user", "now"})
"""Templates see these too, unless an agent has the name: files of release 0.1.0 could use them so."""
_ERROR_CHARS = 500


class _Empty(str):
    """The output of an agent that has not run. Its fields are empty too, and no comparison of size holds."""

    def __call__(self, *args: object, **kwargs: object) -> "_Empty":
        # `brief.title` is a field and `brief.title()` a method; both are empty.
        return self

    def __lt__(self, other: object) -> bool:
        return False

    __le__ = __gt__ = __ge__ = __lt__


class _Unknown(_Empty):
    """Empty too, but a comparison of size fails: `arguments.amount > order.total` must not waive an approval."""

    def __lt__(self, other: object) -> bool:
        raise TypeError("there is no value to compare")

    __le__ = __gt__ = __ge__ = __lt__


EMPTY = _Empty()
UNKNOWN = _Unknown()


class Fields(dict[str, Any]):
    """An object of a model's answer. Asked for a field that it may have and lacks, it gives an empty value."""

    def __init__(self, given: Mapping[str, Any], may_have: Container[str], empty: str) -> None:
        super().__init__(given)
        self._may_have, self._empty = may_have, empty

    def __missing__(self, name: str) -> str:
        if name not in self._may_have:
            raise KeyError(name)
        return self._empty


def _as_field(obj: Any, name: Any, found: Any) -> Any:
    """A field named `items` or `values` is data, not the method of a dict, even where it is missing."""
    is_method = isinstance(found, BuiltinMethodType) and isinstance(obj, dict)
    return MissingUnlessCalled(obj, name, found) if is_method else found


class _Environment(MeteredEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        if isinstance(obj, dict):
            with suppress(KeyError):
                return obj[attribute]
        return obj if isinstance(obj, _Empty) else _as_field(obj, attribute, super().getattr(obj, attribute))

    def getitem(self, obj: Any, argument: Any) -> Any:
        return obj if isinstance(obj, _Empty) else _as_field(obj, argument, super().getitem(obj, argument))

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().call(context, as_called(function), *args, **kwargs)
        except TypeError:
            refuse_missing([*args, *kwargs.values()])  # Python's own error names only its type.
            raise


def _plain(value: object) -> object:
    """JSON has no EMPTY: a field that would be empty is left out."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items() if item is not EMPTY}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, Missing):
        refuse_as_json(value)
    return "" if value is EMPTY else value


def _shown(value: object) -> object:
    if is_small(value):
        return "" if value is None else value
    budget = current_budget()
    budget.spend(5 * STEP)
    budget.make(budget.measure(value), PRINT)
    if isinstance(value, dict | list):
        return as_text(_plain(value))
    if isinstance(value, BuiltinMethodType | MethodType | FunctionType):
        raise TypeError(f"`{value.__name__}` is a method here, not a field. To call it, write {value.__name__}()")
    return value


environment = _Environment(undefined=Missing, finalize=_shown, trim_blocks=True, lstrip_blocks=True)


def _is_absent(value: object) -> bool:
    return isinstance(value, Undefined | _Empty)


def _default(value: object, default_value: object = "", boolean: bool = False) -> object:
    return default_value if _is_absent(value) or (boolean and not value) else value


def _is_in(value: object, seq: object) -> bool:
    refuse_missing([value])
    return bool(_metered_in(value, seq))


_metered_in: Any = environment.tests["in"]
environment.tests["in"] = _is_in
environment.policies["json.dumps_kwargs"] = {"sort_keys": True, "default": refuse_as_json}
environment.filters.update(default=_default, d=_default)
environment.tests.update(undefined=_is_absent, defined=lambda value: not _is_absent(value))


@lru_cache(maxsize=1024)
def _template(source: str) -> Template:
    return environment.from_string(source)


@lru_cache(maxsize=1024)
def _expression(source: str) -> Callable[..., Any]:
    return environment.compile_expression(source, undefined_to_none=False)


def _failed(source: str, error: Exception) -> Invalid:
    # The error may quote an input.
    cause = str(error)[:_ERROR_CHARS]
    return Invalid("workflow.template_error", f"The workflow's template {source[:80]!r} failed: {cause}")


def is_plain(source: str) -> bool:
    return "{" not in source


@contextmanager
def _reporting(source: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise _failed(source, error) from error


@contextmanager
def _parsing(source: str, state: str | None = None) -> Iterator[Parser]:
    parser = Parser(environment, source, state=state)
    try:
        yield parser
    except RecursionError:
        parser.fail("it nests too deeply")
    except ValueError:
        parser.fail("a number has too many digits")


def parse_template(source: str) -> nodes.Template:
    """Raises TemplateSyntaxError."""
    with _parsing(source) as parser:
        return parser.parse()


def parse_condition(source: str) -> nodes.Template:
    """As the template that prints it. Raises TemplateSyntaxError."""
    with _parsing(source, "variable") as parser:
        expression = parser.parse_expression()
    if not parser.stream.eos:
        parser.fail(f"unexpected {parser.stream.current.value!r}")
    tree = nodes.Template([nodes.Output([expression])])
    tree.set_environment(environment)
    return tree


@lru_cache(maxsize=1024)
def names_in(template: str) -> frozenset[str]:
    if is_plain(template):
        return frozenset()
    with _reporting(template):
        return frozenset(node.name for node in parse_template(template).find_all(nodes.Name))


@lru_cache(maxsize=1024)
def names_in_condition(condition: str) -> frozenset[str]:
    with _reporting(condition):
        return frozenset(node.name for node in parse_condition(condition).find_all(nodes.Name))


@lru_cache(maxsize=1024)
def uses_kept(template: str, agent: str) -> bool:
    """Whether it takes that agent's outputs from `kept`, or uses `kept` as a whole."""
    tree = environment.parse(template)
    uses = sum(node.name == "kept" for node in tree.find_all(nodes.Name))
    taken_by_name = [
        node.attr
        for node in tree.find_all(nodes.Getattr)
        if isinstance(node.node, nodes.Name) and node.node.name == "kept" and not hasattr(dict, node.attr)
    ]
    return agent in taken_by_name or uses > len(taken_by_name)


def render(source: str, names: Mapping[str, Any]) -> str:
    with _reporting(source):
        template = _template(source)
        pieces, chars = [], 0
        with new_budget():
            for piece in template.generate(names):
                chars += len(piece)
                if chars > MAX_CHARS:
                    raise too_large()
                pieces.append(piece)
        return "".join(pieces)


def holds(condition: str, names: Mapping[str, Any]) -> bool:
    with _reporting(condition):
        expression = _expression(condition)
        with new_budget():
            return bool(expression(names))


def items_of(expression: str, names: Mapping[str, Any]) -> list[Any]:
    """As JSON data. An output that is empty has none."""
    with _reporting(expression):
        compiled = _expression(expression)
        with new_budget():
            value = compiled(names)
            if isinstance(value, _Empty):
                return []
            if isinstance(value, str | Mapping) or not isinstance(value, Iterable):
                raise TypeError(f"`each` needs a list, not {as_text(_plain(value))[:80]!r}")
            items: list[Any] = msgspec.json.decode(str(_shown(list(value))))
            return items
