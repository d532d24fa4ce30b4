"""Finds what is wrong with the JSON Schema of an agent's `output`."""

from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from turnlog.domain.codec import Json
from turnlog.workflow.fields import Location
from turnlog.workflow.mistakes import closest
from turnlog.workflow.output_validator import UnusableSchema, validator_of

_MAPS = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_NESTED = (
    *("items", "prefixItems", "additionalItems", "contains", "additionalProperties", "propertyNames"),
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "unevaluatedItems", "unevaluatedProperties"),
)
_KEYWORDS = {
    *Draft202012Validator.VALIDATORS,
    *_MAPS,
    *_NESTED,
    *("$schema", "$id", "$anchor", "$dynamicAnchor", "$comment", "title", "description", "default", "examples"),
    *("example", "deprecated", "readOnly", "writeOnly", "minContains", "maxContains", "dependencies"),
    *("contentEncoding", "contentMediaType", "contentSchema", "discriminator"),
}


def schema_problems(schema: Json) -> list[tuple[Location, str]]:
    try:
        problems = [*_keyword_problems(schema), *_pattern_problems(schema)]
        if not problems:
            validator_of(schema)
    except RecursionError:
        return [((), "This schema nests too deeply. Move its inner parts under `$defs`, and use `$ref`.")]
    except UnusableSchema as error:
        return [(error.location, f"This schema cannot be used ({error}). Correct it.")]
    return problems


def _pattern_problems(schema: Json) -> Iterator[tuple[Location, str]]:
    for location, part in _subschemas(schema, ()):
        patterns: dict[Location, str] = {}
        if isinstance(part.get("pattern"), str):
            patterns[("pattern",)] = part["pattern"]
        if isinstance(part.get("patternProperties"), dict):
            patterns |= {("patternProperties", pattern): pattern for pattern in part["patternProperties"]}
        for inner, pattern in patterns.items():
            try:
                validator_of({"pattern": pattern})
            except UnusableSchema:
                remedy = "Write it as in JavaScript, with `$` for `\\Z`, and `maxLength` for a large count."
                yield (*location, *inner), f"The pattern {pattern!r} cannot be compiled. {remedy}"


def _keyword_problems(schema: Json) -> Iterator[tuple[Location, str]]:
    dialect: Any = Draft202012Validator
    if isinstance(schema.get("$schema"), str):
        dialect = validator_for(schema, dialect)
    # Patterns are not Python's, so they are checked apart.
    formats = FormatChecker(())
    formats.checkers = {name: check for name, check in dialect.FORMAT_CHECKER.checkers.items() if name != "regex"}
    errors = list(dialect(dialect.META_SCHEMA, format_checker=formats).iter_errors(schema))
    for error in errors:
        cause = best_match([error])
        remedy = 'Write the type "null" in quotes.' if cause.instance is None else "Correct it."
        yield tuple(cause.absolute_path), f"This is not valid JSON Schema ({cause.message}). {remedy}"
    for location, part in _subschemas(schema, ()):
        # JSON Schema ignores a keyword that it does not know, so a typo would let every answer through.
        for key in part:
            if key not in _KEYWORDS and not key.startswith("x-"):
                meant = closest(key, _KEYWORDS)
                remedy = f"Did you mean {meant!r}?" if meant else "Put fields under `properties`, and text in quotes."
                yield (*location, key), f"JSON Schema has no keyword {key!r}. {remedy}"
        for key in ("$ref", "$dynamicRef"):
            if not isinstance(target := part.get(key), str):
                continue
            if not target.startswith("#"):
                yield (
                    (*location, key),
                    f"{target!r} is outside this schema and is never fetched. Copy it under `$defs`.",
                )
            elif not errors and not _resolves(schema, target):
                yield (*location, key), f"{target!r} points at nothing. Define it under `$defs`."


def _resolves(schema: Json, target: str) -> bool:
    try:
        Registry().resolver_with_root(DRAFT202012.create_resource(schema)).lookup(target)
    except (Unresolvable, ValueError, TypeError):
        return False
    return True


def _subschemas(schema: Any, location: Location) -> Iterator[tuple[Location, Json]]:
    if isinstance(schema, list):
        for index, item in enumerate(schema):
            yield from _subschemas(item, (*location, index))
    elif isinstance(schema, dict):
        yield location, schema
        for key, value in schema.items():
            if key in _NESTED:
                yield from _subschemas(value, (*location, key))
            elif key in _MAPS and isinstance(value, dict):
                for name, item in value.items():
                    yield from _subschemas(item, (*location, key, name))
