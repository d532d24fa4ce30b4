"""Says where an invalid answer departs from its schema, if that can be found with little work.

The library gives its verdict quickly, but builds every error at once, each with a copy of its value. Under a recursive
`anyOf` their number is exponential in the answer's depth. So the most that it could build is counted first.
"""

from itertools import islice
from typing import Any

from jsonschema_rs import ValidationError, ValidationErrorKind, Validator

from turnlog.domain.codec import Json, encode
from turnlog.workflow.schema_parts import SchemaParts, of_field, of_item

_MOST_ERRORS = 20_000
_BYTES_PER_ERROR = 200
"""Copying this much of a value takes as long as building one more error."""
_OPTIONS_PER_ERROR = 20
"""An error also holds all the options of an `enum`."""
_SAMPLED_ITEMS = 20
_ABOUT_ALL_ITEMS = ("minItems", "contains")
_SHOWN = 5
_PATH_CHARS = 120
_MESSAGE_CHARS = 300


def mismatches(value: Any, schema: Json, validator: Validator) -> list[str]:
    """The first few; none if they are too costly to find."""
    if _ErrorCount(schema).is_small(value):
        errors = validator.iter_errors(value)
    elif _ErrorCount(schema).is_small(sample := _sample(value)):
        errors = (error for error in validator.iter_errors(sample) if error.kind.name not in _ABOUT_ALL_ITEMS)
    else:
        return []
    return list(dict.fromkeys(map(_described, islice(errors, _SHOWN))))


class _ErrorCount:
    def __init__(self, schema: Json) -> None:
        self._schema, self._parts = schema, SchemaParts(schema)
        self._left = _MOST_ERRORS

    def is_small(self, value: Any) -> bool:
        return self._fits(value, [self._schema])

    def _fits(self, value: Any, schemas: list[Json]) -> bool:
        """A part of the schema counts as often as it is reached."""
        copying = 1 + len(encode(value)) // _BYTES_PER_ERROR
        applied, unseen = [], list(schemas)
        self._left -= 1
        while unseen and self._left >= 0:
            schema = unseen.pop()
            applied.append(schema)
            unseen += self._parts.beside(schema)
            required = schema.get("required", ()) if isinstance(value, dict) else ()
            self._left -= copying * (1 + sum(name not in value for name in required))
            self._left -= len(schema.get("enum", ())) // _OPTIONS_PER_ERROR
        if self._left < 0:
            return False
        if applied and isinstance(value, dict):
            return all(self._fits(item, of_field(applied, name)) for name, item in value.items())
        if applied and isinstance(value, list):
            return all(self._fits(item, of_item(applied, index)) for index, item in enumerate(value))
        return True


def _sample(value: Any) -> Any:
    """With only the start of each list: a model tends to make the same mistake in every item."""
    if isinstance(value, dict):
        return {name: _sample(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_sample(item) for item in value[:_SAMPLED_ITEMS]]
    return value


def _described(error: ValidationError) -> str:
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error.instance_path)
    if error.kind.name in ("anyOf", "oneOf"):
        # The library would quote the whole value.
        rule = "one" if error.kind.name == "anyOf" else "exactly one"
        message = f"it must match {rule} of the schemas under {error.kind.name}"
    elif isinstance(error.kind, ValidationErrorKind.BacktrackLimitExceeded | ValidationErrorKind.RegexEngineFailure):
        message = "it does not match its pattern, or is too long to be checked against it"
    else:
        message = _shortened(error.message, _MESSAGE_CHARS)
    return f"${_shortened(path, _PATH_CHARS)}: {message}"


def _shortened(text: str, most: int) -> str:
    """Without its middle, since a message starts with the value and ends with the rule."""
    if len(text) <= most:
        return text
    return f"{text[: most // 3]}...{text[-most * 2 // 3 :]}"
