"""A model's arguments as JSON: parsing them, and checking them against an MCP tool's schema."""

import math
from contextlib import suppress
from decimal import Decimal
from typing import Any

import msgspec
from jsonschema import Draft202012Validator
from jsonschema.validators import validator_for
from pydantic_core import to_jsonable_python
from referencing import Registry

from turnlog.domain.codec import MAX_DEPTH, Json, clean, too_deep


class WrongArguments(Exception):
    def __init__(self, *problems: str) -> None:
        shown = "; ".join(problem[:300] for problem in problems[:10])
        super().__init__(f"The arguments are wrong: {shown}. Correct them and call the tool again.")


def parse(text: str) -> Json:
    try:
        arguments = msgspec.json.decode(clean(text.strip() or "{}"))
    except (msgspec.DecodeError, RecursionError) as error:
        raise WrongArguments(f"they are not valid JSON ({error})") from None
    if not isinstance(arguments, dict):
        raise WrongArguments("they must be one JSON object")
    if too_deep(arguments):
        raise WrongArguments(f"they are nested more than {MAX_DEPTH} levels deep")
    return dict(clean(arguments))


def as_json(value: Any) -> Any:
    """Conditions compare these values, so a Decimal becomes a number where one can hold it exactly."""
    if isinstance(value, dict):
        return to_jsonable_python({key: as_json(item) for key, item in value.items()})
    if isinstance(value, list | tuple | set | frozenset):
        return [as_json(item) for item in value]
    if isinstance(value, float | Decimal) and not math.isfinite(value):
        raise ValueError("must be a finite number")
    if isinstance(value, Decimal) and value == value.to_integral_value() and abs(value) < 2**63:
        return int(value)
    if isinstance(value, Decimal) and Decimal(repr(float(value))) == value:
        return float(value)
    return to_jsonable_python(value)


def check_against(schema: Json, arguments: Json) -> Json:
    # An empty registry keeps a server's `$ref` from being fetched.
    validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())
    checked = dict(arguments)
    for name, part in schema.get("properties", {}).items():
        if not isinstance(part, dict):
            continue
        fits = validator.evolve(schema=part).is_valid
        if name not in checked and "default" in part and fits(part["default"]):
            checked[name] = part["default"]
        elif isinstance(text := checked.get(name), str):
            with suppress(msgspec.DecodeError):
                meant = msgspec.json.decode(text)
                # A decimal parameter takes "75.50" as well as 75.5.
                is_decimal = any(option.get("type") == "number" for option in part.get("anyOf", ()))
                exact = type(meant) in (int, float) and Decimal(repr(meant)) == Decimal(text)
                if fits(meant) and (not fits(text) or (is_decimal and exact)):
                    checked[name] = meant
    errors = validator.iter_errors(checked)
    if problems := [f"{'.'.join(map(str, error.absolute_path)) or 'arguments'}: {error.message}" for error in errors]:
        raise WrongArguments(*problems)
    return checked
