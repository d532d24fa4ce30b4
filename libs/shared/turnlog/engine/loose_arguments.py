"""Reads arguments as they were meant: JSON inside a string, and null for what is left out."""

from decimal import Decimal, InvalidOperation
from typing import Any

import msgspec

from turnlog.domain.codec import Json, clean, too_deep
from turnlog.workflow.schema_parts import SchemaParts, of_field, of_item

_TYPES = {type(None): "null", bool: "boolean", str: "string", list: "array", dict: "object"}


def decoded_once(text: str, exact: bool = True) -> Any:
    """The value that the text spells, or else the text. If `exact`, a number that a float would round stays text."""
    try:
        value = msgspec.json.decode(text)
        is_rounded = isinstance(value, float) and Decimal(repr(value)) != Decimal(text)
    except (msgspec.DecodeError, RecursionError, InvalidOperation):
        return text
    return text if isinstance(value, str) or too_deep(value) or (exact and is_rounded) else clean(value)


def as_meant(arguments: Json, schema: Json, exact: bool = True) -> Json:
    """Only a string or a null that the schema has no place for is changed. The result may still be invalid."""
    return dict(_Reader(schema, exact).read(arguments, [schema]))


def _type_of(value: Any) -> str:
    return _TYPES.get(type(value), "number")


class _Reader:
    def __init__(self, schema: Json, exact: bool) -> None:
        self._parts, self._exact = SchemaParts(schema), exact

    def read(self, value: Any, schemas: list[Json], may_decode: bool = True) -> Any:
        applied = self._parts.applied(schemas)
        if not applied:
            return value
        if isinstance(value, str) and may_decode and not self._takes(applied, value):
            meant = decoded_once(value, self._exact)
            return self.read(meant, schemas, may_decode=False) if self._takes(applied, meant) else value
        if isinstance(value, list):
            return [self.read(item, of_item(applied, index), may_decode) for index, item in enumerate(value)]
        if isinstance(value, dict):
            return {
                name: self.read(item, of_field(applied, name), may_decode)
                for name, item in value.items()
                if item is not None or not self._null_is_absence(applied, name)
            }
        return value

    def _null_is_absence(self, applied: list[Json], name: str) -> bool:
        is_optional = any(
            name in each.get("properties", ()) and name not in each.get("required", ()) for each in applied
        )
        return is_optional and not self._takes(self._parts.applied(of_field(applied, name)), None)

    def _takes(self, applied: list[Json], value: Any) -> bool:
        """Whether any of these parts allows a value of its type."""
        return not applied or any(self._allows(schema, _type_of(value)) for schema in applied)

    def _allows(self, schema: Json, kind: str) -> bool:
        if "enum" in schema or "const" in schema:
            return kind in map(_type_of, schema.get("enum", [schema.get("const")]))
        if "type" in schema:
            types = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
            return kind in types or (kind == "number" and "integer" in types)
        return not self._parts.beside(schema)
