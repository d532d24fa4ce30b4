"""Renders and compares texts, for clients that show them."""

import asyncio
from collections.abc import Callable
from typing import Annotated, TypeVar, TypeVarTuple

from anyio import fail_after, to_process
from fastapi import APIRouter
from pydantic import Field

from turnlog.domain.errors import TooLarge
from turnlog.requests import Body
from turnlog.text_diff import Kind, compare
from turnlog.views import View
from turnlog_gateway.api.text.rendering import all_to_html

MAX_CHARS = 250_000
DEADLINE_SECONDS = 10

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
router = APIRouter(prefix="/api", tags=["text"])
_processes = asyncio.Semaphore(2)


class MarkdownTexts(Body):
    texts: Annotated[
        list[str],
        Field(
            max_length=200,
            description=f"Markdown, of at most {MAX_CHARS:,} characters in all.",
            examples=[["# Lisbon"]],
        ),
    ]


class RenderedTexts(View):
    html: list[str]
    """One for each text, in order."""


class TextPair(Body):
    before: Annotated[str, Field(description=f"The old text. At most {MAX_CHARS:,} characters.", examples=["Two days"])]
    after: Annotated[str, Field(description="The new text, with the same limit.", examples=["Three days"])]


class DiffSpan(View):
    kind: Kind
    """Whether it is in both texts, only in the old, or only in the new."""
    text: str
    """A piece of one or both."""


async def _compute(size: int, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    """In a child process: a thread would take the GIL from every stream, and could not be stopped."""
    if size > MAX_CHARS:
        raise TooLarge("text.too_large", f"The text is over {MAX_CHARS:,} characters.")
    try:
        async with _processes:
            with fail_after(DEADLINE_SECONDS):
                return await to_process.run_sync(function, *arguments, cancellable=True)
    except TimeoutError:
        raise TooLarge("text.too_complex", f"The text took over {DEADLINE_SECONDS} seconds to process.") from None


@router.post("/markdown")
async def render_markdown(new: MarkdownTexts) -> RenderedTexts:
    """Markdown as sanitised HTML. Raw HTML stays text, images become links, and links are http, https or mailto."""
    return RenderedTexts(html=await _compute(sum(map(len, new.texts)), all_to_html, new.texts))


@router.post("/diff")
async def compare_texts(pair: TextPair) -> list[DiffSpan]:
    """Without the `added` spans this is `before`; without the `removed` spans it is `after`."""
    spans = await _compute(max(len(pair.before), len(pair.after)), compare, pair.before, pair.after)
    return [DiffSpan(kind=kind, text=text) for kind, text in spans]
