"""Answers that must be JSON of a given shape."""

import math
import re
from typing import Any

import msgspec

from turnlog.domain.codec import MAX_DEPTH, Json, too_deep
from turnlog.domain.errors import Invalid
from turnlog.engine.schema_mismatches import mismatches
from turnlog.workflow.output_validator import UnusableSchema, validator_of

MAX_VALUES = 100_000
_FLOAT_BITS = 53
_MACHINE_BITS = 64
_FENCED = re.compile(r"```(?:json)?[ \t]*\r?\n(.*)```", re.DOTALL | re.IGNORECASE)


class WrongAnswer(Exception):
    """Its text tells the model what to put right."""


def checked_json(answer: str, schema: Json) -> str:
    """The answer's JSON text, without a code fence around it."""
    fenced = None if answer.lstrip()[:1] in '{["' else _FENCED.search(answer)
    text = (fenced[1] if fenced else answer).strip()
    value = _decoded(text)
    try:
        validator = validator_of(schema, len(text))
    except UnusableSchema as error:
        # `check` refuses such a schema, but a turn keeps the definition that an earlier release stored.
        raise Invalid("workflow.invalid", f"An `output` schema cannot be used ({error}). Run turnlog check.") from None
    if validator.is_valid(value):
        return text
    if found := mismatches(value, schema, validator):
        raise WrongAnswer(f"The answer does not match the schema: {'; '.join(found)}. Answer again.")
    raise WrongAnswer("The answer does not match the schema. Check each part against it, and answer again.")


def _decoded(text: str) -> Any:
    try:
        value = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise WrongAnswer(f"The answer is not JSON ({error}). Answer with the JSON alone.") from None
    if _too_large(value):
        raise WrongAnswer(f"The answer has over {MAX_VALUES:,} values, or too many huge numbers. Give a shorter one.")
    if too_deep(value):
        raise WrongAnswer(f"The answer is nested more than {MAX_DEPTH} deep. Give a flatter one.")
    return value


def _too_large(value: Any) -> bool:
    count, unseen = 1, [value]
    while unseen and count <= MAX_VALUES:
        item = unseen.pop()
        if isinstance(item, dict | list):
            count += len(item)
            unseen += item.values() if isinstance(item, dict) else item
        # The validator's arithmetic is exact, and so slow on numbers with many digits.
        elif isinstance(item, int) and (bits := item.bit_length()) > _FLOAT_BITS:
            count += bits if bits <= _MACHINE_BITS else 3 * bits
        elif isinstance(item, float):
            _, exponent = math.frexp(item)
            count += abs(exponent) // _MACHINE_BITS * 3
    return count > MAX_VALUES
