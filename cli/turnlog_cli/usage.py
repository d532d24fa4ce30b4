"""turnlog usage"""

from turnlog.requests import UsageKey
from turnlog.store.database import Database
from turnlog.store.queries.usage import usage_by
from turnlog.store.scope import Scope
from turnlog.views import UsageRow
from turnlog_cli.arguments import Owner, Since, check_owner, moment_given
from turnlog_cli.operating import with_database
from turnlog_cli.output import AsJson, counted, money, note, print_json, print_table
from turnlog_cli.terminal import command_line

app = command_line()


def _row(row: UsageRow) -> list[str]:
    counts = ["-" if count is None else f"{count:,}" for count in (row.calls, row.input, row.cached, row.output)]
    cost = money(row.cost)
    if row.cost is None and row.known_cost:
        cost = f"{money(row.known_cost)} and {counted(row.unpriced_calls, 'call')} of unknown price"
    return [row.key or "-", *counts, cost]


@app.command()
def usage(
    by: UsageKey = "day",
    since: Since = None,
    owner: Owner = None,
    as_json: AsJson = False,
) -> None:
    """Sum up model calls, tokens and cost."""
    start = moment_given(since)
    check_owner(owner)

    async def show(database: Database) -> None:
        rows = await usage_by(database, Scope(owner) if owner else None, by, start)
        if as_json:
            print_json([row.model_dump(by_alias=True) for row in rows])
        elif rows:
            print_table([[by.upper(), "CALLS", "INPUT", "CACHED", "OUTPUT", "COST"], *map(_row, rows)])
        else:
            note("There are no such calls.")

    with_database(show)
