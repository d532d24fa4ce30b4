"""Lengths of time that operators type."""

from contextlib import suppress
from datetime import timedelta

from pydantic import TypeAdapter

from turnlog.workflow.fields import Seconds


def duration(text: str) -> timedelta | None:
    """As a workflow file writes it, such as 90d or 1h30m, but never a bare number."""
    with suppress(ValueError):
        if text.strip()[-1:].isalpha():
            return timedelta(seconds=TypeAdapter(Seconds).validate_python(text.strip()))
    return None
