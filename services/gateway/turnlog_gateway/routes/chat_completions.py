"""OpenAI Chat Completions: a workflow is a model."""

import asyncio
from typing import Any

from fastapi import APIRouter, Request, Response

from turnlog.domain.errors import Invalid, NotFound
from turnlog_gateway.caller import Calling
from turnlog_gateway.formats.chat_bodies import ChatCompletion, ChatModel, ChatModels, ChatProblem, ChatRequest
from turnlog_gateway.formats.chat_completions import Completion
from turnlog_gateway.formats.event_stream import EventStream
from turnlog_gateway.formats.sse import turn_path

router = APIRouter(
    prefix="/v1",
    tags=["Chat Completions"],
    responses={
        "4XX": {"model": ChatProblem, "description": "The request was refused, and changed nothing."},
        503: {"model": ChatProblem, "description": "Postgres or NATS is unavailable, or the gateway is stopping."},
    },
)
_ANSWERS: dict[int | str, dict[str, Any]] = {
    200: {"description": "With `stream`, chunks and then `[DONE]` or an error.", "content": {"text/event-stream": {}}},
    424: {"model": ChatProblem, "description": "The run failed, was cancelled, or needed an approval."},
}


@router.get("/models")
async def get_models(caller: Calling) -> ChatModels:
    return ChatModels(data=[await get_model(caller, name) for name in caller.gateway.definitions])


@router.get("/models/{model}")
async def get_model(caller: Calling, model: str) -> ChatModel:
    try:
        return ChatModel(id=model, description=caller.gateway.definition(model).description)
    except Invalid as error:
        raise NotFound("model_not_found", error.error, param="model") from None


async def _cancel_on_disconnect(request: Request, completion: Completion) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    await asyncio.shield(completion.cancel())


@router.post("/chat/completions", response_model=ChatCompletion, responses=_ANSWERS)
async def complete_chat(caller: Calling, request: Request, chat: ChatRequest) -> Response:
    """A one-shot run whose history is `messages`. Disconnecting cancels it."""
    await get_model(caller, chat.model)
    follow = await caller.run(*chat.run())
    completion, headers = Completion(caller, follow, chat.model), {"Location": turn_path(follow)}
    if chat.stream:
        with_usage = bool(chat.stream_options and chat.stream_options.include_usage)
        return EventStream(completion.chunks(with_usage), completion.cancel, headers)
    watcher = asyncio.create_task(_cancel_on_disconnect(request, completion))
    try:
        return Response((await completion.whole()).model_dump_json(), headers=headers, media_type="application/json")
    finally:
        watcher.cancel()
