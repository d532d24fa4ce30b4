"""Pages of conversations and approvals."""

from datetime import datetime

import asyncpg
from sqlalchemy import func, select, tuple_

from turnlog.store.database import Database
from turnlog.store.scope import Scope
from turnlog.store.tables import approvals, conversations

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


async def list_approvals(database: Database, scope: Scope, limit: int, after: Place | None) -> list[asyncpg.Record]:
    a = approvals.c
    query = select(a.expires_at, a.id, a.view).join(conversations, conversations.c.id == a.conversation_id)
    query = query.where(scope.condition(), a.open, a.expires_at > func.now())
    if after:
        query = query.where(tuple_(a.expires_at, a.id) > after)
    return await database.fetch(query.order_by(a.expires_at, a.id).limit(limit))
