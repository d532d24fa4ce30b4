"""What changed between two texts: by line, and by word within lines that were only edited."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Literal

Kind = Literal["same", "removed", "added"]
Span = tuple[Kind, str]

_LINES = re.compile(r"[^\n]*\n+|[^\n]+")
"""Each with the blank lines after it, which are alike whichever paragraphs they stand between."""
_WORDS = re.compile(r"\S+ *|\s+")
_MAX_EDITED_WORDS = 2000
_MIN_LIKENESS = 0.4
_MAX_COMPARED_PAIRS = 100_000
"""Beyond this many pairs of an old and a new line, lines are first matched only where they are equal."""


def _edit(before: str, after: str) -> list[Span]:
    if before == after:
        return [("same", before)]
    old, new = _WORDS.findall(before), _WORDS.findall(after)
    words = SequenceMatcher(None, old, new)
    if not (old and new) or len(old) + len(new) > _MAX_EDITED_WORDS or words.ratio() < _MIN_LIKENESS:
        return [("removed", before), ("added", after)]
    spans: list[Span] = []
    for tag, i, j, k, m in words.get_opcodes():
        gone, come = "".join(old[i:j]), "".join(new[k:m])
        spans += [("same", gone)] if tag == "equal" else [("removed", gone), ("added", come)]
    return spans


def _worth(old: frozenset[str], new: frozenset[str]) -> int:
    """What is gained by taking two lines for one: the words that they share, if they are alike enough."""
    shared = len(old & new)
    return shared if 2 * shared >= _MIN_LIKENESS * (len(old) + len(new)) else 0


def _alike_lines(old: list[str], new: list[str]) -> Iterator[tuple[int, int]]:
    """The pairs of lines, in order, that share the most words in all."""
    old_words, new_words = ([frozenset(line.split()) for line in lines] for lines in (old, new))
    # best[i][k] is the most that the lines from old[i] and new[k] on can be worth.
    best = [[0] * (len(new) + 1) for _ in range(len(old) + 1)]
    for i in reversed(range(len(old))):
        for k in reversed(range(len(new))):
            paired = _worth(old_words[i], new_words[k]) + best[i + 1][k + 1]
            best[i][k] = max(paired, best[i + 1][k], best[i][k + 1])
    i = k = 0
    while best[i][k]:
        if best[i][k] == best[i + 1][k]:
            i += 1
        elif best[i][k] == best[i][k + 1]:
            k += 1
        else:
            yield i, k
            i, k = i + 1, k + 1


def _by_likeness(old: list[str], new: list[str]) -> list[Span]:
    spans: list[Span] = []
    next_old = next_new = 0
    for i, k in _alike_lines(old, new):
        spans += _edit("".join(old[next_old:i]), "".join(new[next_new:k]))
        spans += _edit(old[i], new[k])
        next_old, next_new = i + 1, k + 1
    return spans + _edit("".join(old[next_old:]), "".join(new[next_new:]))


def _by_equal_lines(old: list[str], new: list[str]) -> list[Span]:
    spans: list[Span] = []
    for tag, i, j, k, m in SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal" and (j - i) * (m - k) <= _MAX_COMPARED_PAIRS:
            spans += _by_likeness(old[i:j], new[k:m])
        elif tag != "equal" and j - i == m - k:
            spans += [span for pair in zip(old[i:j], new[k:m], strict=True) for span in _edit(*pair)]
        else:
            spans += _edit("".join(old[i:j]), "".join(new[k:m]))
    return spans


def compare(before: str, after: str) -> list[Span]:
    """The spans that are not `added` make up `before`, and those that are not `removed` make up `after`."""
    old, new = _LINES.findall(before), _LINES.findall(after)
    match_lines = _by_likeness if len(old) * len(new) <= _MAX_COMPARED_PAIRS else _by_equal_lines
    return [span for span in match_lines(old, new) if span[1]]
