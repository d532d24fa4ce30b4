"""turnlog turns"""

from datetime import UTC, datetime
from typing import Annotated, get_args

import asyncpg
import typer

from turnlog.domain.calls import CallKey, CodeKey, ToolKey
from turnlog.domain.codec import Json, clean
from turnlog.domain.errors import Unavailable
from turnlog.domain.turns import Turn, TurnStatus
from turnlog.engine.pending import pending
from turnlog.store.database import Database
from turnlog.store.queries.later_facts import ratings_of
from turnlog.store.queries.turn_list import TurnFilters, find_turns
from turnlog.store.read import load
from turnlog_cli.arguments import Score, Since, checked_score, chosen_names, moment_given
from turnlog_cli.operating import with_database
from turnlog_cli.output import AsJson, note, note_more_than, print_json, print_table, shortened
from turnlog_cli.terminal import command_line

STATUSES: tuple[str, ...] = tuple(status for status in get_args(TurnStatus) if status != "queued")
_COMMENT_CHARS = 200
app = command_line()


def _awaited_call(turn: Turn, call: CallKey) -> Json:
    tool = turn.steps[call.step_id].tool_call(call).name if isinstance(call, ToolKey) else None
    kind = {ToolKey: "tool", CodeKey: "code"}.get(type(call), "model")
    return {"kind": kind, "agent": turn.agent_of(call), "tool": tool, "call": str(call), "claims": turn.attempt(call)}


def _awaited(turn: Turn) -> list[Json]:
    awaited = [_awaited_call(turn, call) for call in pending(turn)]
    for wait in turn.open_approvals:
        awaited.append(
            {"kind": "approval", "approvalId": wait.request.approval_id, "expiresAt": wait.request.expires_at}
        )
    if question := turn.open_question:
        awaited.append({"kind": "question", "questionId": question.id, "expiresAt": question.expires_at})
    return awaited or [{"kind": "orchestrator"}]


async def _view(database: Database, row: asyncpg.Record) -> Json:
    awaits: list[Json] = []
    if row["last_version"] is None:
        try:
            state = await load(database, row["conversation_id"])
            awaits = _awaited(state.turn) if state and state.turn and state.turn.id == row["id"] else []
        except Unavailable as error:
            if error.code != "projection.damaged":
                raise
            awaits = [{"kind": "replay"}]
    return {
        "conversationId": row["conversation_id"],
        "turnId": row["id"],
        "owner": row["owner"],
        "user": row["end_user"],
        "workflow": row["workflow"],
        "workflowVersion": row["workflow_version"],
        "status": row["status"],
        "startedAt": row["started_at"],
        "ageSeconds": max(round((datetime.now(UTC) - row["started_at"]).total_seconds(), 1), 0),
        "awaits": awaits,
    }


async def _with_feedback(database: Database, turn: Json, score: int) -> Json:
    ratings = await ratings_of(database, turn["conversationId"], [turn["turnId"]])
    given = [{"score": each.score, "comment": each.comment, "user": each.user} for each in ratings]
    return turn | {"feedback": [each for each in given if each["score"] == score]}


def _age(seconds: float) -> str:
    for size, unit in ((86400, "d"), (3600, "h"), (60, "m")):
        if seconds >= 2 * size:
            return f"{seconds // size:.0f}{unit}"
    return f"{seconds:.0f}s"


def _told(awaited: Json) -> str:
    match awaited["kind"]:
        case "model" | "code":
            return f"{awaited['kind']} for {awaited['agent']}"
        case "tool":
            return f"tool {awaited['tool']} for {awaited['agent']}"
        case "approval":
            return f"approval {awaited['approvalId']} until {awaited['expiresAt']:%Y-%m-%dT%H:%M}Z"
        case "question":
            return f"an answer until {awaited['expiresAt']:%Y-%m-%dT%H:%M}Z"
        case "replay":
            return "turnlog replay: its projection is damaged"
        case _:
            return "an orchestrator"


def _last_cell(turn: Json) -> str:
    """A turn with feedback has ended, so its comments take the place of what it awaits."""
    if "feedback" in turn:
        return " | ".join(shortened(each["comment"], _COMMENT_CHARS) for each in turn["feedback"] if each["comment"])
    return ", ".join(map(_told, turn["awaits"]))


def _row(turn: Json) -> list[str]:
    # One that was cancelled in the queue has no version.
    workflow = f"{turn['workflow']}@{turn['workflowVersion']}".removesuffix("@")
    what = [turn["conversationId"], turn["turnId"][:8], workflow]
    return [*what, turn["status"], _age(turn["ageSeconds"]), _last_cell(turn)]


@app.command()
def turns(
    status: Annotated[list[str] | None, typer.Option(metavar="S", help=f"Any of {', '.join(STATUSES)}.")] = None,
    since: Since = None,
    score: Score = None,
    workflow_version: Annotated[str | None, typer.Option(metavar="V", help="A hash, or its start.")] = None,
    user: Annotated[str | None, typer.Option(metavar="U", help="Only this end user's.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=1_000_000)] = 100,
    as_json: AsJson = False,
) -> None:
    """List unfinished turns, oldest first, with what each awaits; then the latest that have ended."""
    statuses = chosen_names(status or STATUSES, STATUSES, "status")
    filters = TurnFilters(statuses, moment_given(since), clean(workflow_version), clean(user), checked_score(score))

    async def show(database: Database) -> None:
        rows = await find_turns(database, filters, limit + 1)
        views = [await _view(database, row) for row in rows[:limit]]
        if score:
            views = [await _with_feedback(database, view, score) for view in views]
        if as_json:
            print_json(views)
        elif views:
            head = ["CONVERSATION", "TURN", "WORKFLOW", "STATUS", "AGE", "COMMENT" if score else "AWAITS"]
            print_table([head, *map(_row, views)])
        else:
            note("There are no such turns.")
        if len(rows) > limit:
            note_more_than(limit)

    with_database(show)
