"""What a conversation has shown of each model's context window, which providers do not publish in a common way."""

from collections.abc import Iterable, Mapping

from turnlog.domain.immutable import Value
from turnlog.domain.outcomes import CONTEXT_OVERFLOW, Failure, Reply

BLIND_TOKENS = 1000
"""What a retry holds when little is known: there is only one, so it must fit the smallest window."""
RECHECK_TURNS = 8


class Capacity(Value, frozen=True, array_like=True):
    """In estimated tokens; 0 where there is no such request."""

    answered: int = 0
    """The largest request that the model answered."""
    refused: int = 0
    """The smallest that it refused as too long."""

    @property
    def safe(self) -> int:
        """For the retry after an overflow. The margin is for text that has more tokens than its estimate."""
        return max(self.answered * 4 // 5, min(self.refused // 2, BLIND_TOKENS))

    def first_try(self, completed_turns: int) -> int | None:
        """None for no limit, which is tried now and then in case the model has been replaced by a larger one."""
        if not self.refused or completed_turns % RECHECK_TURNS == 0:
            return None
        settled = self.refused * 4 <= self.answered * 5
        return max(self.answered * 9 // 10 if settled else (self.answered + self.refused) // 2, BLIND_TOKENS)


def model_key(provider: str | None, model: str | None) -> str:
    """A model as a job names it. Either part may be left to the worker."""
    return f"{provider or ''}/{model or ''}"


def learned(known: Mapping[str, Capacity], calls: Iterable[Reply | Failure]) -> dict[str, Capacity]:
    """A call that contradicts an earlier one wins: the model behind a name can change."""
    found = dict(known)
    for call in calls:
        if call.request is None:
            continue
        size, old = call.request.tokens, found.get(call.request.model, Capacity())
        if isinstance(call, Reply):
            found[call.request.model] = Capacity(max(old.answered, size), old.refused if size < old.refused else 0)
        elif call.code == CONTEXT_OVERFLOW:
            answered = old.answered if old.answered < size else 0
            found[call.request.model] = Capacity(answered, min(old.refused or size, size))
    return found
