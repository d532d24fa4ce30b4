"""The demo model as the panel: word lists stand in for judgement."""

import re
from collections.abc import Callable

from turnlog_cli.dev.demo.prompt import Answer, Prompt
from turnlog_cli.dev.demo.questions import only_asks
from turnlog_cli.dev.demo.text import NOTE, SIGNATURE, mentions, paragraphs, quoted

_FILLER = re.compile(r"\b(we are excited to announce that|very|really|basically|actually|just|simply|quite) ", re.I)
_CLAIM = re.compile(r"\b(the best|everyone|nobody|always|never|twice as \w+|fastest|guaranteed)\b", re.I)


def _text(prompt: Prompt) -> str:
    """The latest text that was put up for review."""
    first, *later = [*prompt.history("user"), prompt.message]
    later = [text for text in later if not only_asks(text)]
    latest = next((text for text in reversed(later) if mentions(text, "review") or len(text) > 80), first)
    return quoted(re.sub(r"^[^:\n]{0,40}\breview\b[^:\n]{0,40}:", "", latest, flags=re.I), 1500)


def _found(pattern: re.Pattern[str], prompt: Prompt) -> str:
    return ", ".join(f"“{words}”" for words in dict.fromkeys(pattern.findall(_text(prompt))))


def clarity(prompt: Prompt) -> Answer:
    filler = _found(_FILLER, prompt)
    return paragraphs(
        f"Cut {filler}: the text says the same without." if filler else "I found no filler words.", SIGNATURE
    )


def evidence(prompt: Prompt) -> Answer:
    claims = _found(_CLAIM, prompt)
    return paragraphs(f"Support or soften {claims}." if claims else "I found no sweeping claims.", SIGNATURE)


def audience(prompt: Prompt) -> Answer:
    speaks_to_them = mentions(_text(prompt), r"your?\b")
    note = "It speaks to the reader." if speaks_to_them else "It never addresses the reader: say what they gain."
    return paragraphs(f"{note} Make sure that it ends with one thing to do next.", SIGNATURE)


def editor(prompt: Prompt) -> Answer:
    revised = _CLAIM.sub(r"\1 [evidence needed]", _FILLER.sub("", _text(prompt)))
    claims = _found(_CLAIM, prompt)
    return paragraphs(
        "## Verdict",
        f"**NEEDS WORK** · Nothing supports {claims}." if claims else "**READY** · It makes no sweeping claims.",
        "## Revised text",
        revised[:1].upper() + revised[1:],
        "## What changed",
        "\n".join(f"- **{name.title()}:** {prompt.output(name)}" for name in ("clarity", "evidence")),
        "## Still open",
        f"- **Audience:** {prompt.output('audience')}",
        NOTE,
    )


def assistant(prompt: Prompt) -> Answer:
    verdict = prompt.plan("## Verdict\n").removeprefix("## Verdict").partition("\n## ")[0].strip()
    return paragraphs(
        f"You asked: “{quoted(prompt.message)}” I know only the panel's verdict: {verdict}",
        "The text stays as it is until you ask for a change.",
        NOTE,
    )


AGENTS: dict[str, Callable[[Prompt], Answer]] = {
    agent.__name__: agent for agent in (clarity, evidence, audience, editor, assistant)
}
