"""How large a request may be, given what a model has answered and refused."""

from turnlog.domain.capacity import Capacity

BLIND_TOKENS = 1000
"""What a retry holds when little is known: there is only one, so it must fit the smallest window."""
RECHECK_TURNS = 8


def retry_limit(capacity: Capacity) -> int:
    """After an overflow. The margin is for text that has more tokens than its estimate."""
    known_to_fit = capacity.answered * 4 // 5
    return max(known_to_fit, min(capacity.refused // 2, BLIND_TOKENS))


def first_try_limit(capacity: Capacity, completed_turns: int) -> int | None:
    """None for no limit, which is tried now and then in case the model has been replaced by a larger one."""
    if not capacity.refused or completed_turns % RECHECK_TURNS == 0:
        return None
    if capacity.refused * 4 <= capacity.answered * 5:
        limit = capacity.answered * 9 // 10  # The window is known to within a quarter.
    else:
        limit = (capacity.answered + capacity.refused) // 2
    return max(limit, BLIND_TOKENS)
