"""Whether and when a failed model call is made again."""

from turnlog.domain.model_errors import CONTEXT_OVERFLOW
from turnlog.domain.steps import Step
from turnlog.workflow.definition import Agent

FIRST_BACKOFF = 0.5
MAX_BACKOFF = 30
MAX_RETRY_AFTER = 60
_MOST_DOUBLINGS = 16


def may_retry(step: Step, agent: Agent) -> bool:
    last = step.failures[-1]
    overflows = sum(failure.code == CONTEXT_OVERFLOW for failure in step.failures)
    if last.code == CONTEXT_OVERFLOW:
        return overflows == 1
    within_retries = len(step.failures) - overflows <= agent.retries
    return last.retryable and within_retries and (last.retry_after or 0) <= MAX_RETRY_AFTER


def retry_delay(step: Step) -> float:
    """Seconds to wait before the step's next model call."""
    if not step.failures or step.failures[-1].code == CONTEXT_OVERFLOW:
        return 0
    doublings = min(len(step.failures) - 1, _MOST_DOUBLINGS)
    backoff = min(FIRST_BACKOFF * 2.0**doublings, MAX_BACKOFF)
    return max(backoff, step.failures[-1].retry_after or 0)
