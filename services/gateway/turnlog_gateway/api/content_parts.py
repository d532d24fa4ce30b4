"""Message content as front ends send it: a string, or a list of parts with inline files."""

from typing import NamedTuple

from pydantic import BaseModel

from turnlog.domain.codec import Json
from turnlog.domain.errors import Invalid
from turnlog.domain.files import MAX_ATTACHMENTS, Attachment
from turnlog.requests import FileReference
from turnlog.uploads import inline_bytes
from turnlog_gateway.conversations.service import Service


class InlineFile(NamedTuple):
    name: str
    data: bytes


def unsupported(place: str, what: str) -> Invalid:
    return Invalid("request.unsupported", f"{place}: turnlog does not support {what}.", param=place)


def _decoded(place: str, name: object, given: object) -> InlineFile:
    try:
        return InlineFile(name if isinstance(name, str) else "file", inline_bytes(given))
    except ValueError as error:
        raise Invalid("request.unsupported", f"{place}: {error}.", param=place) from None


class ContentPart(BaseModel, use_attribute_docstrings=True):
    """Text, or an inline file in the shape of Chat Completions, AG-UI or the AI SDK."""

    type: str
    """`text`, `image_url`, `file`, `image` or `document`."""
    text: str | None = None
    """Of a `text` part."""
    image_url: Json | None = None
    """Chat Completions: an image, whose `url` is a `data:` URL. turnlog fetches no address."""
    file: Json | None = None
    """Chat Completions: a file's `filename` and `file_data`."""
    source: Json | None = None
    """AG-UI: an image or a document, whose `value` holds its data."""
    metadata: object = None
    """AG-UI: its `filename` names the file."""
    url: str | None = None
    """AI SDK: a file as a `data:` URL."""
    filename: str | None = None
    """AI SDK: that file's name."""

    def inline_file(self, place: str) -> InlineFile:
        if self.type == "image_url":
            return _decoded(place, "image", (self.image_url or {}).get("url"))
        if self.type == "file" and self.file:
            return _decoded(place, self.file.get("filename"), self.file.get("file_data"))
        if self.type == "file" and self.url:
            return _decoded(place, self.filename, self.url)
        if self.type in ("image", "document") and self.source:
            name = self.metadata.get("filename") if isinstance(self.metadata, dict) else None
            is_providers_id = self.source.get("type") == "file"
            return _decoded(place, name or self.type, None if is_providers_id else self.source.get("value"))
        raise unsupported(place, f"content of type {self.type[:50]!r}, only text, images and files")


MessageContent = str | list[ContentPart]


def text_in(content: MessageContent | None) -> str:
    if not isinstance(content, list):
        return content or ""
    return "\n".join(part.text or "" for part in content if part.type == "text")


async def store_files(service: Service, content: MessageContent | None, place: str) -> tuple[Attachment, ...]:
    parts = enumerate(content if isinstance(content, list) else ())
    files = [part.inline_file(f"{place}[{index}]") for index, part in parts if part.type != "text"]
    if len(files) > MAX_ATTACHMENTS:
        raise Invalid("request.invalid", f"{place}: a message may have {MAX_ATTACHMENTS} files.", param=place)
    return tuple([await service.files.upload(*file) for file in files])


def references(attachments: tuple[Attachment, ...]) -> list[FileReference] | None:
    return [FileReference(file_id=each.file_id) for each in attachments] or None
