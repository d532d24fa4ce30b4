"""The model chooses which optional fields to leave out, at any depth, and that must not break a template."""

from typing import Any

from turnlog.domain.codec import Json
from turnlog.workflow.schema_parts import SchemaParts, of_field, of_item
from turnlog.workflow.templates import Fields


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
        schemas = self._with_alternatives(schemas)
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

    def _with_alternatives(self, schemas: list[Json]) -> list[Json]:
        """These schemas, and all that they refer to or combine, each once."""
        found: dict[int, Json] = {}
        unseen = list(schemas)
        while unseen:
            schema = unseen.pop(0)
            if id(schema) not in found:
                found[id(schema)] = schema
                unseen += self._parts.beside(schema)
        return list(found.values())
