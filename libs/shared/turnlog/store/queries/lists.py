"""Pages of conversations and approvals."""

from datetime import datetime

import asyncpg
from sqlalchemy import func, select, tuple_

from turnlog.requests import ConversationFilters
from turnlog.store.database import Database
from turnlog.store.scope import Scope
from turnlog.store.tables import approvals, conversations

Place = tuple[datetime, str]
"""The time and id of the last row of the page before."""


async def list_conversations(
    database: Database, scope: Scope, limit: int, after: Place | None, filters: ConversationFilters
) -> list[asyncpg.Record]:
    c = conversations.c
    query = select(c.id, c.title, c.workflow, c.end_user.label("user"), c.status, c.last_activity)
    query = query.add_columns((c.own_from > 1).label("is_fork"))
    query = query.where(scope.condition(), ~c.one_shot)
    equal = {c.workflow: filters.workflow, c.session_id: filters.session_id, c.end_user: filters.user}
    query = query.where(*(column == value for column, value in equal.items() if value is not None))
    if filters.status:
        query = query.where(c.status == filters.status)
    if filters.status in ("running", "waiting"):
        query = query.where(c.due_at.is_not(None))  # This has an index.
    if filters.title_has:
        query = query.where(c.title.icontains(filters.title_has, autoescape=True))
    if after:
        query = query.where(tuple_(c.last_activity, c.id) < after)
    return await database.fetch(query.order_by(c.last_activity.desc(), c.id.desc()).limit(limit))


async def list_approvals(
    database: Database, scope: Scope, limit: int, after: Place | None, user: str | None
) -> list[asyncpg.Record]:
    a, c = approvals.c, conversations.c
    query = select(a.expires_at, a.id, a.view, c.workflow, c.end_user).join(conversations, c.id == a.conversation_id)
    query = query.where(scope.condition(), a.open, a.expires_at > func.now())
    if scope.user_view:
        query = query.where(a.view["by"].as_string() == "anyone")
    if user is not None:
        query = query.where(c.end_user == user)
    if after:
        query = query.where(tuple_(a.expires_at, a.id) > after)
    return await database.fetch(query.order_by(a.expires_at, a.id).limit(limit))
