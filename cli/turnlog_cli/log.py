"""turnlog log"""

import asyncio
import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import aclosing
from typing import Annotated, TextIO

import typer

from turnlog.domain.codec import Json, as_text
from turnlog.domain.errors import Invalid, NotFound
from turnlog.domain.events import LAST_VERSION
from turnlog.store.database import Database
from turnlog.store.existence import existing
from turnlog.store.maintenance.export import export_logs, read_lines
from turnlog.store.maintenance.importing import import_logs
from turnlog.store.read import PAGE
from turnlog.store.scan import OnProgress, event_count
from turnlog_cli.arguments import Ids
from turnlog_cli.operating import known_ids, with_database
from turnlog_cli.output import AsJson, counted, note, one_line, print_json, progress
from turnlog_cli.prompts import prompt
from turnlog_cli.terminal import command_line

_POLL_SECONDS = 0.2
app = command_line("Show, export and import the event log.")
app.command()(prompt)


def _print_event(line: Json) -> None:
    place = f"{line['version']:>5}  {line['at']:%Y-%m-%dT%H:%M:%S}Z  {(line['turnId'] or '-')[:8]:<8}"
    print(one_line(f"{place}  {line['type']!s:<20}  {as_text(line['data'])}"))


async def _show(database: Database, typed: str, at: int | None, follow: bool, as_json: bool) -> None:
    [conversation_id] = await known_ids(database, [typed])
    if at and not follow and not await read_lines(database, conversation_id, at - 1, 1):
        raise NotFound("version.not_found", f"The conversation has not reached version {at}.")
    after, until = 0, at or LAST_VERSION
    while after < until:
        lines = await read_lines(database, conversation_id, after, PAGE)
        for line in lines:
            if (after := line["version"]) <= until:
                (print_json if as_json else _print_event)(line)
        if len(lines) < PAGE and after < until:
            if not follow:
                return
            sys.stdout.flush()
            if not lines and not await existing(database, [conversation_id]):
                note("The conversation was deleted.")
                return
            await asyncio.sleep(_POLL_SECONDS)


@app.command()
def show(
    id: str,
    at: Annotated[int | None, typer.Option(min=1, max=LAST_VERSION, metavar="VERSION", help="Stop here.")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on printing new events.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print a conversation's events, one a line."""
    with_database(lambda database: _show(database, id, at, follow, as_json))


async def _export(database: Database, typed: list[str]) -> None:
    ids = await known_ids(database, typed)
    bar = progress("Exporting", lambda: event_count(database, ids), shown=not sys.stdout.isatty())
    async with bar as advance, aclosing(export_logs(database, ids)) as pages:
        async for lines in pages:
            for line in lines:
                print_json(line)
            advance(sum(line["kind"] == "event" for line in lines))
    sys.stdout.flush()
    note(f"Exported {counted(line['conversations'], 'conversation')}.")


@app.command()
def export(ids: Ids = None, as_json: Annotated[bool, typer.Option("--json", hidden=True)] = True) -> None:
    """Print conversations as JSON Lines, with the workflow definitions that they name."""
    with_database(lambda database: _export(database, ids or []))


def _counting(file: TextIO, advance: OnProgress) -> Iterator[str]:
    while texts := file.readlines(2**16):
        yield from texts
        advance(sum(len(text.encode()) for text in texts))


async def _import(database: Database, path: str, as_json: bool) -> bool:
    counts: Counter[str] = Counter()
    report: Json = {"skipped": [], "cancelled": [], "refused": [], "error": None}
    said = {"skipped": "it is here already", "cancelled": "its turn was unfinished"}

    async def size() -> int:
        return os.fstat(file.fileno()).st_size

    # A byte that is not UTF-8 fails its line's checksum, and so gets a line number.
    with open(sys.stdin.fileno() if path == "-" else path, encoding="utf-8-sig", errors="replace") as file:
        try:
            async with progress("Importing", size) as advance:
                async for id_, outcome, error in import_logs(database, _counting(file, advance)):
                    counts[outcome] += 1
                    if outcome != "imported" and as_json:
                        report[outcome].append({"id": id_, "error": error} if error else id_)
                    elif outcome != "imported":
                        print(f"{id_}  {outcome}: {one_line(error or said[outcome])}")
        except Invalid as damage:
            report["error"] = {"code": damage.code, "error": damage.error, **damage.details}
    imported = counts["imported"] + counts["cancelled"]
    if as_json:
        print_json({"imported": imported, **report})
    else:
        left_out = f"{counts['skipped']:,} skipped, {counts['refused']:,} refused"
        print(f"Imported {counted(imported, 'conversation')}; {left_out}.")
    if report["error"]:
        sys.stdout.flush()
        note(f"turnlog: {'standard input' if path == '-' else path}, {report['error']['error']}")
    return not (report["error"] or counts["refused"])


@app.command("import")
def import_(
    file: Annotated[str, typer.Argument(help="An export, or - for standard input.")], as_json: AsJson = False
) -> None:
    """Store an export's conversations. Overwrites nothing, and ends unfinished turns as cancelled."""
    if not with_database(lambda database: _import(database, file, as_json)):
        raise typer.Exit(1)
