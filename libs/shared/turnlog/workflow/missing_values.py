"""What a template is told when it uses a value that is not there."""

from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from jinja2 import StrictUndefined


class Inputs(dict[str, Any]):
    """A turn's inputs, as a type of their own so that the error for a missing one can say how to give it."""


class Missing(StrictUndefined):
    __slots__ = ()
    __round__ = __abs__ = __index__ = __format__ = StrictUndefined._fail_with_undefined_error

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


class MissingUnlessCalled(Missing):
    """A field such as `items`, which an object lacks but has a method for."""

    __slots__ = ("_method",)

    def __init__(self, obj: dict[str, Any], name: str, method: Callable[..., Any]) -> None:
        super().__init__(obj=obj, name=name)
        self._method = method


def as_called(function: Any) -> Any:
    return function._method if isinstance(function, MissingUnlessCalled) else function


def refuse_missing(values: Iterable[object]) -> None:
    for value in values:
        if isinstance(value, Missing):
            value._fail_with_undefined_error()


def refuse_as_json(value: object) -> NoReturn:
    refuse_missing([value])
    raise TypeError(f"a {type(value).__name__} has no form in JSON")
