"""The model chooses which optional fields to leave out, at any depth, and that must not break a template."""

from collections.abc import Container, Iterator
from typing import Any

from turnlog.domain.codec import Json
from turnlog.workflow.schema_parts import SchemaParts, of_field, of_item
from turnlog.workflow.templates import Fields


def named_fields(schema: Any) -> Iterator[str]:
    """At any depth."""
    if isinstance(schema, dict) and isinstance(properties := schema.get("properties"), dict):
        yield from properties
    if isinstance(schema, dict | list):
        for part in schema.values() if isinstance(schema, dict) else schema:
            yield from named_fields(part)


def filled_item(item: Any, may_have: Container[str], empty: str) -> Any:
    """An item is logged as plain data, and an expression may have taken it from any part of any output."""
    if isinstance(item, dict):
        return Fields({name: filled_item(value, may_have, empty) for name, value in item.items()}, may_have, empty)
    return [filled_item(each, may_have, empty) for each in item] if isinstance(item, list) else item


class OptionalFields:
    def __init__(self, schema: Json, empty: str) -> None:
        self._schema, self._empty = schema, empty
        self._parts = SchemaParts(schema)

    def filled(self, value: Any) -> Any:
        """The value, in which a template finds `empty` for each field that the schema names and the value lacks."""
        return self._filled(value, [self._schema])

    def _filled(self, value: Any, schemas: list[Json]) -> Any:
        if not schemas or not isinstance(value, dict | list):
            return value
        schemas = self._parts.applied(schemas)
        if isinstance(value, list):
            filled_items = list(value)
            for index, item in enumerate(value):
                if isinstance(item, dict | list):
                    filled_items[index] = self._filled(item, of_item(schemas, index))
            return filled_items
        named = {name for schema in schemas for name in schema.get("properties", ())}
        filled = Fields(value, named, self._empty)
        for name, item in value.items():
            if isinstance(item, dict | list):
                filled[name] = self._filled(item, of_field(schemas, name))
        return filled
