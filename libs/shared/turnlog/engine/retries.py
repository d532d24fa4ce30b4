"""Whether and when a failed model call is made again."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from turnlog.domain.events import RetryScheduled
from turnlog.domain.jobs import CodeRun
from turnlog.domain.model_errors import CONTEXT_OVERFLOW
from turnlog.domain.outcomes import Failure
from turnlog.domain.steps import Tries
from turnlog.domain.turns import Turn
from turnlog.workflow.definition import Limits, ModelCaller

FIRST_BACKOFF = 0.5
MAX_BACKOFF = 30
MAX_RETRY_AFTER = 60
MAX_BROKEN_ANSWERS = 4
"""How many answers that broke off are paid for again, however long a turn may wait."""
_MOST_DOUBLINGS = 16
_SAME_OUTAGE = timedelta(minutes=1)
"""A failure this soon after a wait has run out gets no wait of its own."""


def next_try(
    turn: Turn, step_id: str | None, tries: Tries, caller: ModelCaller, limits: Limits, now: datetime
) -> RetryScheduled | None:
    """After the last of `tries.failures`. None if the call has failed for good."""
    last = tries.failures[-1]
    if last.code == CONTEXT_OVERFLOW:
        is_first = [failure.code for failure in tries.failures].count(CONTEXT_OVERFLOW) == 1
        return RetryScheduled(step_id, now) if is_first and step_id else None  # The router's prompt cannot shrink.
    if not last.retryable:
        return None
    asked_wait = timedelta(seconds=min(last.retry_after or 0, limits.provider_wait + MAX_RETRY_AFTER + 1))
    next_at = now + max(_backoff(tries.failures), asked_wait)
    if last.outage and caller.waits_for_provider:
        if _broke_off_too_often(tries.failures):
            return None
        until = _end_of_wait(turn, tries, limits, now)
        return RetryScheduled(step_id, min(next_at, until), until) if now + asked_wait < until else None
    may_retry = _may_retry(tries.failures, caller.retries, caller.waits_for_provider)
    return RetryScheduled(step_id, next_at) if may_retry else None


def pause_in_function(failures: Sequence[Failure], run: CodeRun, waited: float) -> float | None:
    """The same rules for a code agent's call, whose tries are no events: seconds until the next, or None."""
    last = failures[-1]
    if not last.retryable:
        return None
    asked_wait = last.retry_after or 0
    pause = max(_backoff(failures).total_seconds(), asked_wait)
    if last.outage and run.provider_wait is not None:
        if _broke_off_too_often(failures):
            return None
        time_left = run.provider_wait - waited
        return min(pause, time_left) if asked_wait < time_left else None
    return pause if _may_retry(failures, run.retries, run.provider_wait is not None) else None


def final_error(failure: Failure, caller: ModelCaller, limits: Limits) -> str:
    if failure.outage and not failure.begun and caller.waits_for_provider:
        return f"{failure.error} A turn waits up to {limits.provider_wait:g} s for a provider (limits.provider_wait)."
    return failure.error


def may_wait(turn: Turn, caller: ModelCaller) -> bool:
    """Whether an outage would now lead to a wait, rather than use up a retry or end the call."""
    has_run_out = any(until <= turn.last_event_at for until in turn.outages.values())
    return caller.waits_for_provider and not has_run_out


def _broke_off_too_often(failures: Sequence[Failure]) -> bool:
    return sum(failure.begun for failure in failures) > MAX_BROKEN_ANSWERS


def _may_retry(failures: Sequence[Failure], retries: int, waits_for_provider: bool) -> bool:
    """An overflow uses up no retry, nor does an outage that is waited out."""
    used = sum(each.code != CONTEXT_OVERFLOW and not (each.outage and waits_for_provider) for each in failures)
    return used <= retries and (failures[-1].retry_after or 0) <= MAX_RETRY_AFTER


def _backoff(failures: Sequence[Failure]) -> timedelta:
    doublings = min(len(failures) - 1, _MOST_DOUBLINGS)
    return timedelta(seconds=min(FIRST_BACKOFF * 2**doublings, MAX_BACKOFF))


def _end_of_wait(turn: Turn, tries: Tries, limits: Limits, now: datetime) -> datetime:
    """All of a turn's calls that meet one outage share one wait."""
    new_wait = now + timedelta(seconds=limits.provider_wait)
    if tries.failures[-1].begun:
        return new_wait  # The provider had come back.
    if tries.retry and tries.retry.until:
        return tries.retry.until
    known = turn.outages.get(tries.failures[-1].provider)
    if known and now < known + _SAME_OUTAGE:
        return known
    return new_wait
