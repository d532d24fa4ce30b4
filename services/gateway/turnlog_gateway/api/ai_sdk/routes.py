"""The Vercel AI SDK: a chat is a conversation, and an assistant message is a turn."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Response

from turnlog.domain.errors import Conflict, Invalid
from turnlog.projections.updates import START
from turnlog.requests import NewMessage, WorkflowName
from turnlog.views import TurnView
from turnlog_gateway.api.ai_sdk.bodies import UiChat
from turnlog_gateway.api.ai_sdk.response import ui_stream
from turnlog_gateway.api.front_ends import from_start, ids_of, new_message, paused_turn
from turnlog_gateway.conversations.messages import NamedConversation
from turnlog_gateway.conversations.resuming import resume
from turnlog_gateway.conversations.service import Service
from turnlog_gateway.http.dependencies import CallersService
from turnlog_gateway.http.event_stream import EventStream

router = APIRouter(prefix="/ai-sdk", tags=["AI SDK"])
Workflow = Annotated[WorkflowName, Path()]
ChatId = Annotated[str, Path(description="The `id` that the chat's messages were sent with.", examples=["chat-1"])]
_STREAM: dict[int | str, dict[str, Any]] = {200: {"description": "A UI message stream, to `[DONE]`."}}


async def _decide(service: Service, named: NamedConversation, chat: UiChat) -> Response:
    asked = chat.asked
    decisions = [each.decision for each in asked if each.decision]
    if not decisions:
        raise Invalid("request.invalid", "messages: the last must be the user's, or hold a response to an approval.")
    paused = await paused_turn(service, named, [each.id for each in asked])
    turn = await service.turns.read(named.id, paused.turn_id)
    return ui_stream(await resume(service, turn, decisions), paused, chat.shown)


def _leaves_approvals(named: NamedConversation, chat: UiChat) -> bool:
    """The user was asked for the waiting turn's approvals, and wrote something that answers no question."""
    turn = named.unfinished
    if turn is None or turn.status != "waiting" or turn.open_question:
        return False
    return any(each.id.turn_id == turn.id for each in chat.asked)


async def _unfinished_message(service: Service, conversation_id: str, turn_id: str) -> Response:
    follower = await service.turns.follow(conversation_id, turn_id, START)
    answered = [each.answer_version for each in follower.view().questions if each.answer_version]
    paused = await service.turns.read_at(conversation_id, turn_id, max(answered) - 1) if answered else None
    return ui_stream(follower, paused)


def _repeats_answer(turn: TurnView, chat: UiChat, new: NewMessage) -> bool:
    """Raises if `new` was written for one question, and would be taken as the answer to a later one."""
    shown = chat.question_in(turn.turn_id)
    answer = next((each.answer for each in turn.questions if each.question_id == shown), None)
    if answer not in (None, new.message) and turn.question and new.on_busy != "interrupt":
        raise Conflict("question.closed", "That question has an answer. Resume the stream to get the open one.")
    return answer == new.message


@router.post("/{workflow}", response_class=EventStream, responses=_STREAM)
async def send_ui_chat(service: CallersService, workflow: Workflow, chat: UiChat) -> Response:
    """Start a turn, answer its question or decide its approvals. Disconnecting does not stop it."""
    named = await service.messages.find_named("ai-sdk", workflow, chat.id)
    if not chat.ends_with_user:
        return await _decide(service, named, chat)
    new = await new_message(service, named, chat.listed, chat)
    if (turn := named.unfinished) and _repeats_answer(await service.turns.read(named.id, turn.id), chat, new):
        return await _unfinished_message(service, named.id, turn.id)
    if new.on_busy is None and _leaves_approvals(named, chat):
        new = new.model_copy(update={"on_busy": "interrupt"})
    follower = await service.messages.send_to_named(named, new, ids_of(chat.listed))
    return ui_stream(*await from_start(service, follower))


@router.get(
    "/{workflow}/{id}/stream",
    response_class=EventStream,
    responses=_STREAM | {204: {"description": "The chat has no unfinished turn."}},
)
async def resume_ui_chat(service: CallersService, workflow: Workflow, id: ChatId) -> Response:
    """The message of the chat's unfinished turn, from its start."""
    named = await service.messages.find_named("ai-sdk", workflow, id)
    if named.unfinished is None:
        return Response(status_code=204)
    return await _unfinished_message(service, named.id, named.unfinished.id)
