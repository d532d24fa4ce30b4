"""Model calls and their costs, for the owner."""

from typing import Annotated

from fastapi import APIRouter, Path, Query

from turnlog.requests import UsageKey
from turnlog.views import CallView, RequestView, UsageRow
from turnlog_gateway.api.rest.parameters import ConversationId, TurnId
from turnlog_gateway.http.dependencies import CallersService

router = APIRouter(prefix="/api", tags=["calls and costs"])


@router.get("/conversations/{id}/turns/{turnId}/calls")
async def get_calls(service: CallersService, id: ConversationId, turn_id: TurnId) -> list[CallView]:
    """All of the turn's model calls that have ended, the router's too."""
    return await service.insight.calls(id, turn_id)


@router.get("/conversations/{id}/turns/{turnId}/calls/{n}/request")
async def get_request(
    service: CallersService,
    id: ConversationId,
    turn_id: TurnId,
    n: Annotated[int, Path(description="The `n` of one of its calls.", examples=[1])],
) -> RequestView:
    """What the model was asked, rebuilt from the log."""
    return await service.insight.request(id, turn_id, n)


@router.get("/usage")
async def get_usage(
    service: CallersService,
    by: Annotated[UsageKey, Query(description="What each row sums up.")] = "day",
    since: Annotated[
        str | None, Query(description="Leave out earlier turns: a time, or how long ago.", examples=["30d"])
    ] = None,
) -> list[UsageRow]:
    """Sums over the turns that have ended or wait, by when they started."""
    return await service.insight.usage(by, since)
