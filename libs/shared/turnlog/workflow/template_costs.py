"""What a template's operators, filters, tests and methods cost. Each is paid for before it runs.

An operation pays for the size of all that it is given. The tables hold the exceptions: those that cost less, those that
cost more, and those whose result can be far larger than their arguments.
"""

import re
from collections.abc import Callable, Mapping, Sized
from typing import Any

from turnlog.workflow.template_budget import COPY, STEP, Budget

_SEQUENCES = (str, bytes, list, tuple)
_SHALLOW_ITEM = 10
_READ = 6
"""For each character, in an operation that is written in C."""

FLAT = frozenset(
    {
        *("attr", "count", "d", "default", "first", "last", "length", "random"),
        *("get", "items", "keys", "values", "cycle", "next", "reset", "safe_range"),
    }
)
"""Filters and methods whose work does not depend on the size of a value."""
_PER_ITEM = frozenset(
    {
        *("batch", "dictsort", "groupby", "join", "list", "map", "max", "min", "reject", "rejectattr"),
        *("select", "selectattr", "slice", "sort", "sum", "unique"),
    }
)
_BY_REFERENCE = frozenset({"list", "map", "reject", "rejectattr", "select", "selectattr", "sum"})
"""These read no item as a whole. The fields, filters and tests that they apply pay for themselves."""
_PER_CHAR = {
    **dict.fromkeys(("indent", "split", "rsplit", "splitlines", "tojson", "e", "escape", "forceescape"), 20),
    **dict.fromkeys(("wordcount", "striptags", "translate", "urlencode", "format"), 150),
    **dict.fromkeys(("title", "wordwrap", "xmlattr"), 600),
    **dict.fromkeys(("pprint", "urlize"), 2000),
}
_PERCENT_FIELD = re.compile(r"%%|%(?:\([^()]*\))?[-+ #0]*+(\*|\d*)(?:\.(\*|\d*))?")


def pay_for_call(budget: Budget, name: str, args: list[Any], kwargs: Mapping[str, Any]) -> None:
    """A method's first argument is its owner, as a filter's is its value."""
    read = args[1:] if name in _BY_REFERENCE else args
    chars = sum(map(budget.measure, [*read, *kwargs.values()]))
    budget.make(chars, _PER_CHAR.get(name, _READ))
    if name in _PER_ITEM and args:
        budget.spend(_length(args[0]) * STEP)
    if extra := _EXTRA.get(name):
        budget.make(extra(budget, *args, **kwargs))


def pay_for_comparison(budget: Budget, left: Any, right: Any, membership: bool) -> None:
    if membership and isinstance(right, dict):
        budget.spend(budget.measure(left) * COPY)
    elif membership and isinstance(right, list | tuple):
        # No item takes longer to compare than the value that is sought.
        budget.spend(len(right) * (_SHALLOW_ITEM * 2 + _comparing(budget, left)))
    else:
        budget.spend(budget.measure(right) * COPY)


def _comparing(budget: Budget, value: Any) -> int:
    return len(value) // 16 if isinstance(value, str) else budget.measure(value) * COPY


def pay_for_copy(budget: Budget, value: Any) -> None:
    """The items of a list are not copied with it."""
    budget.make(_length(value), COPY if isinstance(value, str) else _SHALLOW_ITEM)


def pay_for_operator(budget: Budget, operator: str, left: Any, right: Any) -> None:
    if isinstance(left, int) and isinstance(right, int):
        grows = operator == "**" and abs(left) > 1
        budget.number(left.bit_length() * max(right, 0) if grows else left.bit_length() + right.bit_length())
    elif operator == "*":
        repeated, times = (right, left) if isinstance(left, int) else (left, right)
        if isinstance(repeated, _SEQUENCES) and isinstance(times, int):
            budget.make(budget.measure(repeated) * times)
            if isinstance(repeated, list | tuple):
                budget.spend(len(repeated) * times * STEP // 10)
    elif operator == "%" and isinstance(left, str | bytes):
        budget.make(_percent(budget, left, right))
    elif operator == "+":
        pay_for_copy(budget, left)
        pay_for_copy(budget, right)
    elif operator == "-":
        budget.make(budget.measure(left) + budget.measure(right), _SHALLOW_ITEM)


def _length(value: Any) -> int:
    return len(value) if isinstance(value, Sized) else 0


def _count(value: Any) -> int:
    """Anything but an integer is left for the operation itself to refuse."""
    return abs(value) if isinstance(value, int) else 0


def _width(value: Any) -> int:
    return len(value) if isinstance(value, str) else _count(value)


def _percent(budget: Budget, text: str | bytes, values: Any) -> int:
    text = text if isinstance(text, str) else text.decode("latin-1")
    fields = text.count("%")
    budget.spend(fields * STEP)
    widths = [width for field in _PERCENT_FIELD.findall(text) for width in field]
    chars = len(text) + sum(int(width) for width in widths if width.isdigit())
    if "*" in widths and isinstance(values, tuple):
        chars += sum(map(_count, values))
    # A value that is taken by name can be taken again.
    return chars + budget.measure(values) * (fields if isinstance(values, dict) else 1)


# Each function below takes its operation's arguments, under their names. It gives the characters that the result may
# have beyond theirs, and pays for any work that grows faster than they do.


def _format(budget: Budget, value: Any, /, *args: Any, **kwargs: Any) -> int:
    return _percent(budget, str(value), kwargs or args)


def _padded(budget: Budget, value: Any, width: Any = 0, *_: Any, **__: Any) -> int:
    return _count(width)


def _to_bytes(budget: Budget, value: Any, length: Any = 0, *_: Any, **__: Any) -> int:
    return _count(length)


def _expandtabs(budget: Budget, text: Any, tabsize: Any = 8) -> int:
    return str(text).count("\t" if isinstance(text, str) else "\\t") * _count(tabsize)


def _indent(budget: Budget, text: Any, width: Any = 4, *_: Any, **__: Any) -> int:
    return (len(str(text).splitlines()) + 1) * _width(width)


def _replace(budget: Budget, text: Any, old: Any, new: Any, count: Any = None) -> int:
    found = len(text) + 1 if isinstance(text, bytes) else str(text).count(str(old))
    if isinstance(count, int) and count >= 0:
        found = min(found, count)
    return found * budget.measure(new)


def _translate(budget: Budget, text: Any, table: Any, *_: Any, **__: Any) -> int:
    replacements = table.values() if isinstance(table, dict) else table
    return len(text) * max(map(_length, replacements or ()), default=0)


def _join(budget: Budget, items: Any, d: Any = "", *_: Any, **__: Any) -> int:
    return _length(items) * budget.measure(d)


def _batch(budget: Budget, items: Any, linecount: Any, fill_with: Any = None) -> int:
    return 0 if fill_with is None else _slice(budget, items, linecount, fill_with)


def _slice(budget: Budget, items: Any, slices: Any, fill_with: Any = None) -> int:
    budget.spend(_count(slices) * STEP)
    return _count(slices) * budget.measure(fill_with)


def _sum(budget: Budget, items: Any, attribute: Any = None, start: Any = 0) -> int:
    if isinstance(start, list | tuple):
        # Each addition copies the sum so far.
        budget.spend(_length(items) * (budget.measure(items) + len(start)) // 4)
    return 0


def _round(budget: Budget, value: Any, precision: Any = 0, *_: Any, **__: Any) -> int:
    return budget.number(_count(precision) * 4)


def _tojson(budget: Budget, value: Any, indent: Any = None) -> int:
    if indent is None:
        return 0
    # With an indent it is written in Python, and each piece passes through every level above it.
    levels = budget.measure(value, indent=1) - budget.measure(value)
    budget.spend(levels * STEP // 10)
    return (2 * levels + 1) * _width(indent)


def _pprint(budget: Budget, value: Any) -> int:
    return _tojson(budget, value, 1)


def _searching(budget: Budget, text: Any, sought: Any = None, *_: Any, **kwargs: Any) -> int:
    """These may compare all that is sought at each place in the text."""
    budget.spend(_length(text) * _length(kwargs.get("chars") or kwargs.get("sep") or sought) // 2)
    return 0


def _wordwrap(
    budget: Budget, text: Any, width: Any = 79, break_long_words: Any = True, wrapstring: Any = None, *_: Any, **__: Any
) -> int:
    whole = str(text)
    # The rest of a long word is copied for each line of it.
    budget.spend(sum(len(run) ** 2 for run in re.findall(r"[^ \t\n]+|[ \t]+", whole)) // 20)
    lines = 2 * len(whole) // max(_count(width), 1) + whole.count("\n")
    budget.spend(lines * STEP)
    return lines * _length(wrapstring)


def _urlize(budget: Budget, text: Any, *args: Any, **kwargs: Any) -> int:
    words = str(text).split()
    budget.spend(sum(len(word) ** 2 for word in words) * 10)
    return len(words) * budget.measure([args, kwargs])


def _lipsum(budget: Budget, n: Any = 5, html: Any = True, min: Any = 20, max: Any = 100) -> int:
    budget.spend(_count(n) * (_count(min) + _count(max) + 1) * 2 * STEP)
    return 0


_EXTRA: dict[str, Callable[..., int]] = {
    **dict.fromkeys(("center", "ljust", "rjust", "zfill"), _padded),
    **dict.fromkeys(("trim", "strip", "lstrip", "rstrip", "rfind", "rindex", "rsplit", "rpartition"), _searching),
    "batch": _batch,
    "expandtabs": _expandtabs,
    "format": _format,
    "generate_lorem_ipsum": _lipsum,
    "indent": _indent,
    "join": _join,
    "pprint": _pprint,
    "replace": _replace,
    "round": _round,
    "slice": _slice,
    "sum": _sum,
    "to_bytes": _to_bytes,
    "tojson": _tojson,
    "translate": _translate,
    "urlize": _urlize,
    "wordwrap": _wordwrap,
}
