"""What a conversation has shown of each model's context window, which providers do not publish in a common way."""

from collections.abc import Iterable, Mapping

from turnlog.domain.immutable import Value
from turnlog.domain.model_errors import CONTEXT_OVERFLOW
from turnlog.domain.outcomes import Failure, Reply


class Capacity(Value, frozen=True, array_like=True):
    """In estimated tokens; 0 where there is no such request.

    A call that contradicts an earlier one wins: the model behind a name can change.
    """

    answered: int = 0
    """The largest request that the model answered."""
    refused: int = 0
    """The smallest that it refused as too long."""

    def after_answer(self, size: int) -> "Capacity":
        return Capacity(max(self.answered, size), self.refused if size < self.refused else 0)

    def after_refusal(self, size: int) -> "Capacity":
        return Capacity(self.answered if self.answered < size else 0, min(self.refused or size, size))


UNKNOWN_CAPACITY = Capacity()


def model_name(provider: str | None, model: str | None) -> str:
    """A model as a job names it. Either part may be left to the worker."""
    return f"{provider or ''}/{model or ''}"


def learned(known: Mapping[str, Capacity], calls: Iterable[Reply | Failure]) -> dict[str, Capacity]:
    found = dict(known)
    for call in calls:
        if call.request is None:
            continue
        model, size = call.request.model, call.request.tokens
        if isinstance(call, Reply):
            found[model] = found.get(model, UNKNOWN_CAPACITY).after_answer(size)
        elif call.code == CONTEXT_OVERFLOW:
            found[model] = found.get(model, UNKNOWN_CAPACITY).after_refusal(size)
    return found
