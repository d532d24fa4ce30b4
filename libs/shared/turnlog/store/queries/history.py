"""Completed turns with their texts, which the projection holds only as references into the log."""

from sqlalchemy import ColumnElement, ScalarSelect, bindparam, or_, select

from turnlog.context.memory import Exchange
from turnlog.domain.events import text_of
from turnlog.domain.state import Conversation
from turnlog.store.database import Database, Query
from turnlog.store.event_rows import STORED, decode_event
from turnlog.store.tables import events, turns


def _event(version: ColumnElement[int], *conditions: ColumnElement[bool]) -> ScalarSelect[object]:
    same = events.c.conversation_id == turns.c.conversation_id
    return select(STORED).where(same, events.c.version == version, *conditions).scalar_subquery()


_SHOWN = or_(turns.c.plan_number.is_(None), turns.c.plan_number > bindparam("superseded"))
_TURNS = (
    select(turns.c.first_version, _event(turns.c.first_version))
    .where(turns.c.conversation_id == bindparam("id"))
    .where(turns.c.first_version >= bindparam("start"), turns.c.first_version < bindparam("stop"))
    .where(turns.c.number <= bindparam("completed"))
    .order_by(turns.c.first_version)
)
_HISTORY = Query(
    _TURNS.add_columns(turns.c.number, turns.c.id, turns.c.plan_number, _event(turns.c.answer_version, _SHOWN))
)
_REFINEMENTS = Query(_TURNS.where(turns.c.plan_number > 1))


async def read_history(
    database: Database, state: Conversation, superseded: int = 0, start: int = 0, stop: int | None = None
) -> dict[int, Exchange]:
    """The turns that began in a range of versions, oldest first, by version. The first `superseded` plans are None."""
    if not state.completed_turns:
        return {}
    span = {"start": start, "stop": stop or state.version, "completed": state.completed_turns}
    rows = await database.fetch(_HISTORY, id=state.id, superseded=superseded, **span)
    return {
        version: Exchange(
            number, turn_id, text_of(decode_event(message)), answer and text_of(decode_event(answer)), plan is not None
        )
        for version, message, number, turn_id, plan, answer in rows
    }


async def read_refinements(database: Database, state: Conversation, start: int, stop: int) -> dict[int, str]:
    """The same for the messages that produced a plan other than the first."""
    rows = await database.fetch(_REFINEMENTS, id=state.id, start=start, stop=stop, completed=state.completed_turns)
    return {version: text_of(decode_event(message)) for version, message in rows}
