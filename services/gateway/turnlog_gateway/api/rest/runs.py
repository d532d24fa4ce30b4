"""One-shot runs."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from turnlog.requests import NewRun, Text, TravelRequest
from turnlog.views import TravelPlan, TurnView
from turnlog_gateway.api.rest.sse import STREAMS, stream
from turnlog_gateway.api.rest.turns import ACCEPTED, answer
from turnlog_gateway.http.dependencies import CallersService

router = APIRouter(prefix="/api", tags=["runs"])


@router.post("/runs", responses=ACCEPTED)
async def run(service: CallersService, new: NewRun, request: Request, response: Response) -> TurnView:
    """One turn in a conversation of its own, which the list leaves out."""
    return await answer(await service.messages.run(new), request, response)


@router.post("/runs/stream", **STREAMS)
async def stream_run(service: CallersService, new: NewRun) -> Response:
    """A run, as a stream. Disconnecting cancels it."""
    return stream(await service.messages.run(new), cancelled_by=service)


@router.post("/travel/plan")
async def plan_travel(service: CallersService, new: TravelRequest) -> TravelPlan:
    """A run of the bundled `travel` workflow."""
    follower = await service.messages.run(NewRun(workflow="travel", message=new.request))
    turn = await follower.settled()
    return TravelPlan(success=turn.success, travel_plan=turn.plan or turn.assistant_reply, error=turn.error)


@router.get("/travel/plan/stream", **STREAMS)
async def stream_travel(service: CallersService, http: Request, request: Annotated[Text, Query()]) -> Response:
    """A run of `travel`, as a stream that an `EventSource` can open. Disconnecting cancels it."""
    if "last-event-id" in http.headers or http.method == "HEAD":
        # An EventSource reconnects by itself when a stream ends. Neither that nor a probe must pay for a plan.
        return Response(status_code=204)
    return stream(await service.messages.run(NewRun(workflow="travel", message=request)), cancelled_by=service)
