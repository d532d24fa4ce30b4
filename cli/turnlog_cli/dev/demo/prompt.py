"""A chat completion request, read the way turnlog lays its prompts out."""

import json
import re
from functools import cached_property
from itertools import takewhile
from typing import Any

from msgspec import Struct

from turnlog_cli.dev.demo.text import NOTE, SIGNATURE

Calls = dict[str, dict[str, Any]]
"""Tools to call, each with its arguments."""
Answer = str | Calls

_LABELS = (
    r"(?:Earlier output|Output|No output) of [\w-]+.*",
    r"What [\w-]+ did before it handed over",
    r"Feedback that came with an approval.*",
    r"The answer",
    r"The current plan",
    r"Traveller's message",
)
_LABEL = re.compile(rf"^\[({'|'.join(_LABELS)})\]\n", re.M)
_FIRST_FILE = re.compile(r"""^\[The file ['"].*['"]\]\n""", re.M)


class Message(Struct):
    role: str
    content: str | list[dict[str, Any]] | None = None
    tool_calls: list[dict[str, Any]] | None = None
    tool_call_id: str | None = None

    @property
    def text(self) -> str:
        """Without the text files that follow a user's own words."""
        if isinstance(self.content, list):
            whole = "\n\n".join(part.get("text", "") for part in self.content)
        else:
            whole = self.content or ""
        return _FIRST_FILE.split(whole)[0] if self.role == "user" else whole


class _Function(Struct):
    name: str
    parameters: dict[str, Any] = {}


class _Tool(Struct):
    function: _Function


class Prompt(Struct, dict=True):
    messages: list[Message]
    tools: list[_Tool] = []
    response_format: dict[str, Any] | None = None
    stream: bool = False

    @cached_property
    def system(self) -> str:
        return "\n\n".join(message.text for message in self.messages if message.role == "system")

    @cached_property
    def offered(self) -> dict[str, dict[str, Any]]:
        return {tool.function.name: tool.function.parameters for tool in self.tools}

    @cached_property
    def _talk(self) -> list[Message]:
        return [m for m in self.messages if m.role in ("user", "assistant") and not m.tool_calls]

    @cached_property
    def _latest(self) -> list[str]:
        """The user-role texts of this turn."""
        return [message.text for message in takewhile(lambda m: m.role == "user", reversed(self._talk))][::-1]

    def history(self, role: str) -> list[str]:
        return [m.text for m in self._talk[: len(self._talk) - len(self._latest)] if m.role == role]

    def plan(self, mark: str) -> str:
        """The latest plan. `mark` is a text that plans have and replies do not."""
        plans = [text for text in self.history("assistant") if mark in text]
        return plans[-1] if plans else self.sections.get("The current plan", "")

    @cached_property
    def sections(self) -> dict[str, str]:
        _, *parts = _LABEL.split("\n\n".join(self._latest))
        return {label: text.strip() for label, text in zip(parts[::2], parts[1::2], strict=True)}

    def output(self, agent: str) -> str:
        """What the agent wrote in this turn, without the label that the demo put under it."""
        return self.sections.get(f"Output of {agent}", "").partition(SIGNATURE)[0].strip()

    @cached_property
    def message(self) -> str:
        *earlier, last = _LABEL.split(self._latest[-1] if self._latest else "")
        if not earlier or earlier[-1] == "Traveller's message":
            return last.strip()
        # It was merged with what came before it: a text that the demo signed, or else one paragraph.
        end = next((end for end in (NOTE, SIGNATURE) if end in last), "\n\n")
        return (last.partition(end)[2] or last).strip()

    @cached_property
    def results(self) -> dict[str, Any]:
        """What each tool returned in this step; an empty object for an error."""
        names = {call["id"]: call["function"]["name"] for m in self.messages for call in m.tool_calls or ()}
        return {names.get(m.tool_call_id, ""): _decoded(m.text) for m in self.messages if m.role == "tool"}

    def due(self, **calls: dict[str, Any]) -> Calls:
        """Those of the calls that are on offer and not yet made."""
        return {name: values for name, values in calls.items() if name in self.offered and name not in self.results}


def _decoded(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return {}
