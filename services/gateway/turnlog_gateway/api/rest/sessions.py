"""The threads of a session."""

from typing import Annotated

from fastapi import APIRouter, Path, Response
from starlette.convertors import PathConvertor, register_url_convertor

from turnlog.views import ThreadView, ThreadWithMessages
from turnlog_gateway.http.dependencies import CallersService
from turnlog_gateway.http.long_object import long_object
from turnlog_gateway.http.paging import Paged


class _AnyText(PathConvertor):
    regex = "(?s:.*)"


register_url_convertor("text", _AnyText())
router = APIRouter(prefix="/api/sessions", tags=["sessions"])
SessionId = Annotated[str, Path(alias="sessionId", description="A conversation's `sessionId`.")]
ThreadId = Annotated[str, Path(alias="threadId", description="The `id` of one of its threads.")]


@router.get("/{sessionId:text}/threads")
async def get_threads(service: CallersService, session_id: SessionId, paging: Paged) -> list[ThreadView]:
    """The agents' transcripts in a session's conversations. Only a workflow with `threads` keeps any."""
    return paging.answer(await service.threads.page(session_id, paging.wanted))


@router.get("/{sessionId:text}/threads/{threadId}", response_model=ThreadWithMessages)
async def get_thread(service: CallersService, session_id: SessionId, thread_id: ThreadId) -> Response:
    """One transcript, with all its messages."""
    thread, messages = await service.threads.read(session_id, thread_id)
    return await long_object(thread, "messages", messages)
