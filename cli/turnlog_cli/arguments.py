"""The arguments and options that several operators' commands take, and their checks."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated

import typer

from turnlog.domain.errors import Invalid
from turnlog.domain.ids import is_id
from turnlog.durations import moment

MAX_OWNER_CHARS = 256
Ids = Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="Conversations. Default: all.")]
Owner = Annotated[str | None, typer.Option(metavar="O", help="Only this owner's. Default: everyone's.")]
Since = Annotated[str | None, typer.Option(metavar="T", help="Started since: 2h, or 2026-03-01T12:00Z.")]
Score = Annotated[int | None, typer.Option(metavar="S", help="Only those with this feedback: 1 or -1.")]


def moment_given(since: str | None) -> datetime | None:
    try:
        return None if since is None else moment(since, datetime.now(UTC))
    except ValueError as error:
        raise Invalid("option.invalid", f"--since {error}.") from None


def checked_score(score: int | None) -> int | None:
    if score not in (None, 1, -1):
        raise Invalid("option.invalid", "--score is 1 or -1.")
    return score


def typed_id(typed: str) -> str:
    """An id as the database spells it."""
    if is_id(spelled := typed.strip().lower()):
        return spelled
    raise Invalid("id.invalid", f"{typed!r} is not an id. An id is a UUID, as `turnlog turns` shows them.")


def check_owner(owner: str | None) -> None:
    if owner is not None and not (owner.strip() and owner.isprintable() and len(owner) <= MAX_OWNER_CHARS):
        raise Invalid("owner.invalid", f"An owner's name has 1 to {MAX_OWNER_CHARS} printable characters.")


def quoted(typed: str) -> str:
    """For a refusal. A URL or a key that was typed in the wrong place is not shown."""
    return repr(typed) if re.fullmatch(r"[\w.*-]{0,30}", typed) else "of that name"


def chosen_names(typed: Sequence[str], known: Sequence[str], kind: str) -> list[str]:
    """From an option that may be repeated, or have commas."""
    names = {name.strip().lower() for names in typed for name in names.split(",")}
    if unknown := names - {*known}:
        raise Invalid("option.invalid", f"There is no {kind} {quoted(min(unknown))}. There are: {', '.join(known)}.")
    return [name for name in known if name in names]
