"""How the demo model labels what it writes, and how it quotes users."""

import re
import textwrap

SIGNATURE = "_Sample text from the demo model._"
NOTE = (
    "> **Written by the demo model**, which follows fixed rules and knows no facts. To connect a real model, set "
    "`OPENAI_API_KEY`, `ANTHROPIC_API_KEY`, `GEMINI_API_KEY`, `GROQ_API_KEY` or `OPENROUTER_API_KEY`, "
    "or `OPENAI_BASE_URL` with `TURNLOG_MODEL`, and restart `turnlog dev`."
)


def paragraphs(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)


def quoted(text: str, limit: int = 120) -> str:
    """A user's words on one short line, without the characters that Markdown would act on."""
    line = " ".join(re.sub(r"[|*_`#<>\[\]\\]", " ", text[: limit * 4]).split())
    return line if len(line) <= limit else line[:limit].rsplit(" ", 1)[0] + "…"


def verbatim(text: str, limit: int = 2000) -> str:
    """As a block of code, in which Markdown acts on nothing."""
    return textwrap.indent(text if len(text) <= limit else text[:limit] + "…", "    ")


def mentions(text: str, words: str) -> bool:
    return bool(re.search(rf"\b(?:{words})", text, re.I))
