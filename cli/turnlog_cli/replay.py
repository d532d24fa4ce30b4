"""turnlog replay"""

from typing import Annotated

import typer

from turnlog.domain.codec import Json
from turnlog.store.database import Database
from turnlog.store.maintenance.replay import replay
from turnlog.store.scan import event_count, id_batches
from turnlog.store.tables import ID_COLUMNS
from turnlog_cli.arguments import Ids
from turnlog_cli.operating import known_ids, with_database
from turnlog_cli.output import AsJson, counted, one_line, print_json, progress
from turnlog_cli.terminal import command_line

app = command_line()


async def _replay(database: Database, typed: list[str], check: bool, as_json: bool) -> bool:
    ids = await known_ids(database, typed, logs_only=False)
    logs = events = differences = broken = 0
    verdict = "differs" if check else "rebuilt"
    listed: Json = {"different": [], "broken": []}
    async with progress("Checking" if check else "Replaying", lambda: event_count(database, ids)) as advance:
        async for batch in id_batches(database, ids, ID_COLUMNS):
            async for found in replay(database, batch, not check, advance):
                logs, events = logs + found.logs, events + found.events
                differences, broken = differences + len(found.different), broken + len(found.broken)
                if as_json:
                    listed["different"] += [{"id": id_, "tables": sorted(t)} for id_, t in found.different.items()]
                    listed["broken"] += [{"id": id_, "error": error} for id_, error in found.broken.items()]
                    continue
                for id_, tables in found.different.items():
                    print(f"{id_}  {verdict}: {', '.join(sorted(tables))}")
                for id_, error in found.broken.items():
                    print(f"{id_}  bad log: {one_line(error)}")
    if as_json:
        print_json({"conversations": logs, "events": events, "repaired": not check, **listed})
    else:
        outcome = f"{differences:,} {'different' if check else 'rebuilt'}, {counted(broken, 'bad log')}"
        print(f"{counted(logs, 'conversation')}, {counted(events, 'event')}: {outcome}.")
    return not (broken or (check and differences))


@app.command()
def command(
    ids: Ids = None,
    check: Annotated[bool, typer.Option("--check", help="Change nothing; exit 1 on any difference.")] = False,
    as_json: AsJson = False,
) -> None:
    """Rebuild the projections from the log. Safe under traffic; calls no model or tool. Exits 1 on a bad log."""
    if not with_database(lambda database: _replay(database, ids or [], check, as_json)):
        raise typer.Exit(1)
