"""What the operators' commands print: lines, tables, JSON and progress bars."""

import re
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Annotated

import typer

from turnlog.domain import codec
from turnlog.store.scan import OnProgress
from turnlog_cli.terminal import printable

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
# JSON allows these unescaped, but they drive terminals or end lines for some readers.
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029]")
# These would end a row, or turn the rest of it around.
_BREAKS_A_ROW = re.compile("[\u2028-\u202e\u2066-\u2069]")


def print_json(value: object) -> None:
    """One line of UTF-8, whatever the locale."""
    data = codec.encode(value)
    if not data.isascii() or b"\x7f" in data:
        data = _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", data.decode()).encode()
    sys.stdout.buffer.write(data + b"\n")


def one_line(text: object) -> str:
    return _BREAKS_A_ROW.sub("\ufffd", printable(str(text))).replace("\n", "\\n").replace("\t", " ")


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def note(text: str) -> None:
    print(one_line(text), file=sys.stderr)


def note_more_than(limit: int) -> None:
    note(f"There are more than these {limit:,}. Raise --limit to see them.")


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def money(dollars: float | None) -> str:
    if dollars is None:
        return "unknown"
    return f"${dollars:,.2f}" if dollars >= 1 or not dollars else f"${dollars:.6f}".rstrip("0").ljust(5, "0")


def print_table(rows: Sequence[Sequence[object]]) -> None:
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


@asynccontextmanager
async def progress(
    label: str, total: Callable[[], Awaitable[int | None]], shown: bool = True
) -> AsyncIterator[OnProgress]:
    """A bar on standard error, if that is a terminal. Only then is the total worked out."""
    if not (shown and sys.stderr.isatty()):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, soft_wrap=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(label, total=await total() or None)
        yield lambda amount: bar.advance(task, amount)
