"""Pages of conversations, turns and approvals."""

from datetime import datetime

import asyncpg
from sqlalchemy import func, select, tuple_

from turnlog.domain.turns import Turn, fold_turns
from turnlog.store.database import Database
from turnlog.store.read import read_records
from turnlog.store.scope import Scope
from turnlog.store.tables import approvals, conversations, turns

Place = tuple[datetime, str]
"""The time and id of the last row of the page before."""


async def list_conversations(
    database: Database,
    scope: Scope,
    limit: int,
    after: Place | None = None,
    title_has: str | None = None,
    **equal: str | None,
) -> list[asyncpg.Record]:
    c = conversations.c
    query = select(c.id, c.title, c.workflow, c.last_activity).where(scope.condition(), ~c.one_shot)
    query = query.where(*(c[name] == value for name, value in equal.items() if value is not None))
    if title_has:
        query = query.where(c.title.icontains(title_has, autoescape=True))
    if after:
        query = query.where(tuple_(c.last_activity, c.id) < after)
    return await database.fetch(query.order_by(c.last_activity.desc(), c.id.desc()).limit(limit))


async def list_turns(
    database: Database, conversation_id: str, limit: int, after: int | None, backwards: bool
) -> list[Turn]:
    """The turns beyond the one whose first version is `after`."""
    first = turns.c.first_version
    query = select(first, turns.c.last_version).where(turns.c.conversation_id == conversation_id)
    if after is not None:
        query = query.where(first < after if backwards else first > after)
    spans = sorted(map(tuple, await database.fetch(query.order_by(first.desc() if backwards else first).limit(limit))))
    if not spans:
        return []
    found = fold_turns(await read_records(database, conversation_id, spans[0][0] - 1, spans[-1][1]))[: len(spans)]
    return found[::-1] if backwards else found


async def list_approvals(database: Database, scope: Scope, limit: int, after: Place | None) -> list[asyncpg.Record]:
    a = approvals.c
    query = select(a.expires_at, a.id, a.view).join(conversations, conversations.c.id == a.conversation_id)
    query = query.where(scope.condition(), a.open, a.expires_at > func.now())
    if after:
        query = query.where(tuple_(a.expires_at, a.id) > after)
    return await database.fetch(query.order_by(a.expires_at, a.id).limit(limit))
