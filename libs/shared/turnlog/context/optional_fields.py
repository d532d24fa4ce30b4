"""The model chooses which optional fields to leave out, at any depth, and that must not break a template."""

import re
from collections.abc import Iterator
from typing import Any

from referencing import Registry
from referencing.jsonschema import DRAFT202012

from turnlog.domain.codec import Json


class OptionalFields:
    def __init__(self, schema: Json, empty: str) -> None:
        self._schema, self._empty = schema, empty
        self._resolver = Registry[Json]().resolver_with_root(DRAFT202012.create_resource(schema))

    def filled(self, value: Any) -> Any:
        """The value, with `empty` for each field that the schema names and the value lacks."""
        return self._filled(value, [self._schema])

    def _filled(self, value: Any, schemas: list[Any]) -> Any:
        if not schemas or not isinstance(value, dict | list):
            return value
        schemas = self._with_alternatives(schemas)
        if isinstance(value, list):
            return [self._filled(item, list(_of_item(schemas, index))) for index, item in enumerate(value)]
        named = {name: self._empty for schema in schemas for name in schema.get("properties", ())}
        return named | {name: self._filled(item, list(_of_field(schemas, name))) for name, item in value.items()}

    def _with_alternatives(self, schemas: list[Any]) -> list[Json]:
        """These schemas, and all that they refer to or combine. A reference may lead in a circle."""
        found: dict[int, Json] = {}
        unseen = list(schemas)
        while unseen:
            schema = unseen.pop(0)
            if not isinstance(schema, dict) or id(schema) in found:
                continue
            found[id(schema)] = schema
            unseen += [self._resolver.lookup(schema[key]).contents for key in ("$ref", "$dynamicRef") if key in schema]
            unseen += [option for key in ("allOf", "anyOf", "oneOf") for option in schema.get(key, ())]
            unseen += [schema.get("then"), schema.get("else")]
            unseen += [*schema.get("dependentSchemas", {}).values(), *schema.get("dependencies", {}).values()]
        return list(found.values())


def _of_item(schemas: list[Json], index: int) -> Iterator[Any]:
    for schema in schemas:
        leading, rest = schema.get("prefixItems", []), schema.get("items")
        if isinstance(rest, list):  # As drafts before 2020-12 spell it.
            leading, rest = rest, schema.get("additionalItems")
        yield leading[index] if index < len(leading) else rest or schema.get("unevaluatedItems")


def _of_field(schemas: list[Json], name: str) -> Iterator[Any]:
    for schema in schemas:
        own = [part for pattern, part in schema.get("patternProperties", {}).items() if re.search(pattern, name)]
        if name in schema.get("properties", ()):
            own.append(schema["properties"][name])
        yield from own or [schema.get("additionalProperties") or schema.get("unevaluatedProperties")]
