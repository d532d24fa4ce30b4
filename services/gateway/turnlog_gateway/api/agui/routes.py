"""AG-UI: a thread is a conversation, a run is a turn, and an interrupt is an approval."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Response

from turnlog.projections.updates import START
from turnlog.requests import NewMessage, WorkflowName
from turnlog.views import TurnView
from turnlog_gateway.api.agui.bodies import AguiInput
from turnlog_gateway.api.front_ends import MessageOptions, PauseId, from_start, ids_of, new_message, paused_turn
from turnlog_gateway.api.rest.sse import turn_path
from turnlog_gateway.conversations.messages import NamedConversation
from turnlog_gateway.conversations.resuming import resume
from turnlog_gateway.conversations.service import Service
from turnlog_gateway.http.dependencies import CallersService
from turnlog_gateway.http.event_stream import EventStream
from turnlog_gateway.streaming.follower import TurnFollower

router = APIRouter(tags=["AG-UI"])
_ANSWERS: dict[int | str, dict[str, Any]] = {200: {"description": "AG-UI events, to RUN_FINISHED or RUN_ERROR."}}


async def _resume(
    service: Service, thread: NamedConversation, given: AguiInput
) -> tuple[TurnFollower, TurnView | None]:
    entries = given.resume or []
    decisions = [entry.decision() for entry in entries]
    paused = await paused_turn(service, thread, [PauseId.parse(entry.interrupt_id) for entry in entries])
    turn = await service.turns.read(thread.id, paused.turn_id)
    ends_with_user = bool(given.messages) and given.messages[-1].role == "user"
    new = await _new_message(service, thread, given) if ends_with_user else None
    dismissed = all(entry.status == "cancelled" for entry in entries)
    question = turn.question
    was_asked = question is not None and any(each.content == question.prompt for each in given.messages[:-1])
    follower, _ = await from_start(service, await resume(service, turn, decisions, new, dismissed, was_asked))
    return follower, paused if follower.turn_id == paused.turn_id else None


async def _new_message(service: Service, thread: NamedConversation, given: AguiInput) -> NewMessage:
    return await new_message(service, thread, given.listed, given.forwarded_props or MessageOptions())


@router.post("/agui/{workflow}", response_class=EventStream, responses=_ANSWERS)
async def run_agui(service: CallersService, workflow: Annotated[WorkflowName, Path()], given: AguiInput) -> Response:
    """Start a turn, answer its question, or with `resume` decide its approvals. Disconnecting does not stop it.

    With no message of the user's, it gives the thread as it stands.
    """
    from turnlog_gateway.api.agui import run, snapshot  # Most gateways never pay for importing ag_ui.

    service = service.with_default_key(f"agui:{given.run_id}")
    thread = await service.messages.find_named("agui", workflow, given.thread_id)
    paused, history = None, None
    if given.resume:
        follower, paused = await _resume(service, thread, given)
    elif given.listed:
        new = await _new_message(service, thread, given)
        sent = await service.messages.send_to_named(thread, new, ids_of(given.listed))
        follower, paused = await from_start(service, sent)
    elif thread.unfinished:
        follower = await service.turns.follow(thread.id, thread.unfinished.id, START)
        history = await snapshot.of_messages(service, thread, follower.view())
    else:
        return EventStream(snapshot.idle_run(given, thread, await snapshot.of_messages(service, thread)))
    chunks = run.Run(given, follower, thread.plan, paused, history).chunks()
    return EventStream(chunks, headers={"Location": turn_path(follower)})
