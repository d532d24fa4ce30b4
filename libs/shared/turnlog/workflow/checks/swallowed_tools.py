"""Finds a `tools:` that is indented too far, which YAML reads as more of the instructions above it."""

import re
from collections.abc import Container, Iterator
from pathlib import Path

from turnlog.workflow.checks.templates import Problem
from turnlog.workflow.checks.tool_source import module_file
from turnlog.workflow.definition import Agent

_TOOLS = re.compile(
    r"""
    ^[ ]*tools: (?:[ ]+\#.*\n)?
    [-\s\[{]+ (?:use:[ ]+)?
    ["']? (?P<module>\w+(?:\.\w+)*) : (?P<name>[\w-]+) ["']?
    [ ]* (?:[,\]}\#]|$)
    """,
    re.MULTILINE | re.VERBOSE,
)


def swallowed_tools(name: str, agent: Agent, folder: Path, servers: Container[str]) -> Iterator[Problem]:
    """Instructions may speak of tools, so the first entry must name a module or a server that is there."""
    found = None if agent.tools else _TOOLS.search(agent.instructions)
    if not found:
        return
    if found["name"] in servers if found["module"] == "mcp" else module_file(folder, found["module"]):
        line = agent.instructions.count("\n", 0, found.start()) + 1
        cause = f"`tools:` is inside the text of `instructions`, so {name} has no tools."
        yield line, f"{cause} Indent it as far as `instructions:`."
