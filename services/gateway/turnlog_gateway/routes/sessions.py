"""The threads of a session."""

from typing import Annotated, Any

import asyncpg
from fastapi import APIRouter, Path
from starlette.convertors import PathConvertor, register_url_convertor

from turnlog.domain.errors import NotFound
from turnlog.store.queries.threads import has_session, list_threads, read_thread
from turnlog.views import ThreadMessage, ThreadView, ThreadWithMessages
from turnlog_gateway import present
from turnlog_gateway.caller import Calling
from turnlog_gateway.paging import Id, Paged, Version


class _AnyText(PathConvertor):
    regex = "(?s:.*)"


register_url_convertor("text", _AnyText())
router = APIRouter(prefix="/api/sessions", tags=["sessions"])
SessionId = Annotated[str, Path(alias="sessionId")]
ThreadId = Annotated[str, Path(alias="threadId")]


def _identity(row: asyncpg.Record) -> dict[str, Any]:
    return {"id": row[0], "conversation_id": row[1], "agent": row[2], "parent_id": row[3]}


@router.get("/{sessionId:text}/threads")
async def get_threads(caller: Calling, session_id: SessionId, page: Paged) -> list[ThreadView]:
    database, scope = caller.gateway.database, caller.scope
    rows = await list_threads(database, scope, session_id, page.limit + 1, page.place(tuple[Id, Version]))
    if not rows and not await has_session(database, scope, session_id):
        raise NotFound("session.not_found", f"There is no session {session_id!r}.")
    return [ThreadView(**_identity(row)) for row in page.cut(rows, lambda row: (row[1], row["start"]))]


@router.get("/{sessionId:text}/threads/{threadId}")
async def get_thread(caller: Calling, session_id: SessionId, thread_id: ThreadId) -> ThreadWithMessages:
    found = await read_thread(caller.gateway.database, caller.scope, session_id, thread_id)
    if found is None:
        raise NotFound("thread.not_found", f"There is no thread {thread_id!r} in session {session_id!r}.")
    messages = [
        ThreadMessage(
            role=message.role,
            content=message.content,
            agent=agent,
            tool_calls=[present.tool_call(call) for call in message.tool_calls],
            tool_call_id=message.tool_call_id,
        )
        for agent, message in found[1]
    ]
    return ThreadWithMessages(**_identity(found[0]), messages=messages)
