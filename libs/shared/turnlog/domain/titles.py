"""The text of a message by which its conversation is named and found."""

from turnlog.domain.events import TurnAccepted
from turnlog.domain.sources import PEOPLE

TITLE_CHARS = 60
OPENING_CHARS = 1000
"""Every append rewrites the row that holds their words, and a search reads them all."""


def opening_of(accepted: TurnAccepted) -> str | None:
    """None for an instruction, which end users must not read or find."""
    first = accepted.said[0]
    text = first.message.strip() or ", ".join(each.name for each in first.attachments)
    return text[:OPENING_CHARS] if first.source in PEOPLE else None


def title_from(opening: str | None) -> str | None:
    return opening and opening[:TITLE_CHARS]
