"""What a test can make the model do, beside giving text or JSON."""

from dataclasses import dataclass

from turnlog.domain.codec import as_text
from turnlog.domain.errors import Invalid
from turnlog.domain.model_errors import CODES, OUTAGE_CODES, RETRYABLE, SERVER_ERROR
from turnlog.domain.outcomes import Failure
from turnlog.workflow.mistakes import suggest


@dataclass(frozen=True)
class ScriptedCall:
    name: str
    arguments: str


@dataclass(frozen=True)
class Hang:
    pass


def call(name: str, /, **arguments: object) -> ScriptedCall:
    """The model calls a tool. A list of these, with or without a text, is one reply."""
    if not isinstance(name, str):
        raise Invalid("request.invalid", f"call() takes the tool's name as text, not {name!r}.")
    return ScriptedCall(name, as_text(arguments))


def fail(code: str = SERVER_ERROR, *, retry_after: float | None = None) -> Failure:
    """The model call fails, and is retried or not as a real one with that code is."""
    if not isinstance(code, str) or code not in CODES:
        raise Invalid("request.invalid", f"fail(): there is no code {code!r}. {suggest(str(code), sorted(CODES))}")
    return Failure(
        code, f"The scripted model failed with {code}.", code in RETRYABLE, retry_after, outage=code in OUTAGE_CODES
    )


def hang() -> Hang:
    """The model does not answer, so the turn stays running until the call times out on the harness's clock."""
    return Hang()
