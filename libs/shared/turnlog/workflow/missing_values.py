"""What a template is told when it uses a value that is not there."""

from typing import Any, NoReturn

from jinja2 import StrictUndefined


class Inputs(dict[str, Any]):
    """A turn's inputs, as a type of their own so that the error for a missing one can say how to give it."""


class Missing(StrictUndefined):
    __slots__ = ()
    __round__ = __abs__ = __index__ = StrictUndefined._fail_with_undefined_error

    @property
    def _undefined_message(self) -> str:
        name = self._undefined_name
        if self._undefined_hint or not isinstance(self._undefined_obj, dict):
            return super()._undefined_message
        if isinstance(self._undefined_obj, Inputs):
            return (
                f'The input {name!r} was not given. Send "inputs": {{"{name}": ...}} with the message or '
                "the conversation, or give it a default under `inputs` in the workflow's file."
            )
        return f"the object has no field {name!r}"


def refuse_as_json(value: object) -> NoReturn:
    if isinstance(value, Missing):
        value._fail_with_undefined_error()
    raise TypeError(f"a {type(value).__name__} has no form in JSON")
