"""What a test can make the model do, beside giving text or JSON."""

from dataclasses import dataclass

from turnlog.domain.codec import as_text
from turnlog.domain.outcomes import Failure


@dataclass(frozen=True)
class ScriptedCall:
    name: str
    arguments: str


@dataclass(frozen=True)
class Hang:
    pass


def call(name: str, /, **arguments: object) -> ScriptedCall:
    """The model calls a tool. A list of these, with or without a text, is one reply."""
    return ScriptedCall(name, as_text(arguments))


def fail(error: str = "The model is down.", *, code: str = "model.server_error", retryable: bool = True) -> Failure:
    """The model call fails."""
    return Failure(code, error, retryable)


def hang() -> Hang:
    """The model does not answer, so the turn stays running until the call times out on the harness's clock."""
    return Hang()
