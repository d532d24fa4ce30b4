"""Answers that must be JSON of a given shape."""

import re

import msgspec

from turnlog.domain.codec import Json

_FENCED = re.compile(r"```(?:json)?[ \t]*\r?\n(.*)```", re.DOTALL | re.IGNORECASE)


class WrongAnswer(Exception):
    """Its text tells the model what to put right."""


def checked_json(answer: str, schema: Json) -> str:
    """The answer's JSON text, without a code fence around it."""
    # Imported on first use: most processes never validate an answer.
    from jsonschema import Draft202012Validator
    from jsonschema.validators import validator_for
    from referencing import Registry

    fenced = None if answer.lstrip()[:1] in '{["' else _FENCED.search(answer)
    text = (fenced[1] if fenced else answer).strip()
    try:
        value = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise WrongAnswer(f"The answer is not JSON ({error}). Answer with the JSON alone.") from None
    # An empty registry, so that a $ref is never fetched.
    validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())
    if problems := [f"{error.json_path}: {error.message[:300]}" for error in validator.iter_errors(value)]:
        raise WrongAnswer(f"The answer does not match the schema: {'; '.join(problems[:5])}. Answer again.")
    return text
