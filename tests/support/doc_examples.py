"""The fenced examples of a page under docs/, and a way to run them."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

DOCS = Path(__file__).parents[2] / "docs"
_PROGRAMS = {
    "sh": ["bash", "-euo", "pipefail", "-c"],
    "python": [sys.executable, "-c"],
    "js": ["node", "--input-type=module", "-e"],
}


class Example(NamedTuple):
    heading: str
    language: str
    code: str

    def run(self, cwd, **environment):
        """Its standard output. It must succeed, and has only PATH, with this Python first, and `environment`."""
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        options = {"cwd": cwd, "env": {"PATH": path, **environment}, "stdin": subprocess.DEVNULL, "timeout": 120}
        done = subprocess.run([*_PROGRAMS[self.language], self.code], capture_output=True, text=True, **options)
        assert done.returncode == 0, f"{self.heading}:\n{done.stdout}\n{done.stderr}"
        return done.stdout


def examples(page, language=None):
    """`page` is relative to docs/, as in "api.md" or "../README.md"."""
    tokens, found, heading = MarkdownIt().parse((DOCS / page).read_text()), [], ""
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            heading = tokens[index + 1].content
        elif token.type == "fence" and language in (None, token.info):
            found.append(Example(heading, token.info, token.content))
    return found


def example(page, heading, language):
    """The examples in one language under one heading, joined."""
    parts = [found.code for found in examples(page, language) if found.heading == heading]
    assert parts, f"{page} has no {language} example under {heading!r}"
    return Example(heading, language, "\n".join(parts))


def example_files(*pages):
    """By path, the examples that are files. The first line of each names the file."""
    found = (each for page in pages for each in examples(page) if each.language != "sh")
    return {each.code.splitlines()[0].removeprefix("# "): each.code for each in found}
