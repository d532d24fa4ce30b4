"""What is wrong in a workflow's files, and how it is told."""

import difflib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from turnlog.domain.errors import Invalid


class Mistake(NamedTuple):
    file: Path
    line: int
    text: str
    """What is wrong, then the remedy."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {' '.join(self.text.splitlines())}"


def refuse(mistakes: Iterable[Mistake]) -> None:
    """Raise all of them as one error, if there are any."""
    if lines := [str(mistake) for mistake in sorted(set(mistakes))]:
        raise Invalid("workflow.invalid", "\n".join(lines))


def belongs_to_an_agent(key: str) -> str:
    return f"`{key}` belongs to an agent. Indent it under that agent's name, as far as the agent's other keys."


def closest(name: str, known: Iterable[str]) -> str | None:
    spellings = {option.lower(): option for option in known}
    matches = difflib.get_close_matches(name.lower(), spellings, n=1, cutoff=0.7)
    return spellings[matches[0]] if matches else None


def suggest(name: str, known: Iterable[str], otherwise: str = "Remove it.") -> str:
    """The remedy for an unknown name; `otherwise` is for when there is nothing to choose from."""
    options = list(known)
    if match := closest(name, options):
        return f"Did you mean {match!r}?"
    return f"Use one of: {', '.join(options)}." if options else otherwise
