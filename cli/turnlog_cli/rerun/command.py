"""turnlog rerun"""

from collections import Counter
from contextlib import aclosing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from turnlog.domain.errors import Invalid, NotFound, TurnlogError
from turnlog.domain.events import LAST_VERSION
from turnlog.rerun.results import TurnResult
from turnlog.rerun.runner import Rerun, Skipped
from turnlog.rerun.sources import STATUSES, Chosen, InExport, InPostgres, Source
from turnlog.store.queries.turn_list import TurnFilters
from turnlog.workflow.definition import Definition
from turnlog.workflow.loading.catalog import read_workflows
from turnlog.workflow.mistakes import refuse
from turnlog_cli.arguments import Score, Since, checked_score, moment_given, typed_id
from turnlog_cli.operating import run_command, with_database
from turnlog_cli.output import AsJson, counted, money, note, print_json, print_table, progress, shortened
from turnlog_cli.rerun.live_model import LiveModel
from turnlog_cli.terminal import command_line

_CELL_CHARS = 40
app = command_line()


def _definitions(path: Path) -> dict[str, Definition]:
    workflows, mistakes = read_workflows(path)
    refuse(mistakes)
    if not workflows:
        raise Invalid("workflow.none", f"{path} holds no NAME.yaml or NAME/workflow.yaml.")
    return {name: workflow.definition for name, workflow in workflows.items()}


async def _choose(source: Source, filters: TurnFilters, limit: int) -> Chosen:
    found = await source.choose(filters, limit)
    if not found:  # A check that looks at nothing must not pass.
        workflows = ", ".join(filters.workflows or ())
        raise NotFound("turn.not_found", f"No turn of {workflows} that has ended is among those chosen.")
    for id_ in sorted({*filters.ids}.difference(*found)):
        note(f"No turn was chosen for {id_}.")
    one_of_each = {turn_id: conversation_id for conversation_id, turn_id in found}  # Forks hold copies.
    return [(conversation_id, turn_id) for turn_id, conversation_id in one_of_each.items()]


async def _results(
    source: Source, definitions: dict[str, Definition], chosen: Chosen, dry_run: bool
) -> tuple[list[TurnResult], TurnlogError | None]:
    """With the error that cut them short, if any: what has been paid for is still shown."""

    async def total() -> int:
        return len(chosen)

    results, skipped = list[TurnResult](), Counter[str]()
    try:
        async with aclosing(LiveModel(source)) as model, progress("Rerunning", total) as advance:
            async for result in Rerun(source, definitions, None if dry_run else model.ask).results(chosen):
                advance(1)
                if isinstance(result, Skipped):
                    skipped[result.cause] += 1
                else:
                    results.append(result)
    except TurnlogError as error:
        if not any(result.new_calls for result in results):
            raise
        note(f"Stopped after {len(results):,} of {counted(len(chosen), 'turn')}.")
        return results, error
    for cause, count in skipped.items():
        note(f"Skipped {counted(count, 'turn')}: {cause}.")
    if not results:
        raise NotFound("turn.not_found", "None of the chosen turns can be compared.")
    return results, None


def _headline(results: list[TurnResult]) -> str:
    verdicts = ", ".join(f"{count:,} {verdict}" for verdict, count in Counter(each.verdict for each in results).items())
    costs, calls = [each.spent for each in results], sum(each.new_calls for each in results)
    spent = None if None in costs else sum(filter(None, costs))
    paid = f"{counted(calls, 'new model call')}, cost {money(spent)}." if calls else "No model was called."
    return f"{counted(len(results), 'turn')}: {verdicts}. {paid}"


def _row(result: TurnResult) -> list[str]:
    before, after = result.before, result.after
    told = {
        "status": f"{before.error_code or before.status} > {after.error_code or after.status}",
        "route": f"route {before.route} > {after.route}",
        "tool calls": f"tool calls ({len(before.tool_calls)} > {len(after.tool_calls)})",
        "asked": f"approvals and questions ({len(before.asked)} > {len(after.asked)})",
    }
    what = "; ".join([*(told.get(name, name) for name in result.changes), *filter(None, [result.cause])])
    cost = f"{money(before.cost)} > {money(after.cost)}" if result.verdict == "changed" else money(before.cost)
    return [result.turn_id, shortened(result.message, _CELL_CHARS), result.verdict, cost, what]


@app.command()
def rerun(
    workflows: Annotated[Path, typer.Option(metavar="DIR", help="The changed workflow files.")],
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="Conversations or turns.")] = None,
    export: Annotated[Path | None, typer.Option("--from", dir_okay=False, help="Read an export, not Postgres.")] = None,
    since: Since = None,
    score: Score = None,
    limit: Annotated[
        int, typer.Option(min=1, max=LAST_VERSION, show_default=False, help="Only the latest.")
    ] = LAST_VERSION,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Call no model: count what would change.")] = False,
    as_json: AsJson = False,
    report: Annotated[Path | None, typer.Option(dir_okay=False, metavar="FILE.html", help="Write a page.")] = None,
) -> None:
    """Run recorded turns on changed workflow files. Only changed model calls are made; no tool runs."""
    definitions, named = _definitions(workflows), [typed_id(each) for each in ids or ()]
    only_own = not named and score is None  # A fork's copy counts if it is named, or was rated there.
    filters = TurnFilters(
        STATUSES, moment_given(since), score=checked_score(score), workflows=definitions, ids=named, only_own=only_own
    )
    if report and not report.parent.is_dir():
        raise Invalid("file.unusable", f"--report: there is no folder {report.parent}.")

    async def from_source(source: Source) -> bool:
        results, error = await _results(source, definitions, await _choose(source, filters, limit), dry_run)
        differing = [result for result in results if result.verdict != "same"]
        if as_json:
            print_json(results)
        else:
            if differing:
                print_table([["TURN", "MESSAGE", "RESULT", "COST", "WHAT"], *map(_row, differing)])
            print(_headline(results))
        if report:
            from turnlog_cli.rerun.report import report_page

            report.write_text(report_page(_headline(results), differing), encoding="utf-8")
        if error:
            raise error
        return bool(differing)

    if export is None:
        differs = with_database(lambda database: from_source(InPostgres(database)))
    else:
        with TemporaryDirectory() as folder:
            differs = run_command(from_source(InExport(export, Path(folder))))
    raise typer.Exit(int(differs))
