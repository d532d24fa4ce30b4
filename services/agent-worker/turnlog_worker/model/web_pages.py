"""Proxies and login walls answer with HTML. Of such a page, only its title says what went wrong."""

import html
import re

_START = re.compile(r"<!doctype html|<(?:html|head|body|title|h1)[\s>]", re.I)
_HEADING = re.compile(r"<(title|h1)\b[^<>]*>(.{1,1000}?)</\1>", re.I | re.S)
_TAG = re.compile(r"<[^<>]*>")
_CHARS_READ = 65_536


def without_web_page(text: str) -> str:
    """What stands before the page is kept: a provider may quote its upstream's answer."""
    start = _START.search(text, 0, _CHARS_READ)
    if start is None:
        return text
    heading = _HEADING.search(text, start.start(), _CHARS_READ)
    title = html.unescape(_TAG.sub("", heading[2])).strip() if heading else ""
    page = f'a web page titled "{title}"' if title else "a web page"
    return text[: start.start()] + page
