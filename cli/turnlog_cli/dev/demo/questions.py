"""How the demo model tells a question from a request for a change."""

import re

from turnlog_cli.dev.demo.text import mentions

CHANGE = r"add|swap|replace|change|move|skip|drop|remove|make|cut|lower|raise|reduce|increase|more|less|fewer|instead"
_CHARS_READ = 300


def _any_of(*phrases: str) -> re.Pattern[str]:
    return re.compile(rf"\W*(?:{'|'.join(phrases)})\b", re.I)


_POLITENESS = _any_of(
    "ok|okay|so|and|but|hi|hey|hello|sorry|great|please|just|now|also|quickly|kindly",
    "(?:can|could|would|will|may) (?:you|I|we)(?: mind)?",
    "I(?:.d like to| would like to| want to| need to| was| am|.m)?",
)
_QUESTION = _any_of(
    "what|whats|which|why|when|where|who|how|is|are|was|were|does|did|will|should|has",
    r"do(?! (?:it|that|this|an?)\b)",
    "(?:tell|remind)(?:ing)? (?:me|us)|let (?:me|us) know|explain(?:ing)?",
    "know|ask|wonder(?:ing)?|curious|any idea|thanks?",
)
_SUGGESTION = _any_of("(?:what|how) (?:about|if)|is it possible|why not|why don.t")
_WISH_TO_SEE = _any_of(
    "show|see|(?:give|get)(?: me| us)? the|list|confirm|clarify|describe|repeat|recap|summari[sz]e|break down"
)
_ONLY_A_TOPIC = re.compile(r"(?:\W*\b(?:what about|the|total|overall|final|costs?|price|sources|please)\b)+\W*", re.I)


def only_asks(message: str) -> bool:
    """Whether it is a question or a thank-you, and not a request that is worded as a question."""
    said = message[:_CHARS_READ]
    while polite := _POLITENESS.match(said):
        said = said[polite.end() :]
    if _ONLY_A_TOPIC.fullmatch(said):
        return True
    if _WISH_TO_SEE.match(said):
        return not mentions(said, rf"(?:{CHANGE}|cheaper|shorter|longer|another|different)\b")
    return bool(_QUESTION.match(said)) and not _SUGGESTION.match(said)
