"""A Jinja sandbox in which all work is charged to the current budget."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import wraps
from typing import Any

from jinja2 import Template, nodes
from jinja2.runtime import Context, LoopContext, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment, SandboxedFormatter
from jinja2.visitor import NodeTransformer

from turnlog.workflow import template_costs as costs
from turnlog.workflow.template_budget import (
    MAX_CALL_DEPTH,
    MAX_CHARS,
    PRINT,
    STEP,
    OverLimit,
    current_budget,
    is_small,
    too_large,
)

_NODE = STEP // 10
_COMPARISONS = {"eq": "==", "ne": "!=", "gt": ">", "gteq": ">=", "lt": "<", "lteq": "<=", "in": "in", "notin": "in"}
_COMPARING_TESTS = {*_COMPARISONS.values(), "eq", "equalto", "ne", "gt", "greaterthan", "ge", "lt", "lessthan", "le"}
_READING_TESTS = ("lower", "upper")
_DIVIDING_TESTS = ("odd", "even", "divisibleby")
_JINJAS_OWN_KEYWORDS = ("_loop_vars", "_block_vars")


class MeteredEnvironment(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"+", "-", "*", "//", "%", "**"})

    def __init__(self, **options: Any) -> None:
        super().__init__(optimized=False, **options)
        self.filters = {name: _metered_filter(name, function) for name, function in self.filters.items()}
        tests: dict[str, Any] = self.tests
        self.tests = {name: _metered_test(name, function) for name, function in tests.items()}
        # No template can spell these names.
        self.filters |= {"(spend)": _spend, "(read)": _read, "(copied)": _copied}

    def from_string(self, source: str | nodes.Template, *args: Any, **kwargs: Any) -> Template:
        tree = _Meter().visit(self.parse(source) if isinstance(source, str) else source)
        tree.set_environment(self)
        return super().from_string(tree, *args, **kwargs)

    def getitem(self, obj: Any, argument: Any) -> Any:
        # Filters such as `map` look up a path of any length, for each item.
        current_budget().spend(STEP)
        return super().getitem(obj, argument)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        budget = current_budget()
        budget.spend(2 * STEP)
        costs.pay_for_operator(budget, operator, left, right)
        return _checked(self.binop_table[operator](left, right))

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        budget = current_budget()
        budget.spend(6 * STEP + (len(args) + len(kwargs)) * _NODE)
        # The body of a macro or a recursive loop pays for itself, as does the wrapper of `str.format` below.
        if not isinstance(function, Macro | LoopContext) and not hasattr(function, "__wrapped__"):
            budget.spend(3 * STEP)
            _pay_for_function(function, args, kwargs)
        if budget.call_depth >= MAX_CALL_DEPTH:
            raise OverLimit(f"its calls nest more than {MAX_CALL_DEPTH} deep")
        budget.call_depth += 1
        try:
            return _checked(super().call(context, function, *args, **kwargs))
        finally:
            budget.call_depth -= 1

    def wrap_str_format(self, value: Any) -> Callable[..., str] | None:
        formatted = super().wrap_str_format(value)
        if formatted is None:
            return None

        @wraps(formatted)
        def metered(*args: Any, **kwargs: Any) -> str:
            text = value.__self__
            current_budget().spend(len(text) * PRINT + text.count("{") * 10 * STEP)
            by_name = args[0] if value.__name__ == "format_map" and args else kwargs
            _FormatRehearsal(self).vformat(text, args, by_name)
            return formatted(*args, **kwargs)

        return metered


class _FormatRehearsal(SandboxedFormatter):
    """Pays for `str.format` field by field, since a width may itself come from a field."""

    def convert_field(self, value: Any, conversion: str | None) -> Any:
        return super().convert_field(_read(value), conversion)

    def format_field(self, value: Any, format_spec: str) -> Any:
        current_budget().make(sum(map(int, re.findall(r"\d+", format_spec))), PRINT)
        return super().format_field(value, format_spec)


def _pay_for_function(function: Any, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> None:
    name = getattr(function, "__name__", "")
    owner = getattr(function, "__self__", None)
    # As a filter, `count` is `length`; as a method it searches.
    if name in costs.FLAT and name != "count":
        return
    operands = list(args) if owner is None else [owner, *args]
    if name == "join":
        operands.reverse()  # As the filter takes them.
    keywords = {key: value for key, value in kwargs.items() if key not in _JINJAS_OWN_KEYWORDS}
    costs.pay_for_call(current_budget(), name, operands, keywords)


def _metered_filter(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    first_operand = 1 if hasattr(function, "jinja_pass_arg") else 0
    # As a method, `items` gives a view; as a filter it makes a list.
    is_flat = name in costs.FLAT and name != "items"

    @wraps(function)
    def metered(*args: Any, **kwargs: Any) -> Any:
        budget = current_budget()
        if is_flat:
            budget.spend(STEP)
            return function(*args, **kwargs)
        budget.spend(4 * STEP)
        costs.pay_for_call(budget, name, list(args[first_operand:]), kwargs)
        return _checked(_listed(function(*args, **kwargs)))

    return metered


def _metered_test(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def metered(*args: Any, **kwargs: Any) -> Any:
        budget = current_budget()
        budget.spend(STEP)
        operands = (*args, *kwargs.values()) if kwargs else args
        if name in _COMPARING_TESTS and len(operands) == 2:
            costs.pay_for_comparison(budget, operands[0], operands[1], membership=name == "in")
        elif name in _DIVIDING_TESTS:
            costs.pay_for_operator(budget, "%", operands[0], operands[1] if len(operands) > 1 else 2)
        elif name in _READING_TESTS:
            _read(operands[0])
        return function(*args, **kwargs)

    return metered


def _listed(result: Any) -> Any:
    """Filters such as `map` give an iterator, which cannot be measured, is always true, and prints as its address."""
    return list(result) if isinstance(result, Iterator) and not isinstance(result, LoopContext) else result


def _checked(result: Any) -> Any:
    """Escaping or changing case can make a text several times as long as was paid for."""
    if isinstance(result, str) and len(result) > MAX_CHARS:
        raise too_large()
    return result


def _spend(value: Any, work: int) -> Any:
    current_budget().spend(work)
    return value


def _read(value: Any) -> Any:
    budget = current_budget()
    budget.spend(STEP)
    if not is_small(value):
        budget.make(budget.measure(value))
    return value


def _copied(value: Any) -> Any:
    costs.pay_for_copy(current_budget(), value)
    return value


def _through(name: str, node: nodes.Expr, *constants: int) -> nodes.Filter:
    return nodes.Filter(node, name, [nodes.Const(each) for each in constants], [], None, None, lineno=node.lineno)


def _work_of(body: Sequence[nodes.Node]) -> int:
    """Of running it once, in all of its branches, apart from what its operations pay."""
    work = STEP // 2
    for node in (each for top in body for each in (top, *top.find_all(nodes.Node))):
        match node:
            case nodes.Getattr():
                work += STEP
            case nodes.Output():
                work += STEP * sum(not isinstance(part, nodes.TemplateData) for part in node.nodes)
            case nodes.TemplateData():
                work += _NODE + len(node.data) * PRINT
            case _:
                work += _NODE
    return work


class _Meter(NodeTransformer):
    """Adds charges where Jinja has no hook: repeated bodies, `~`, comparisons, slices and tuples."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        if isinstance(node, nodes.For | nodes.Macro | nodes.CallBlock | nodes.Block):
            return self._repeated(node)
        node = super().generic_visit(node)
        match node:
            case nodes.Concat():
                node.nodes = [_through("(read)", part) for part in node.nodes]
            case nodes.Compare():
                return self._comparison(node)
            case nodes.Getitem(arg=nodes.Slice()):
                return _through("(copied)", node)
            case nodes.Tuple(ctx="load"):
                # It may be used as a key, and hashing reads all of it.
                return _through("(read)", node)
        return node

    def _repeated(self, node: nodes.For | nodes.Macro | nodes.CallBlock | nodes.Block) -> nodes.Node:
        charge = _through("(spend)", nodes.Const(None, lineno=node.lineno), _work_of(node.body))
        super().generic_visit(node)
        node.body.insert(0, nodes.ExprStmt(charge, lineno=node.lineno))
        if isinstance(node, nodes.For) and isinstance(node.test, nodes.Expr):
            node.test = _through("(spend)", node.test, _work_of([node.test]))
        return node

    def _comparison(self, node: nodes.Compare) -> nodes.Expr:
        if len(node.ops) > 1:
            for operand in node.ops:
                operand.expr = _through("(read)", operand.expr)
            return node
        [operand] = node.ops
        if isinstance(operand.expr, nodes.Const) and operand.op not in ("in", "notin"):
            return node
        test = nodes.Test(node.expr, _COMPARISONS[operand.op], [operand.expr], [], None, None, lineno=node.lineno)
        return nodes.Not(test, lineno=node.lineno) if operand.op == "notin" else test
