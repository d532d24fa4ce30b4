"""Texts as a search compares them: with no case, accents or typographic punctuation.

The results are stored, so a change here needs a migration.
"""

import re
import unicodedata

_MOST_TERMS = 20
_ACCENTS = re.compile("[\u0300-\u036f]")
"""Those of Latin, Greek and Cyrillic. In other scripts a mark makes another word."""
_PUNCTUATION = str.maketrans(
    dict.fromkeys("\u2018\u2019\u201a\u02bc\u2032\u00b4`", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u00ab\u00bb", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
)
_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe"})
"""Unicode does not take these apart."""


def _words(text: str) -> list[str]:
    apart = unicodedata.normalize("NFKD", text.translate(_PUNCTUATION)).casefold()
    plain = _ACCENTS.sub("", apart).translate(_LETTERS)
    return unicodedata.normalize("NFC", plain).split()


def searchable(*texts: str | None) -> str | None:
    """Their words, each once."""
    words = [word for text in texts if text for word in _words(text)]
    return " ".join(dict.fromkeys(words)) or None


def search_terms(query: str | None) -> list[str]:
    """A conversation is found if each of these is in one of its words."""
    words = _words(query or "")[:_MOST_TERMS]
    return [word.strip('",.:;!?') or word for word in words]
