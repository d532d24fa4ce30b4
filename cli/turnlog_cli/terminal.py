"""What every command shares: how it is declared, and how other people's text reaches a terminal."""

import re
from collections.abc import Mapping
from typing import Any

import typer

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Text with no control characters but tab and newline, so that it cannot drive the terminal."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def command_line(summary: str | None = None) -> typer.Typer:
    """Each command's module has one of these, named `app`."""
    return typer.Typer(help=summary, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def retry_notice(data: Mapping[str, Any]) -> str:
    plan = "tries again" if data["until"] is None else "waits for the provider"
    return f"{data['agent'] or 'The router'} {plan}: {data['error']}"
