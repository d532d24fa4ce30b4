"""Turns across all conversations, for operators."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import asyncpg
from sqlalchemy import ColumnElement, Text, cast, exists, func, or_, select

from turnlog.store.database import Database, among
from turnlog.store.tables import conversations, feedback, turns

UNFINISHED = ("running", "waiting")
_t, _c = turns.c, conversations.c
_TURNS = select(turns, _c.workflow, _c.owner, _c.end_user).join(conversations, _c.id == _t.conversation_id)
_OPEN = (_c.due_at.is_not(None), _c.status != "idle", _t.last_version.is_(None))


class TurnFilters(NamedTuple):
    statuses: Collection[str]
    since: datetime | None = None
    workflow_version: str | None = None
    user: str | None = None
    score: int | None = None
    workflows: Collection[str] | None = None
    ids: Sequence[str] = ()
    """Of conversations or of turns."""
    only_own: bool = False
    """Leave out those that a fork has copied."""


def _conditions(filters: TurnFilters) -> Iterator[ColumnElement[bool]]:
    yield or_(*(_t.status == status for status in filters.statuses))
    if filters.user is not None:
        yield _c.end_user == filters.user
    if filters.since:
        yield _t.started_at >= filters.since
    if filters.workflow_version is not None:
        yield _t.workflow_version.startswith(filters.workflow_version, autoescape=True)
    if filters.score is not None:
        f = feedback.c
        yield exists().where(
            f.conversation_id == _c.id, f.turn_id == _t.id, f.score == filters.score, f.version > _c.own_from
        )
    if filters.workflows is not None:
        yield or_(*(_c.workflow == name for name in filters.workflows))
    if filters.ids:
        yield or_(among(_t.conversation_id, filters.ids), among(_t.id, filters.ids))
    if filters.only_own:
        yield _t.first_version > _c.own_from


async def find_turns(database: Database, filters: TurnFilters, limit: int) -> list[asyncpg.Record]:
    """Unfinished turns, oldest first; then those that have ended, latest first."""
    query, statuses = _TURNS.where(*_conditions(filters)), filters.statuses
    found = await database.fetch(query.where(*_OPEN).order_by(_t.started_at).limit(limit))
    if len(found) < limit and {*statuses} - {*UNFINISHED}:
        ended = query.where(_t.last_version.is_not(None)).order_by(_t.started_at.desc(), _t.conversation_id)
        found += await database.fetch(ended.limit(limit - len(found)))
    return found


async def count_unfinished(database: Database) -> dict[str, int]:
    query = _TURNS.with_only_columns(_t.status, func.count()).where(*_OPEN).group_by(_t.status)
    return dict.fromkeys(UNFINISHED, 0) | {row[0]: row[1] for row in await database.fetch(query)}


async def conversation_of_turn(database: Database, turn_id: str) -> str | None:
    """Forks share turns' ids, and cancel their copies of unfinished ones. This gives one in which it ran furthest."""
    query = select(_t.conversation_id).where(_t.id == turn_id)
    length = _t.last_version - _t.first_version
    rows = await database.fetch(query.order_by(length.desc().nulls_first()).limit(1))
    return rows[0][0] if rows else None


async def latest_turn(database: Database, conversation_id: str, start: str) -> str | None:
    """The id of the conversation's latest turn whose id has this start."""
    query = select(_t.id).where(
        _t.conversation_id == conversation_id, cast(_t.id, Text).startswith(start, autoescape=True)
    )
    rows = await database.fetch(query.order_by(_t.first_version.desc()).limit(1))
    return rows[0][0] if rows else None
