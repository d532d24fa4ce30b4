"""Which parts of a JSON Schema may apply to a value, to its items and to its fields."""

from collections.abc import Iterator
from typing import Any

from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from turnlog.domain.codec import Json
from turnlog.workflow.output_validator import may_match


class SchemaParts:
    def __init__(self, root: Json) -> None:
        self._resolver = Registry[Json]().resolver_with_root(DRAFT202012.create_resource(root))
        self._beside: dict[int, list[Json]] = {}

    def beside(self, schema: Json) -> list[Json]:
        """The parts that this one refers to or combines. A reference may lead in a circle."""
        if id(schema) not in self._beside:
            parts = [self._target(schema[key]) for key in ("$ref", "$dynamicRef", "$recursiveRef") if key in schema]
            parts += [option for key in ("allOf", "anyOf", "oneOf") for option in schema.get(key, ())]
            parts += [schema.get("then"), schema.get("else")]
            parts += [*schema.get("dependentSchemas", {}).values(), *schema.get("dependencies", {}).values()]
            self._beside[id(schema)] = [part for part in parts if isinstance(part, dict)]
        return self._beside[id(schema)]

    def applied(self, schemas: list[Json]) -> list[Json]:
        """These parts, and all that they refer to or combine, each once."""
        found: dict[int, Json] = {}
        unseen = list(schemas)
        while unseen:
            schema = unseen.pop()
            if id(schema) not in found:
                found[id(schema)] = schema
                unseen += self.beside(schema)
        return list(found.values())

    def _target(self, reference: str) -> Any:
        try:
            return self._resolver.lookup(reference).contents
        except Unresolvable:
            return None


def of_item(schemas: list[Json], index: int) -> list[Json]:
    return [part for schema in schemas if isinstance(part := _of_item(schema, index), dict)]


def of_field(schemas: list[Json], name: str) -> list[Json]:
    return [part for schema in schemas for part in _of_field(schema, name) if isinstance(part, dict)]


def _of_item(schema: Json, index: int) -> Any:
    leading, rest = schema.get("prefixItems", []), schema.get("items")
    if isinstance(rest, list):  # As drafts before 2020-12 spell it.
        leading, rest = rest, schema.get("additionalItems")
    return leading[index] if index < len(leading) else rest or schema.get("unevaluatedItems")


def _of_field(schema: Json, name: str) -> Iterator[Any]:
    covered = name in schema.get("properties", ())
    if covered:
        yield schema["properties"][name]
    for pattern, part in schema.get("patternProperties", {}).items():
        matches = may_match(pattern, name)
        if matches is not False:
            yield part
        covered = covered or matches is True
    if not covered:
        yield schema.get("additionalProperties") or schema.get("unevaluatedProperties")
