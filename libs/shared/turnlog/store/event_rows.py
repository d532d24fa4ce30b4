"""An event as a row. Postgres compresses only rows over 2 kB, and many answers are smaller, so this does it."""

import zlib

import msgspec
from sqlalchemy import LargeBinary, Text, cast, func, literal_column

from turnlog.domain import codec
from turnlog.domain.events import Event, Record
from turnlog.projections.rows import Row
from turnlog.store.tables import events

DEFLATE_FROM_BYTES = 512
STORED = func.coalesce(
    events.c.deflated, func.convert_to(cast(events.c.data, Text), literal_column("'UTF8'")), type_=LargeBinary
).label("data")
"""What `stored_json` and `decode_event` take."""

_ZLIB_HEADER = b"x"
# What large events have in common. Stored rows cannot be read without it, so it must never change.
_DICTIONARY = (
    b'{"type":"turn.accepted","message":"","workflowVersion":"","expected":["{"type":"turn.completed","answer":"'
    b'{"type":"step.started","agent":"","input":"{"type":"step.completed","output":"","structured":true}'
    b'{"type":"call.recorded","key":"","call":{"type":"{"type":"tool.returned","callId":"","result":{"text":"'
    b'","toolCalls":[{"id":"call_","name":"","arguments":"{\\"","use":"","checked":{"}}],"toolSet":"'
    b',"cached":,"cacheWritten":,"cost":0.00},"provider":"anthropic","model":"claude-'
    b'","usage":{"input":,"output":},"provider":"openai","model":"gpt-","request":["/",,0],"digest":"'
    b'{"type":"model.replied","stepId":"@0","reply":{"text":"'
)
_decode = msgspec.json.Decoder(Event).decode


def _deflate(data: bytes) -> bytes:
    stream = zlib.compressobj(level=1, zdict=_DICTIONARY)
    return stream.compress(data) + stream.flush()


def _inflate(stored: bytes) -> bytes:
    """Rows of version 0.1.0 have no dictionary, which their zlib header says."""
    stream = zlib.decompressobj(zdict=_DICTIONARY)
    data = stream.decompress(stored)
    if not stream.eof:
        raise zlib.error("it is cut short")
    return data


def event_row(conversation_id: str, record: Record) -> Row:
    data = codec.encode(record.event)
    row = {"conversation_id": conversation_id, "version": record.version, "turn_id": record.turn_id, "at": record.at}
    # Erasure reads the owner from the first event, in SQL.
    if len(data) < DEFLATE_FROM_BYTES or record.version == 1:
        return {**row, "data": record.event}
    return {
        **row,
        "data": {"type": record.event.__struct_config__.tag},
        "deflated": "\\x" + _deflate(data).hex(),
    }


def stored_json(stored: bytes) -> bytes:
    try:
        return _inflate(stored) if stored.startswith(_ZLIB_HEADER) else stored
    except zlib.error as error:
        raise msgspec.DecodeError(f"the deflated event is damaged: {error}") from None


def decode_event(stored: bytes) -> Event:
    event: Event = _decode(stored_json(stored))
    return event
