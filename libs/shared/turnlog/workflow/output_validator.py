"""Compiles an agent's `output` schema, so that no pattern in it can hold up an orchestrator."""

import json
from functools import lru_cache
from typing import Any

from jsonschema_rs import FancyRegexOptions, RegexOptions, ValidationError, Validator, validator_cls_for

from turnlog.domain.codec import Json

_BACKTRACKING_WORK = 200_000_000
"""Each step back may read the text again, so this is shared out by the text's length."""
_MOST_STEPS_BACK = 100_000
_PATTERN_BYTES = 32 * 2**20
"""The library's default is too small for a few hundred letters of any script."""


class UnusableSchema(Exception):
    def __init__(self, error: ValueError) -> None:
        super().__init__(getattr(error, "message", error))
        self.location = tuple(error.instance_path) if isinstance(error, ValidationError) else ()


class _Unasserted:
    """A keyword that only describes. The library would assert it under draft 7."""

    def __init__(self, parent_schema: Json, value: Any, schema_path: list[str | int]) -> None: ...

    def validate(self, instance: Any) -> None: ...


def validator_of(schema: Json, answer_chars: int = 0) -> Validator:
    """For an answer of that length. Raises UnusableSchema."""
    source = json.dumps(schema)
    return _linear(source) or _backtracking(source, _steps_back(answer_chars))


def may_match(pattern: str, text: str) -> bool | None:
    """None if only backtracking could tell."""
    validator = _linear(json.dumps({"pattern": pattern}))
    return validator.is_valid(text) if validator else None


def _steps_back(answer_chars: int) -> int:
    # A power of ten, so that a schema is compiled only a few times.
    steps = _MOST_STEPS_BACK
    while steps > 10 and steps * answer_chars > _BACKTRACKING_WORK:
        steps //= 10
    return steps


@lru_cache(maxsize=256)
def _linear(source: str) -> Validator | None:
    """None if a pattern looks around or refers back, which the linear engine cannot do."""
    try:
        return _compiled(source, RegexOptions(size_limit=_PATTERN_BYTES))
    except UnusableSchema:
        return None


@lru_cache(maxsize=256)
def _backtracking(source: str, steps_back: int) -> Validator:
    return _compiled(source, FancyRegexOptions(backtrack_limit=steps_back, size_limit=_PATTERN_BYTES))


def _compiled(source: str, patterns: RegexOptions | FancyRegexOptions) -> Validator:
    schema = json.loads(source)
    try:
        return validator_cls_for(schema)(
            schema,
            offline=True,
            validate_formats=False,
            pattern_options=patterns,
            keywords={"contentEncoding": _Unasserted, "contentMediaType": _Unasserted},
        )
    except ValueError as error:
        raise UnusableSchema(error) from None
