"""The threads of a session."""

import asyncpg
import msgspec
from sqlalchemy import Select, func, select, tuple_

from turnlog.domain.ids import is_id
from turnlog.domain.messages import Message
from turnlog.store.database import Database
from turnlog.store.scope import Scope
from turnlog.store.tables import conversations, thread_entries

_entry = thread_entries.c
_IDENTITY = (_entry.thread_id, _entry.conversation_id, _entry.thread_agent, _entry.parent_id)
_decode_messages = msgspec.json.Decoder(list[Message]).decode


def _in_session(scope: Scope, session_id: str) -> Select[*tuple[object, ...]]:
    joined = select(*_IDENTITY).join(conversations, conversations.c.id == _entry.conversation_id)
    return joined.where(scope.condition(), conversations.c.session_id == session_id)


async def has_session(database: Database, scope: Scope, session_id: str) -> bool:
    query = select(conversations.c.id).where(scope.condition(), conversations.c.session_id == session_id)
    return bool(await database.fetch(query.limit(1)))


async def list_threads(
    database: Database, scope: Scope, session_id: str, limit: int, after: tuple[str, int] | None
) -> list[asyncpg.Record]:
    """By conversation, then in the order of their first messages. `after` is a conversation and its `start`."""
    start = func.min(_entry.version).label("start")
    query = _in_session(scope, session_id).add_columns(start).group_by(*_IDENTITY)
    if after:
        query = query.having(tuple_(_entry.conversation_id, start) > after)
    return await database.fetch(query.order_by(_entry.conversation_id, start).limit(limit))


async def read_thread(
    database: Database, scope: Scope, session_id: str, thread_id: str
) -> tuple[asyncpg.Record, list[tuple[str | None, Message]]] | None:
    """A thread, and its messages with the agent whose step each belongs to. A child starts with its parent's."""
    query = _in_session(scope, session_id).add_columns(_entry.author, _entry.messages).order_by(_entry.version)
    rows = await database.fetch(query.where(_entry.thread_id == thread_id)) if is_id(thread_id) else []
    if not rows:
        return None
    inherited = (
        await database.fetch(query.where(_entry.thread_id == rows[0]["parent_id"])) if rows[0]["parent_id"] else []
    )
    return rows[0], [(row["author"], m) for row in [*inherited, *rows] for m in _decode_messages(row["messages"])]
