"""Turns, their streams, and approvals."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from turnlog.projections.brief import BRIEF_CHARS, brief_turn
from turnlog.requests import Decision, Feedback, NewMessage
from turnlog.views import ApprovalView, PlanView, TurnView
from turnlog_gateway.api.rest.parameters import ConversationId, Order, TurnId
from turnlog_gateway.api.rest.sse import STREAMS, stream, turn_path
from turnlog_gateway.http.dependencies import CallersService
from turnlog_gateway.http.paging import Paged
from turnlog_gateway.streaming.follower import TurnFollower

router = APIRouter(prefix="/api", tags=["turns"])
ACCEPTED: dict[int | str, dict[str, Any]] = {
    202: {"model": TurnView, "description": "With `Prefer: respond-async` or `delay`: the turn, and `Location`."}
}
_BRIEF = f"Leave out steps' outputs and tools' arguments, and cut plans and tools' results to {BRIEF_CHARS} characters."


async def answer(follower: TurnFollower, request: Request, response: Response) -> TurnView:
    if "respond-async" in ",".join(request.headers.getlist("prefer")).lower():
        response.headers["Preference-Applied"] = "respond-async"
    elif not follower.is_delayed:
        return await follower.settled()
    response.status_code = 202
    response.headers["Location"] = turn_path(follower)
    return follower.view()


@router.post("/conversations/{id}/messages/stream", **STREAMS)
async def stream_message(service: CallersService, id: ConversationId, new: NewMessage) -> Response:
    """Start a turn or answer its question, and follow it from there. Disconnecting does not stop it."""
    return stream(await service.messages.send(id, new))


@router.post("/conversations/{id}/messages", responses=ACCEPTED)
async def send_message(
    service: CallersService, id: ConversationId, new: NewMessage, request: Request, response: Response
) -> TurnView:
    """Start a turn or answer its question, and give the turn once it ends or waits for a person."""
    return await answer(await service.messages.send(id, new), request, response)


@router.get("/conversations/{id}/turns")
async def get_turns(
    service: CallersService,
    id: ConversationId,
    paging: Paged,
    order: Order = "asc",
    brief: Annotated[bool, Query(description=_BRIEF)] = False,
) -> list[TurnView]:
    """However they ended, in the order in which they started or were cancelled."""
    turns = paging.answer(await service.turns.page(id, paging.wanted, backwards=order == "desc"))
    return [brief_turn(turn) for turn in turns] if brief else turns


@router.get("/conversations/{id}/turns/{turnId}")
async def get_turn(service: CallersService, id: ConversationId, turn_id: TurnId) -> TurnView:
    """As it stands now, with its steps."""
    return await service.turns.read(id, turn_id)


@router.get("/conversations/{id}/turns/{turnId}/plan")
async def get_plan(service: CallersService, id: ConversationId, turn_id: TurnId) -> PlanView:
    """The plan that the turn wrote, without the rest of the turn."""
    return await service.turns.plan(id, turn_id)


@router.get("/conversations/{id}/turns/{turnId}/stream", **STREAMS)
async def stream_turn(service: CallersService, id: ConversationId, turn_id: TurnId) -> Response:
    """Follow a turn from its start, or resume from `Last-Event-ID`."""
    return stream(await service.turns.follow(id, turn_id))


@router.post("/conversations/{id}/turns/{turnId}/cancel")
async def cancel_turn(service: CallersService, id: ConversationId, turn_id: TurnId) -> TurnView:
    """No tool call is undone. A turn that has already ended stays as it is."""
    return await service.turns.cancel(id, turn_id)


@router.post("/conversations/{id}/turns/{turnId}/decision")
async def decide_approval(service: CallersService, id: ConversationId, turn_id: TurnId, decision: Decision) -> TurnView:
    """Approve or refuse. The turn is given at once; follow its stream for the rest."""
    return await service.turns.decide(id, turn_id, decision)


@router.post("/conversations/{id}/turns/{turnId}/feedback")
async def rate_turn(service: CallersService, id: ConversationId, turn_id: TurnId, feedback: Feedback) -> TurnView:
    """A thumb up or down for a turn that has ended. The owner and the end user each have one, and may change it."""
    return await service.turns.rate(id, turn_id, feedback)


@router.get("/approvals")
async def get_approvals(
    service: CallersService,
    paging: Paged,
    user: Annotated[str | None, Query(description="Only in this end user's conversations.")] = None,
) -> list[ApprovalView]:
    """The open approvals, soonest to expire first. An end user gets those that are theirs to decide."""
    return paging.answer(await service.turns.open_approvals(paging.wanted, user))
