"""The limits on one rendering of a template or a condition.

Work is counted, not timed, so that every orchestrator decides alike. A unit is about a nanosecond.
"""

from collections.abc import ItemsView, Iterator, KeysView, ValuesView
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from jinja2.utils import Namespace

MAX_CHARS = 10_000_000
"""Of the output, and of any value on the way to it."""
MAX_STEPS = 200_000
MAX_CALL_DEPTH = 70
"""Enough to walk any JSON that is accepted, and well within Python's own limit."""

STEP = 1000
"""Calling a filter, a method or an operator, or handling one item in Python."""
COPY = 2
"""Copying or comparing one character."""
PRINT = 5
"""Printing one character. Dearer than it is slow, because the output is held in memory."""
_VISIT = 300
"""Measuring one value of a list or an object."""
_MACHINE_BITS = 64
_COLLECTIONS = (list, tuple, set, range, KeysView, ValuesView, ItemsView)


class OverLimit(Exception):
    pass


class Budget:
    def __init__(self) -> None:
        self._left = MAX_STEPS * STEP
        self.call_depth = 0

    def spend(self, work: int) -> None:
        if work > 0:
            self._left -= work
        if self._left < 0:
            raise OverLimit(f"it takes more than {MAX_STEPS:,} steps of work")

    def make(self, chars: int, rate: int = COPY) -> None:
        """Pay for a value of that size, before it is built."""
        if chars > MAX_CHARS:
            raise too_large()
        self.spend(chars * rate)

    def measure(self, value: Any, indent: int = 0) -> int:
        """About how many characters it prints as. An item counts as often as it occurs."""
        if isinstance(value, str):
            return len(value)
        if is_small(value):
            return 1
        chars, depth, level = 0, 0, [value]
        while level:
            chars += len(level) * (1 + depth * indent)
            depth += 1
            below: list[Any] = []
            for item in level:
                if isinstance(item, str):
                    chars += len(item)
                elif isinstance(item, int):
                    if (bits := item.bit_length()) > _MACHINE_BITS:
                        chars += self.number(bits)
                elif isinstance(item, dict):
                    self.spend((2 * len(item) + 1) * _VISIT)
                    below += item
                    below += item.values()
                elif isinstance(item, Namespace):
                    below.append(item._Namespace__attrs)  # Jinja has no public way to list them.
                elif isinstance(item, bytes):
                    chars += len(item)
                elif item is not None and not isinstance(item, float) and isinstance(item, _COLLECTIONS):
                    self.spend((len(item) + 2) * _VISIT)
                    below += item
            level = below
        return chars

    def number(self, bits: int) -> int:
        """Pay for an integer, and give its digits. Dividing or printing one takes quadratic time."""
        self.spend(bits * bits // 200)
        return bits // 3


def is_small(value: Any) -> bool:
    """Whether a step covers printing it. Most values are, and skipping their accounts keeps ordinary templates fast."""
    if isinstance(value, str):
        return len(value) <= STEP // PRINT
    if isinstance(value, int):
        return value.bit_length() <= _MACHINE_BITS
    return value is None or isinstance(value, float)


def too_large() -> OverLimit:
    return OverLimit(f"it makes more than {MAX_CHARS:,} characters")


_current: ContextVar[Budget] = ContextVar("template_budget")


def current_budget() -> Budget:
    """Raises outside a rendering, which also keeps Jinja from working out constants as it compiles."""
    return _current.get()


@contextmanager
def new_budget() -> Iterator[None]:
    token = _current.set(Budget())
    try:
        yield
    finally:
        _current.reset(token)
