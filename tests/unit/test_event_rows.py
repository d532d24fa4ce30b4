"""Large events are stored compressed, and every later version must read them."""

import zlib
from datetime import UTC, datetime

import msgspec
import pytest

from turnlog.domain import codec
from turnlog.domain.events import ModelReplied, Record
from turnlog.domain.outcomes import Reply
from turnlog.store.event_rows import decode_event, event_row

LONG = ModelReplied("writer@0", Reply("Zürich, 東京. " * 50, provider="openai"))
WITH_DICTIONARY = bytes.fromhex(
    "783ff36fcc1223acad1ce8ebd422ac9aa30eef29ca4cced051783677e3935d6bf414460546c363343950901b803914b31ca8ad0500b58cc9bc"
)


def test_a_large_event_is_read_back_from_its_row():
    row = event_row("id", Record(2, "turn", datetime.now(UTC), LONG))
    assert row["data"] == {"type": "model.replied"}
    assert decode_event(bytes.fromhex(row["deflated"].removeprefix("\\x"))) == LONG


def test_rows_that_were_stored_with_and_without_the_dictionary_are_read():
    assert decode_event(WITH_DICTIONARY) == LONG
    assert decode_event(zlib.compress(codec.encode(LONG))) == LONG


def test_a_row_that_lacks_its_checksum_is_damaged():
    with pytest.raises(msgspec.DecodeError, match="damaged"):
        decode_event(WITH_DICTIONARY[:-2])
