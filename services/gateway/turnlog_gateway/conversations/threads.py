"""Reading the threads of a session."""

from collections.abc import AsyncIterator

import asyncpg

from turnlog.domain.errors import NotFound
from turnlog.projections import views
from turnlog.store.queries.threads import find_thread, has_session, list_threads, thread_steps
from turnlog.views import ThreadMessage, ThreadView
from turnlog_gateway.conversations.backend import Backend
from turnlog_gateway.conversations.pages import Id, Page, PageRequest, Version
from turnlog_gateway.conversations.requester import Requester


def _view(row: asyncpg.Record) -> ThreadView:
    return ThreadView(
        id=row["thread_id"],
        conversation_id=row["conversation_id"],
        agent=row["thread_agent"],
        parent_id=row["parent_id"],
    )


class Threads:
    def __init__(self, backend: Backend, requester: Requester) -> None:
        self._database, self._scope = backend.database, requester.scope

    async def page(self, session_id: str, wanted: PageRequest) -> Page[ThreadView]:
        after = wanted.after(tuple[Id, Version])
        rows = await list_threads(self._database, self._scope, session_id, wanted.rows_to_read, after)
        if not rows and not await has_session(self._database, self._scope, session_id):
            raise NotFound("session.not_found", f"There is no session {session_id!r}.")
        return wanted.page(rows, lambda row: (row["conversation_id"], row["start"]), _view)

    async def read(self, session_id: str, thread_id: str) -> tuple[ThreadView, AsyncIterator[ThreadMessage]]:
        """Its messages are read as they are taken, since a thread can be as long as its conversation."""
        row = await find_thread(self._database, self._scope, session_id, thread_id)
        if row is None:
            raise NotFound("thread.not_found", f"There is no thread {thread_id!r} in session {session_id!r}.")
        return _view(row), self._messages(row)

    async def _messages(self, thread: asyncpg.Record) -> AsyncIterator[ThreadMessage]:
        async for agent, messages in thread_steps(self._database, thread):
            for message in messages:
                yield views.thread_message(agent, message)
