"""OpenAI Chat Completions: a workflow is a model."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Path, Request, Response

from turnlog.domain.errors import Invalid, NotFound
from turnlog.requests import WorkflowName
from turnlog.views import WorkflowView
from turnlog_gateway.api.openai.bodies import ChatCompletion, ChatModel, ChatModels, ChatProblem, ChatRequest
from turnlog_gateway.api.openai.completion import Completion
from turnlog_gateway.api.rest.sse import turn_path
from turnlog_gateway.http.dependencies import CallersService
from turnlog_gateway.http.event_stream import EventStream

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
    424: {"model": ChatProblem, "description": "The run failed, was cancelled, or needed a person."},
}


def _model(workflow: WorkflowView) -> ChatModel:
    return ChatModel(id=workflow.name, description=workflow.description)


@router.get("/models")
async def get_models(service: CallersService) -> ChatModels:
    """The workflows, as models."""
    return ChatModels(data=[_model(workflow) for workflow in service.workflows.views()])


@router.get("/models/{model}")
async def get_model(service: CallersService, model: Annotated[WorkflowName, Path()]) -> ChatModel:
    """One workflow."""
    try:
        return _model(service.workflows.view(model))
    except Invalid as error:
        raise NotFound("model_not_found", error.error, param="model") from None


async def _cancel_on_disconnect(request: Request, completion: Completion) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    await asyncio.shield(completion.cancel())


@router.post("/chat/completions", response_model=ChatCompletion, responses=_ANSWERS)
async def complete_chat(service: CallersService, request: Request, chat: ChatRequest) -> Response:
    """A one-shot run whose history is `messages`. Disconnecting cancels it."""
    await get_model(service, chat.model)
    follower = await service.messages.run(*await chat.run(service))
    completion, headers = Completion(service, follower, chat.model), {"Location": turn_path(follower)}
    if chat.stream:
        with_usage = bool(chat.stream_options and chat.stream_options.include_usage)
        return EventStream(completion.chunks(with_usage), completion.cancel, headers)
    watcher = asyncio.create_task(_cancel_on_disconnect(request, completion))
    try:
        return Response((await completion.whole()).model_dump_json(), headers=headers, media_type="application/json")
    finally:
        watcher.cancel()


@router.post("/responses", status_code=404, response_description="Always.", response_model=ChatProblem)
async def refuse_responses() -> None:
    """Some clients call this by default. The refusal names what is served."""
    remedy = "Use /v1/chat/completions, which in the AI SDK is openai.chat(name), or /ai-sdk/{workflow} for useChat."
    raise NotFound("http.not_found", f"turnlog does not serve the Responses API. {remedy}")
