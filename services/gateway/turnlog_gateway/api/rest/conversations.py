"""Conversations."""

from typing import Annotated, Literal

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
from turnlog_gateway.http.dependencies import CallersService
from turnlog_gateway.http.paging import Paged

router = APIRouter(prefix="/api/conversations", tags=["conversations"])


@router.post("", status_code=201)
async def create_conversation(service: CallersService, new: NewConversation | None = None) -> ConversationView:
    return await service.conversations.create(new or NewConversation())


@router.get("")
async def get_conversations(
    service: CallersService,
    paging: Paged,
    q: Annotated[str | None, Query(description="Text in the title.")] = None,
    workflow: str | None = None,
    session_id: Annotated[str | None, Query(alias="sessionId")] = None,
    user: Annotated[str | None, Query(description="Only this end user's.")] = None,
    status: ConversationStatus | None = None,
) -> list[ConversationSummary]:
    """Latest first. One-shot runs are left out."""
    filters = ConversationFilters(q, workflow, session_id, user, status)
    return paging.answer(await service.conversations.page(paging.wanted, filters))


@router.get("/{id}")
async def get_conversation(
    service: CallersService,
    id: str,
    version: Annotated[int | None, Query(ge=1, le=LAST_VERSION)] = None,
    brief: Annotated[bool, Query(description="Leave out `history` and `latestPlan`.")] = False,
) -> ConversationView:
    """With `version`, as it was then."""
    return await service.conversations.read(id, version, brief)


@router.get("/{id}/history")
async def get_history(
    service: CallersService, id: str, paging: Paged, order: Literal["asc", "desc"] = "asc"
) -> list[HistoryMessage]:
    """The messages and answers of all completed turns. The conversation itself shows only the newest."""
    return paging.answer(await service.conversations.history(id, paging.wanted, backwards=order == "desc"))


@router.get("/{id}/plans")
async def get_plans(service: CallersService, id: str, paging: Paged) -> list[PlanVersion]:
    """The versions of the plan, oldest first and without their texts. Those of replaced turns are left out."""
    return paging.answer(await service.conversations.plans(id, paging.wanted))


@router.patch("/{id}")
async def rename_conversation(service: CallersService, id: str, new: NewTitle) -> ConversationView:
    return await service.conversations.rename(id, new.title)


@router.delete("/{id}", status_code=204)
async def delete_conversation(service: CallersService, id: str) -> None:
    """Stops a running turn and erases everything."""
    await service.conversations.delete(id)


@router.post("/{id}/fork", status_code=201)
async def fork_conversation(service: CallersService, id: str, new: NewFork | None = None) -> ConversationView:
    """An independent conversation as this one stood after a turn; by default, after the last that has ended."""
    return await service.conversations.fork(id, new.after_turn if new else None)


@router.get("/{id}/events", response_model=list[EventView])
async def get_events(
    service: CallersService,
    request: Request,
    id: str,
    after: Annotated[int, Query(ge=0, le=LAST_VERSION)] = 0,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 1000,
) -> Response:
    """The raw log."""
    events, more = await service.conversations.events(id, after, limit)
    headers = {}
    if more:
        headers["Link"] = f'<{request.url.path}?after={events[-1]["version"]}&limit={limit}>; rel="next"'
    return Response(msgspec.json.encode(events), headers=headers, media_type="application/json")
