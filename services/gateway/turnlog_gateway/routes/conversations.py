"""Conversations."""

from typing import Annotated

import msgspec
from fastapi import APIRouter, Query, Request, Response

from turnlog.domain.errors import Conflict, NotFound, no_turn
from turnlog.domain.state import Conversation
from turnlog.engine.commands import Rename
from turnlog.projections.log_lines import event_line
from turnlog.store.queries.history import read_history
from turnlog.store.queries.lists import list_conversations
from turnlog.store.read import LAST_VERSION, load_at, read_records, turn_span
from turnlog.store.whole_logs import fork_log
from turnlog.views import ConversationSummary, ConversationView, EventView
from turnlog_gateway import present
from turnlog_gateway.caller import Caller, Calling
from turnlog_gateway.paging import Paged, TimeAndId
from turnlog_gateway.requests import NewConversation, NewFork, NewTitle

router = APIRouter(prefix="/api/conversations", tags=["conversations"])


async def _view(caller: Caller, state: Conversation) -> ConversationView:
    return present.conversation(state, (await read_history(caller.gateway.database, state)).values())


@router.post("", status_code=201)
async def create_conversation(caller: Calling, new: NewConversation | None = None) -> ConversationView:
    return await _view(caller, await caller.create(new or NewConversation()))


@router.get("")
async def get_conversations(
    caller: Calling,
    page: Paged,
    q: Annotated[str | None, Query(description="Text in the title.")] = None,
    workflow: str | None = None,
    session_id: Annotated[str | None, Query(alias="sessionId")] = None,
) -> list[ConversationSummary]:
    """Latest first. One-shot runs are left out."""
    database, after = caller.gateway.database, page.place(TimeAndId)
    rows = await list_conversations(
        database, caller.scope, page.limit + 1, after, q, workflow=workflow, session_id=session_id
    )
    return [ConversationSummary(**row) for row in page.cut(rows, lambda row: (row["last_activity"], row["id"]))]


@router.get("/{id}")
async def get_conversation(
    caller: Calling, id: str, version: Annotated[int | None, Query(ge=1, le=LAST_VERSION)] = None
) -> ConversationView:
    """With `version`, as it was then."""
    state = await caller.load(id)
    if version is not None and version != state.version:
        earlier = await load_at(caller.gateway.database, id, version) if version < state.version else None
        if earlier is None:
            raise NotFound("version.not_found", f"The conversation is at version {state.version}, not yet {version}.")
        state = earlier
    return await _view(caller, state)


@router.patch("/{id}")
async def rename_conversation(caller: Calling, id: str, new: NewTitle) -> ConversationView:
    outcome = await caller.gateway.log.execute(id, Rename(new.title), await caller.load(id))
    return await _view(caller, outcome.state)


@router.delete("/{id}", status_code=204)
async def delete_conversation(caller: Calling, id: str) -> None:
    """Stops a running turn and erases everything."""
    await caller.delete(id)


@router.post("/{id}/fork", status_code=201)
async def fork_conversation(caller: Calling, id: str, new: NewFork | None = None) -> ConversationView:
    """An independent conversation as this one stood after a turn; by default, after the last that has ended."""
    state, database = await caller.load(id), caller.gateway.database
    until = state.turn.first_version - 1 if state.turn else state.version
    if new and new.after_turn is not None:
        if (span := await turn_span(database, id, new.after_turn)) is None:
            raise no_turn(new.after_turn)
        if span[1] is None:
            raise Conflict("turn.unfinished", "That turn has not ended. Fork after an earlier one, or wait.")
        until = span[1]
    fork_id = caller.new_id("fork", id, (new and new.after_turn) or "")
    try:
        fork = await fork_log(database, id, until, fork_id)
    except NotFound:  # A repeat of the request finds its id taken.
        fork = await caller.load(fork_id)
    return await _view(caller, fork)


@router.get("/{id}/events", response_model=list[EventView])
async def get_events(
    caller: Calling,
    request: Request,
    id: str,
    after: Annotated[int, Query(ge=0, le=LAST_VERSION)] = 0,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 1000,
) -> Response:
    """The raw log."""
    await caller.load(id)
    records = await read_records(caller.gateway.database, id, after, limit=limit + 1)
    more = {"Link": f'<{request.url.path}?after={after + limit}&limit={limit}>; rel="next"'}
    body = msgspec.json.encode([event_line(record) for record in records[:limit]])
    return Response(body, headers=more if len(records) > limit else None, media_type="application/json")
