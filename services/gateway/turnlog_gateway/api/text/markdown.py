"""Untrusted Markdown as HTML that runs nothing and fetches nothing."""

import re
from collections.abc import Sequence
from html import escape

import nh3
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token

_MAX_LINK_CHARS = 1_000_000
_MAX_TOKENS = 300_000
_LINE_BREAK = re.compile(r"<br\s*/?>", re.IGNORECASE)
_TAGS = "a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s strong table tbody td th thead tr ul"


def _html_as_text(_: RendererHTML, tokens: Sequence[Token], index: int, *__: object) -> str:
    # A table cell has no other way to break a line, and models use it.
    return "<br>" if _LINE_BREAK.fullmatch(tokens[index].content) else escape(tokens[index].content)


def _image_as_link(_: RendererHTML, tokens: Sequence[Token], index: int, *__: object) -> str:
    # Loading an image would tell its host whatever a model was talked into putting in the URL.
    image = tokens[index]
    return f'<a href="{escape(str(image.attrs["src"]))}">Image: {escape(image.content or "untitled")}</a>'


_parser = MarkdownIt("js-default", {"html": True, "breaks": True, "maxNesting": 20}).disable("html_block")
_parser.add_render_rule("html_inline", _html_as_text)
_parser.add_render_rule("image", _image_as_link)
_cleaner = nh3.Cleaner(
    tags=set(_TAGS.split()),
    attributes={"a": {"href"}, "ol": {"start"}, "td": {"align"}, "th": {"align"}, "*": set()},
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
    link_rel="noopener noreferrer nofollow",
    set_tag_attribute_values={"a": {"target": "_blank"}},
)


def _is_bloated(tokens: list[Token]) -> bool:
    """A short text can repeat a long link by reference, or imply thousands of empty table cells."""
    inline = [child for token in tokens for child in token.children or ()]
    link_chars = sum(len(str(value)) for child in inline for value in child.attrs.values())
    return link_chars > _MAX_LINK_CHARS or len(tokens) > _MAX_TOKENS


def to_html(text: str) -> str:
    tokens = _parser.parse(text)
    if _is_bloated(tokens):
        return f"<pre>{escape(text)}</pre>"
    for token in tokens:
        # The content security policy forbids style attributes.
        if style := token.attrs.pop("style", None):
            token.attrSet("align", str(style).removeprefix("text-align:"))
    return _cleaner.clean(_parser.renderer.render(tokens, _parser.options, {}))
