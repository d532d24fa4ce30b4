"""Message content as Chat Completions and AG-UI send it: a string, or a list of parts."""

from pydantic import BaseModel

from turnlog.domain.errors import Invalid


class ContentPart(BaseModel):
    """Any type but `text` is refused."""

    type: str
    text: str | None = None


MessageContent = str | list[ContentPart]


def unsupported(place: str, what: str) -> Invalid:
    return Invalid("request.unsupported", f"{place}: turnlog does not support {what}.", param=place)


def text_in(content: MessageContent | None, place: str) -> str:
    if not isinstance(content, list):
        return content or ""
    for index, part in enumerate(content):
        if part.type != "text":
            raise unsupported(f"{place}[{index}]", f"content of type {part.type[:50]!r}, only text")
    return "\n".join(part.text or "" for part in content)
