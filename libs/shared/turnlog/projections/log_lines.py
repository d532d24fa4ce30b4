"""A record in the shape that the API, the command line and exports show."""

from datetime import datetime
from typing import Annotated

import msgspec

from turnlog.domain.codec import Json
from turnlog.domain.events import Event, Record
from turnlog.domain.ids import is_id
from turnlog.domain.immutable import Value

_decode_event = msgspec.json.Decoder(Event).decode


class _Line(Value, frozen=True):
    version: int
    type: str
    turn_id: str | None
    at: Annotated[datetime, msgspec.Meta(tz=True)]
    data: Json


def stored_line(version: int, turn_id: str | None, at: datetime, stored: object) -> Json:
    """From an event's JSON, which need not make sense: a bad log can still be shown and exported."""
    data = stored if isinstance(stored, dict) else {"stored": stored}
    return {"version": version, "type": data.pop("type", None), "turnId": turn_id, "at": at, "data": data}


def event_line(record: Record) -> Json:
    return stored_line(record.version, record.turn_id, record.at, msgspec.to_builtins(record.event))


def record_from(line: Json) -> Record:
    """Raises ValueError, also rather than drop a field that a later version added."""
    parts = msgspec.convert(line, _Line)
    # Quicker than `convert`, which works out the union of events at every call.
    event = _decode_event(msgspec.json.encode({"type": parts.type, **parts.data}))
    if unknown := parts.data.keys() - event.__struct_encode_fields__:
        raise ValueError(f"this turnlog knows no field {min(unknown)!r} of {parts.type}")
    if parts.turn_id is not None and not is_id(parts.turn_id):
        raise ValueError("turnId is not a UUID")
    return Record(parts.version, parts.turn_id, parts.at, event)
