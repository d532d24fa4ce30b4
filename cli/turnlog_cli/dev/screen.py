"""What `turnlog dev` prints."""

import json
import sys
from contextlib import suppress
from pathlib import Path
from shlex import quote
from typing import Literal

from turnlog.domain.codec import Json
from turnlog.settings import Environment, WorkflowSettings
from turnlog_cli.dev.running import default_data
from turnlog_cli.dev.sources import is_workflow
from turnlog_cli.terminal import printable

_DEMO = """a demo with canned answers. For a real model, set OPENAI_API_KEY, ANTHROPIC_API_KEY or another
             provider's key (or OPENAI_BASE_URL and TURNLOG_MODEL), here or in .env, and start again."""


_LEVELS = ["debug", "info", "warning", "error"]


class Verbosity(Environment):
    """The services' log settings, with the defaults that suit a terminal."""

    log_level: Literal["debug", "info", "warning", "error"] = "warning"
    log_format: Literal["json", "text"] = "text"

    def shows(self, entry: Json) -> bool:
        return entry["level"] not in _LEVELS[: _LEVELS.index(self.log_level)]

    def render(self, entry: Json) -> str:
        if self.log_format == "json":
            return json.dumps(entry)
        plain = ("timestamp", "service", "level", "event", "frames")
        ids = [f"{name}={value}" for name, value in entry.items() if name not in plain]
        return "\n    ".join([" ".join([f"{entry['level']}: {entry['event']}", *ids]), *entry.get("frames", [])])


def say(text: str) -> None:
    with suppress(OSError):  # A closed terminal must not get in the way of stopping.
        sys.stdout.write(printable(text) + "\n")
        sys.stdout.flush()


def banner(port: int, model: str | None, workflows: Path | None, data: Path, ephemeral: bool) -> str:
    url = f"http://127.0.0.1:{port}"
    served = f"those in {workflows}, reloaded on change"
    if WorkflowSettings.read().bundled:
        served = f"the bundled ones and {served}" if workflows else "the bundled ones; add yours with --workflows DIR"
    chat = "turnlog chat" if port == 8000 else f"turnlog chat --url {url}"
    if workflows:
        chat += f" --workflow {workflows.name if is_workflow(workflows) else 'NAME'}"
    elsewhere = "" if data == default_data().resolve() else f"TURNLOG_DATA={quote(str(data))} "
    return f"""
turnlog is ready at {url}

  API        {url}/docs (this machine only, no key needed)
  Model      {model or _DEMO}
  Workflows  {served}
  Data       {data}{" (deleted on exit)" if ephemeral else ""}
  Chat       {chat}
  Operate    {elsewhere}turnlog status (also turns, log, replay, keys)

Ctrl-C stops everything.
"""
