"""Files, for messages to attach."""

from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.responses import StreamingResponse

from turnlog.domain.files import IMAGES, MAX_FILE_BYTES, PDF, TEXT
from turnlog.uploads import too_large
from turnlog.views import FileView
from turnlog_gateway.http.bodies import whole_body
from turnlog_gateway.http.dependencies import CallersService

router = APIRouter(prefix="/api/files", tags=["files"])
Name = Annotated[str, Query(max_length=1000, description="What to call the file.", examples=["notes.txt"])]
FileId = Annotated[str, Path(alias="fileId", description="From the upload, or from a message's `attachments`.")]
_BYTES = {"schema": {"type": "string", "format": "binary"}}
_TAKES: dict[str, Any] = {"requestBody": {"required": True, "content": {"application/octet-stream": _BYTES}}}
_GIVES: dict[int | str, dict[str, Any]] = {200: {"content": dict.fromkeys((*IMAGES, PDF, TEXT), _BYTES)}}
_INERT = {
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "sandbox; default-src 'none'",
    "Cache-Control": "no-store",
}


@router.post("", status_code=201, openapi_extra=_TAKES)
async def upload_file(service: CallersService, request: Request, name: Name = "file") -> FileView:
    """The body is the file: an image, a PDF or text, of up to 20 MB. Unless a message uses it, it lasts a day."""
    async with whole_body(request.headers, request.receive, MAX_FILE_BYTES, too_large) as data:
        return FileView.model_validate(await service.files.upload(name, data))


@router.get("/{fileId}", response_class=Response, responses=_GIVES)
async def get_file(service: CallersService, file_id: FileId) -> Response:
    """As a download, in which a browser runs nothing."""
    attachment, pieces = await service.files.read(file_id)
    disposition = f"attachment; filename*=UTF-8''{quote(attachment.name, safe='')}"
    headers = {**_INERT, "Content-Disposition": disposition, "Content-Length": str(attachment.size)}
    return StreamingResponse(pieces, media_type=attachment.media_type, headers=headers)
