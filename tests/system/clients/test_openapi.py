"""The OpenAPI document, from which /docs is made, leaves nothing unexplained."""

import pytest
from jsonschema import validate

from tests.support.api import ok, until
from tests.support.model import Tools
from tests.system.security.walk import operations
from turnlog.projections import updates


@pytest.fixture(scope="module")
def document(stack):
    return ok(stack.api.get("/openapi.json"))


def fields_in(value, place):
    """Every field of every schema, at any depth, by its place."""
    if isinstance(value, dict):
        yield from ((f"{place}.{name}", field) for name, field in value.get("properties", {}).items())
    if isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from fields_in(part, f"{place}.{key}")


def stream_events(document):
    frames = document["components"]["schemas"]["StreamEvent"]["oneOf"]
    return {frame["properties"]["event"]["const"]: frame for frame in frames}


def test_every_operation_parameter_field_and_stream_event_has_a_description(document):
    parts = dict(fields_in(document, "")) | stream_events(document)
    for method, path, operation in operations(document):
        parts[f"{method} {path}"] = operation
        parts |= {f"{method} {path} {each['name']}": each for each in operation.get("parameters", ())}

    assert ".components.schemas.NewMessage.onBusy" in parts
    assert [place for place, part in parts.items() if not part.get("description")] == []


def test_every_stream_event_is_listed(document):
    sent = {each.event for each in vars(updates).values() if isinstance(each, type) and hasattr(each, "event")}
    assert stream_events(document).keys() == sent


def test_a_stream_has_just_the_fields_that_are_described(document, api, model):
    model.on("clerk", Tools(("refund", {"order": "7"})), "Refunded")
    shop = api.conversation("shop")
    with shop.stream("Refund") as stream:
        events = until(stream, "approval-required")
        ok(shop.decide(events[-1].data))
        events += stream

    assert {"tool-result", "approval-decided", "clarified"} <= {event.name for event in events}
    for event in events:
        frame = stream_events(document)[event.name]
        data = frame["properties"]["data"]["contentSchema"]
        validate(event.data, {**data, "components": document["components"], "unevaluatedProperties": False})
