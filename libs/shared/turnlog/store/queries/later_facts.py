"""What has become of turns since their own events: background approvals' ends, feedback, and replacement."""

from collections.abc import Sequence

from msgspec.structs import replace
from sqlalchemy import ColumnElement, exists, select

from turnlog.domain.conversations import Conversation
from turnlog.domain.events import ApprovalSettled, TurnRated
from turnlog.domain.turns import Turn
from turnlog.domain.wait_events import with_settlement
from turnlog.store.database import Database, among
from turnlog.store.read import read_events
from turnlog.store.tables import approvals, feedback, replacements

_r = replacements.c


def not_replaced(
    conversation_id: ColumnElement[str], turn_version: ColumnElement[int], as_of: ColumnElement[int] | None = None
) -> ColumnElement[bool]:
    """For the turn with this first version; now, or when the log was at `as_of`."""
    covers = exists().where(
        _r.conversation_id == conversation_id, _r.until_version > turn_version, _r.from_version <= turn_version
    )
    return ~(covers if as_of is None else covers.where(_r.version <= as_of))


async def _with_settlements(database: Database, conversation_id: str, turn: Turn) -> Turn:
    ids = [wait.id for wait in turn.approvals if wait.request.background]
    if not ids:
        return turn
    a = approvals.c
    rows = await database.fetch(select(a.settled_version).where(a.conversation_id == conversation_id, among(a.id, ids)))
    for version, event in (await read_events(database, conversation_id, [row[0] for row in rows if row[0]])).items():
        assert isinstance(event, ApprovalSettled)
        turn = with_settlement(turn, event, version)
    return turn


async def ratings_of(database: Database, conversation_id: str, turn_ids: Sequence[str]) -> list[TurnRated]:
    """The latest of the owner and of the end user, for each of these turns."""
    f = feedback.c
    query = select(f.version).where(f.conversation_id == conversation_id, among(f.turn_id, turn_ids))
    events = await read_events(database, conversation_id, sorted(row[0] for row in await database.fetch(query)))
    return [event for event in events.values() if isinstance(event, TurnRated)]


async def _with_feedback(database: Database, conversation_id: str, turns: Sequence[Turn]) -> list[Turn]:
    ratings = await ratings_of(database, conversation_id, [turn.id for turn in turns])
    return [replace(turn, feedback=tuple(each for each in ratings if each.turn_id == turn.id)) for turn in turns]


async def with_later_facts(database: Database, state: Conversation, turns: Sequence[Turn]) -> list[Turn]:
    turns = [await _with_settlements(database, state.id, turn) for turn in turns]
    if state.has_feedback:
        turns = await _with_feedback(database, state.id, turns)
    if not (state.replacements and turns):
        return turns
    starts = [turn.first_version for turn in turns]
    overlapping = (_r.conversation_id == state.id, _r.until_version > min(starts), _r.from_version <= max(starts))
    rows = await database.fetch(select(replacements).where(*overlapping).order_by(_r.until_version))

    def replaced_by(turn: Turn) -> str | None:
        covering = (row["turn_id"] for row in rows if row["from_version"] <= turn.first_version < row["until_version"])
        return None if turn.status == "queued" else next(covering, None)

    return [replace(turn, replaced_by=replaced_by(turn)) for turn in turns]
