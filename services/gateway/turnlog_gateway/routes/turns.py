"""Turns, their streams, and approvals."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Response

from turnlog.store.queries.lists import list_approvals, list_turns
from turnlog.views import ApprovalView, TurnView
from turnlog_gateway import present
from turnlog_gateway.caller import Caller, Calling
from turnlog_gateway.follow import Follow
from turnlog_gateway.formats.sse import STREAMS, stream, turn_path
from turnlog_gateway.paging import Paged, TimeAndId, Version
from turnlog_gateway.requests import Decision, NewMessage

router = APIRouter(prefix="/api", tags=["turns"])
TurnId = Annotated[str, Path(alias="turnId")]
ACCEPTED: dict[int | str, dict[str, Any]] = {
    202: {"model": TurnView, "description": "With `Prefer: respond-async`: the turn at once, and its `Location`."}
}


async def answer(caller: Caller, follow: Follow, response: Response) -> TurnView:
    if "respond-async" in ",".join(caller.headers.getlist("prefer")).lower():
        response.status_code = 202
        response.headers.update({"Location": turn_path(follow), "Preference-Applied": "respond-async"})
    else:
        await follow.settled()
    return present.turn(follow.conversation_id, follow.turn)


@router.post("/conversations/{id}/messages/stream", **STREAMS)
async def stream_message(caller: Calling, id: str, new: NewMessage) -> Response:
    """Start a turn and follow it. Disconnecting does not stop it."""
    return stream(await caller.send(id, new))


@router.post("/conversations/{id}/messages", responses=ACCEPTED)
async def send_message(caller: Calling, id: str, new: NewMessage, response: Response) -> TurnView:
    """Start a turn, and answer once it ends or waits for approval."""
    return await answer(caller, await caller.send(id, new), response)


@router.get("/conversations/{id}/turns")
async def get_turns(caller: Calling, id: str, page: Paged, order: Literal["asc", "desc"] = "asc") -> list[TurnView]:
    await caller.load(id)
    after = page.place(Version)
    turns = await list_turns(caller.gateway.database, id, page.limit + 1, after, backwards=order == "desc")
    return [present.turn(id, turn) for turn in page.cut(turns, lambda turn: turn.first_version)]


@router.get("/conversations/{id}/turns/{turnId}")
async def get_turn(caller: Calling, id: str, turn_id: TurnId) -> TurnView:
    return present.turn(id, await caller.turn(id, turn_id))


@router.get("/conversations/{id}/turns/{turnId}/stream", **STREAMS)
async def stream_turn(caller: Calling, id: str, turn_id: TurnId) -> Response:
    """From the start, or from `Last-Event-ID`."""
    return stream(await caller.follow(id, turn_id))


@router.post("/conversations/{id}/turns/{turnId}/cancel")
async def cancel_turn(caller: Calling, id: str, turn_id: TurnId) -> TurnView:
    """A turn that has already ended stays as it is."""
    return present.turn(id, await caller.cancel(id, turn_id))


@router.post("/conversations/{id}/turns/{turnId}/decision")
async def decide_approval(caller: Calling, id: str, turn_id: TurnId, decision: Decision) -> TurnView:
    return present.turn(id, await caller.decide(id, turn_id, decision))


@router.get("/approvals")
async def get_approvals(caller: Calling, page: Paged) -> list[ApprovalView]:
    """The open approvals, soonest to expire first."""
    rows = await list_approvals(caller.gateway.database, caller.scope, page.limit + 1, page.place(TimeAndId))
    return [ApprovalView.model_validate_json(row["view"]) for row in page.cut(rows, lambda row: (row[0], row[1]))]
