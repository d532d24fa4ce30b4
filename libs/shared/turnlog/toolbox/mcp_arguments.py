"""Checks a model's arguments against an MCP tool's schema. Importing jsonschema is slow, so this stands apart."""

from contextlib import suppress
from decimal import Decimal

import msgspec
from jsonschema import Draft202012Validator
from jsonschema.validators import validator_for
from referencing import Registry

from turnlog.domain.codec import Json
from turnlog.toolbox.arguments import WrongArguments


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
