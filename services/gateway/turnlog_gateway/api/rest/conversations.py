"""Conversations."""

from typing import Annotated

import msgspec
from fastapi import APIRouter, Query, Request, Response

from turnlog.domain.events import LAST_VERSION
from turnlog.requests import ConversationFilters, NewConversation, NewFork, NewTitle
from turnlog.views import (
    ConversationStatus,
    ConversationSummary,
    ConversationView,
    EventView,
    HistoryMessage,
    PlanVersion,
)
from turnlog_gateway.api.rest.parameters import ConversationId, Order
from turnlog_gateway.http.dependencies import CallersService
from turnlog_gateway.http.paging import Paged

router = APIRouter(prefix="/api/conversations", tags=["conversations"])


@router.post("", status_code=201)
async def create_conversation(service: CallersService, new: NewConversation | None = None) -> ConversationView:
    """A conversation is one log of turns, with one workflow."""
    return await service.conversations.create(new or NewConversation())


@router.get("")
async def get_conversations(
    service: CallersService,
    paging: Paged,
    q: Annotated[
        str | None,
        Query(description="Words that must all be in the title or the first message, whatever their case and accents."),
    ] = None,
    workflow: Annotated[str | None, Query(description="Only this workflow's.")] = None,
    session_id: Annotated[str | None, Query(alias="sessionId", description="Only this session's.")] = None,
    user: Annotated[str | None, Query(description="Only this end user's.")] = None,
    status: Annotated[ConversationStatus | None, Query(description="Only those with this status.")] = None,
) -> list[ConversationSummary]:
    """Latest first. One-shot runs are left out."""
    filters = ConversationFilters(q, workflow, session_id, user, status)
    return paging.answer(await service.conversations.page(paging.wanted, filters))


@router.get("/{id}")
async def get_conversation(
    service: CallersService,
    id: ConversationId,
    version: Annotated[
        int | None, Query(ge=1, le=LAST_VERSION, description="Show it as it was after this event.")
    ] = None,
    brief: Annotated[bool, Query(description="Leave out `history` and `latestPlan`.")] = False,
) -> ConversationView:
    """Its history, its latest plan and its unfinished turns."""
    return await service.conversations.read(id, version, brief)


@router.get("/{id}/history")
async def get_history(
    service: CallersService, id: ConversationId, paging: Paged, order: Order = "asc"
) -> list[HistoryMessage]:
    """The messages and answers of all completed turns. The conversation itself shows only the newest."""
    return paging.answer(await service.conversations.history(id, paging.wanted, backwards=order == "desc"))


@router.get("/{id}/plans")
async def get_plans(service: CallersService, id: ConversationId, paging: Paged) -> list[PlanVersion]:
    """The versions of the plan, oldest first and without their texts. Those of replaced turns are left out."""
    return paging.answer(await service.conversations.plans(id, paging.wanted))


@router.patch("/{id}")
async def rename_conversation(service: CallersService, id: ConversationId, new: NewTitle) -> ConversationView:
    """Later turns leave the title as it is set here."""
    return await service.conversations.rename(id, new.title)


@router.delete("/{id}", status_code=204)
async def delete_conversation(service: CallersService, id: ConversationId) -> None:
    """Stops a running turn and erases everything."""
    await service.conversations.delete(id)


@router.post("/{id}/fork", status_code=201)
async def fork_conversation(
    service: CallersService, id: ConversationId, new: NewFork | None = None
) -> ConversationView:
    """An independent conversation as this one stood after a turn, under its present title."""
    return await service.conversations.fork(id, new.after_turn if new else None)


@router.get("/{id}/events", response_model=list[EventView])
async def get_events(
    service: CallersService,
    request: Request,
    id: ConversationId,
    after: Annotated[int, Query(ge=0, le=LAST_VERSION, description="Start after this version.")] = 0,
    limit: Annotated[int, Query(ge=1, le=10_000, description="The most events on a page.")] = 1000,
) -> Response:
    """The raw log."""
    events, more = await service.conversations.events(id, after, limit)
    headers = {}
    if more:
        headers["Link"] = f'<{request.url.path}?after={events[-1]["version"]}&limit={limit}>; rel="next"'
    return Response(msgspec.json.encode(events), headers=headers, media_type="application/json")
