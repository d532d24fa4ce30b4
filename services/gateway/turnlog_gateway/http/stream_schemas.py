"""Describes server-sent events in the OpenAPI document. FastAPI sees only the bytes of a stream."""

from collections.abc import Iterator

import msgspec

from turnlog.domain.codec import Json
from turnlog.projections import updates as u

_SCHEMAS = "#/components/schemas/"
EVENT = {"$ref": f"{_SCHEMAS}StreamEvent"}
FOREIGN_EVENT = {
    "type": "object",
    "properties": {
        "id": {"type": "string", "description": "Its id, if the protocol has any."},
        "event": {"type": "string", "description": "Its name, if the protocol has any."},
        "data": {"type": "string", "description": "As the protocol defines it."},
    },
}
_ID = {"type": "string", "description": "To resume after this event, send it as `Last-Event-ID`."}


def _sent_kinds(base: type[u.Update]) -> Iterator[type[u.Update]]:
    for kind in base.__subclasses__():
        yield from [kind] if hasattr(kind, "event") else _sent_kinds(kind)


def _data_name(update: type[u.Update]) -> str:
    return "ApprovalView" if issubclass(update, u.ApprovalUpdate) else f"{update.__name__}EventData"


def _data_schema(update: type[u.Update], views: Json) -> Json:
    _, parts = msgspec.json.schema_components([update], ref_template=_SCHEMAS + "{name}")
    schema: Json = parts[update.__name__]
    fields = schema["properties"]
    if "usage" in fields:
        fields["usage"]["$ref"] = f"{_SCHEMAS}UsageView"
    if issubclass(update, u.QuestionUpdate):
        fields |= views["QuestionView"]["properties"]
    description = f"The data of the stream event `{update.event}`."
    return schema | {"title": _data_name(update), "description": description}


def _frame(update: type[u.Update]) -> Json:
    data = {"contentMediaType": "application/json", "contentSchema": {"$ref": _SCHEMAS + _data_name(update)}}
    fields = {
        "id": _ID,
        "event": {"const": update.event, "description": "The event's name."},
        "data": {"type": "string", "description": "One line of JSON.", **data},
    }
    return {"type": "object", "description": update.__doc__, "properties": fields, "required": list(fields)}


def stream_schemas(views: Json) -> Json:
    """The schemas to add to `views`, the document's own."""
    updates = list(_sent_kinds(u.Update))
    with_own_data = [update for update in updates if not issubclass(update, u.ApprovalUpdate)]
    schemas = {_data_name(update): _data_schema(update, views) for update in with_own_data}
    frames = [_frame(update) for update in updates]
    return schemas | {"StreamEvent": {"description": "An event of a turn's stream.", "oneOf": frames}}
