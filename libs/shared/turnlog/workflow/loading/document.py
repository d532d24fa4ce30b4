"""A YAML file as JSON data, with the line of every value."""

import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.events import CollectionEndEvent, CollectionStartEvent
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from turnlog.domain.codec import clean
from turnlog.workflow.definition import Agent
from turnlog.workflow.fields import Location
from turnlog.workflow.mistakes import Mistake, belongs_to_an_agent
from turnlog.workflow.steps import CONDITION_KEYS

_MOST_VALUES = 100_000
_DEEPEST = 60
_SWITCHES = ("yes", "no", "on", "off")
_KEY = re.compile(rb"(?P<indent> *)(?P<name>[\w-]+):")
_TAG = "tag:yaml.org,2002:"
_TOO_LARGE = "The file nests too deeply or expands too far. Flatten it, or look for an alias inside its own anchor."


class _TooLarge(Exception):
    def __init__(self, line: int) -> None:
        self.line = line


class Document:
    """`data` is None if the file cannot be parsed."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.mistakes: list[Mistake] = []
        self.data: dict[str, Any] | None = None
        self._nodes: dict[Location, tuple[int, Node]] = {}
        self._spoiled: list[Location] = []
        self._yaml = YAML(typ="safe", pure=True)
        try:
            source = file.read_bytes()
            self._read([root for root in self._yaml.compose_all(source) if root.tag != f"{_TAG}null"])
        except OSError as error:
            self._note(1, f"The file cannot be read ({error.strerror}). Check its path and permissions.")
        except ReaderError as error:
            line = source[: error.position].count(b"\n") + 1
            self._note(line, "The file holds something that is not UTF-8 text. Remove it, or save the file as UTF-8.")
        except MarkedYAMLError as error:
            self._note(*_syntax_mistake(error, source))
        except (YAMLError, AssertionError, ValueError) as error:
            self._note(1, f"This is not valid YAML ({error}). Correct it.")
        except _TooLarge as error:
            self._note(error.line, _TOO_LARGE)
        except RecursionError:
            self._note(self._deep_line(source), _TOO_LARGE)

    def line(self, location: Location) -> int:
        """Parts of `location` that a short form leaves out of the file are passed over."""
        found = self._nodes.get(self._written(location))
        return found[0] if found else 1

    def line_in_text(self, location: Location, line: int) -> int:
        """The file's line for that line of the text at `location`."""
        found = self._nodes.get(self._written(location))
        if found and isinstance(found[1], ScalarNode) and found[1].style == "|":
            return int(found[1].start_mark.line) + 1 + line
        return self.line(location)

    def text(self, location: Location) -> str:
        """A scalar as it was typed: `1.10`, not 1.1."""
        return str(self._nodes[self._written(location)][1].value)

    def is_blank(self, location: Location) -> bool:
        """The key is there, with nothing after it."""
        return self._written(location)[-1:] == location[-1:] and self.text(location) == ""

    def keys(self, location: Location) -> list[str]:
        return [str(known[-1]) for known in self._nodes if known and known[:-1] == location]

    def moved(self, old: Location, new: Location) -> None:
        for location in [location for location in self._nodes if location[: len(old)] == old]:
            self._nodes[new + location[len(old) :]] = self._nodes.pop(location)
        for length in range(1, len(new)):
            self._nodes.setdefault(new[:length], self._nodes[new])

    def report(self, location: Location, text: str, line: int | None = None) -> None:
        """Ignored in or around a spoiled value, where it would only be an echo of the first mistake."""
        here = self._written(location)
        if not any(here[: len(spoiled)] == spoiled[: len(here)] for spoiled in self._spoiled if here):
            self._note(line or self.line(location), text)

    def spoil(self, location: Location, text: str) -> None:
        """Report a value that is unusable, so that the rest of the file is checked without it."""
        here = self._written(location)
        if not any(here[: len(spoiled)] == spoiled for spoiled in self._spoiled):
            self._note(self.line(location), text)
            self._spoiled.append(here)

    def _written(self, location: Location) -> Location:
        found: Location = ()
        for part in location:
            if (*found, part) in self._nodes:
                found = (*found, part)
        return found

    def _note(self, line: int, text: str) -> None:
        self.mistakes.append(Mistake(self.file, line, text))

    def _deep_line(self, source: bytes) -> int:
        """Where the nesting passes the limit, found from the parser's events, which take no recursion."""
        depth = 0
        with suppress(YAMLError):
            for event in YAML(typ="safe", pure=True).parse(source):
                depth += isinstance(event, CollectionStartEvent) - isinstance(event, CollectionEndEvent)
                if depth > _DEEPEST:
                    return int(event.start_mark.line) + 1
        return 1

    def _read(self, roots: list[Node]) -> None:
        if len(roots) > 1:
            self._note(roots[1].start_mark.line + 1, "A second YAML document starts. Keep one workflow in a file.")
        if roots and isinstance(roots[0], MappingNode):
            self.data = self._value(roots[0], (), roots[0].start_mark.line + 1) or {}
        else:
            self._note(1, "The file holds no workflow. Write keys such as `agents:` and `steps:`.")

    def _value(self, node: Node, location: Location, line: int) -> Any:
        self._nodes[location] = (line, node)
        if len(location) > _DEEPEST or len(self._nodes) > _MOST_VALUES:
            raise _TooLarge(line)
        if isinstance(node, SequenceNode):
            return [self._value(item, (*location, i), item.start_mark.line + 1) for i, item in enumerate(node.value)]
        if not isinstance(node, MappingNode):
            return self._scalar(node, location)
        if not all(isinstance(key, ScalarNode) for key, _ in node.value):
            condition = location[-1:] in [(key,) for key in CONDITION_KEYS]
            remedy = "Write a condition without the braces." if condition else "Put the text in quotes."
            self.spoil(location, f"YAML reads {{{{ }}}} as a mapping. {remedy}")
            return None
        return {key: self._value(item, (*location, key), at) for key, (at, item) in self._entries(node).items()}

    def _entries(self, node: Node) -> dict[str, tuple[int, Node]]:
        own: dict[str, tuple[int, Node]] = {}
        merged: dict[str, tuple[int, Node]] = {}
        for key, item in node.value:
            name, line = _text(str(key.value)), key.start_mark.line + 1
            if key.tag == f"{_TAG}merge":
                for source in item.value if isinstance(item, SequenceNode) else [item]:
                    if isinstance(source, MappingNode):
                        merged = self._entries(source) | merged
                    else:
                        self._note(line, "`<<` merges only mappings. Give it an alias of one, such as *defaults.")
            elif name in own:
                self._note(line, f"The key {name!r} is already on line {own[name][0]}. Remove or rename one.")
            else:
                own[name] = (line, item)
        return merged | own

    def _scalar(self, node: Any, location: Location) -> Any:
        kind = str(node.tag).removeprefix(_TAG)
        if location[0] == "inputs" and len(location) == 2 and not node.style and node.value.lower() in _SWITCHES:
            # As text, `no` would hold in a condition; as false, it would not be Norwegian.
            self.spoil(location, f"`{node.value}` could be text or a truth value. Write true or false, or use quotes.")
        # JSON has no dates, and 01234 is a code whose zero matters.
        if kind in ("str", "timestamp", "value", "merge") or re.fullmatch(r"0\d+", node.value):
            return _text(node.value)
        if kind not in ("null", "bool", "int", "float"):
            self.spoil(location, f"YAML reads {kind!r} as a tag. Put the text in quotes; in a condition, write `not`.")
            return None
        try:
            value = self._yaml.constructor.construct_object(node)
        except (ValueError, KeyError, IndexError):
            return node.value
        if isinstance(value, float) and not math.isfinite(value):
            self.spoil(location, f"{node.value} is not a finite number. Write one, or put the text in quotes.")
            return None
        return value


def _text(value: str) -> str:
    # A tool that writes JSON escapes an emoji as two surrogates, which the parser leaves apart.
    return str(clean(value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")))


def _stray_agent_key(lines: list[bytes], stopped_at: int) -> tuple[int, str] | None:
    """An agent's key that is indented too little stops the parser only at the next one, which is indented rightly."""
    keys = [(number, found) for number, line in enumerate(lines[: stopped_at + 1], 1) if (found := _KEY.match(line))]
    if not keys or keys[-1][0] != stopped_at + 1 or keys[-1][1]["name"].decode() not in Agent.model_fields:
        return None
    outer = [(number, found) for number, found in keys if len(found["indent"]) < len(keys[-1][1]["indent"])]
    if len(outer) < 2:
        return None
    (_, above), (number, stray) = outer[-2:]
    name = stray["name"].decode()
    under_a_name = above["name"].decode() not in Agent.model_fields
    if name in Agent.model_fields and under_a_name and len(stray["indent"]) <= len(above["indent"]):
        return number, belongs_to_an_agent(name)
    return None


def _syntax_mistake(error: MarkedYAMLError, source: bytes) -> tuple[int, str]:
    unclosed = any(
        word in (error.context or "") for word in ("quoted scalar", "flow sequence", "flow map", "simple key")
    )
    mark = error.context_mark if unclosed else error.problem_mark or error.context_mark
    lines = source.splitlines()
    text = b"".join(lines[mark.line : mark.line + 1])
    # A no-break space makes a key read as text, and the parser notices only on the next line.
    for number in range(max(mark.line - 1, 0), min(mark.line + 1, len(lines))):
        if re.search(rb"(^ *|:|-)\xc2\xa0", lines[number]):
            return number + 1, "A no-break space stands where YAML needs a plain one. Type the space again."
    if "<block mapping start>" in (error.problem or "") and (stray := _stray_agent_key(lines, mark.line)):
        return stray
    if b"```" in text:
        remedy = "Remove the Markdown fence."
    elif b"\t" in text:
        remedy = "Use spaces, not tabs."
    elif b"{{" in text or b"{%" in text:
        remedy = "Put a template in quotes, and write a condition without braces."
    elif unclosed:
        remedy = "Close the quote or bracket that opens here, and put a colon and a space after each key."
    else:
        remedy = "Check the indentation, and put text that holds ': ' or starts with a symbol in quotes."
    return mark.line + 1, f"This is not valid YAML ({error.problem}). {remedy}"
