"""A worker claims a call that another may have begun, or that is under an approval rule."""

from turnlog.domain import events as e
from turnlog.domain.calls import CallKey, CodeKey, ModelKey, ToolKey
from turnlog.domain.conversations import Conversation
from turnlog.domain.recorded_calls import RecordedCall
from turnlog.domain.turns import Turn
from turnlog.engine.change import Change
from turnlog.engine.commands import Claim
from turnlog.engine.pending import is_pending

MAX_ATTEMPTS = 10
RUNS_USERS_CODE = (ToolKey, CodeKey)
"""That may have effects, so a job that has waited must still be wanted."""


def must_be_claimed(turn: Turn, call: CallKey) -> bool:
    """Later prompts are told of a call under an approval rule that may have run, so the log must say that it began."""
    return isinstance(call, ToolKey) and (turn.approval_at(call) is not None or str(call) in turn.conditions)


def _waits_for_provider(change: Change, call: CallKey) -> bool:
    """Workers hand such a call back when they stop or are full, which is no sign that it kills them."""
    if isinstance(call, RUNS_USERS_CODE):
        return False
    retry = change.turn.tries(call.step_id if isinstance(call, ModelKey) else None).retry
    return bool(retry and retry.until and change.now < retry.until)


def grant_claim(change: Change, claim: Claim) -> None:
    if claim.only_checks or not is_pending(change.state.turn, claim.call):
        return
    if granted_attempt(change.state, claim) is not None:
        return
    attempt = change.turn.attempt(claim.call)
    if claim.only_after not in (None, attempt):
        return
    if attempt < MAX_ATTEMPTS or _waits_for_provider(change, claim.call):
        change.add(e.CallClaimed(str(claim.call), attempt + 1, claim.claim_id))
        if attempt or not must_be_claimed(change.turn, claim.call):
            change.repeated[claim.call] = attempt + 1
    else:
        error = f"{attempt} workers were lost while running one call."
        change.add(e.TurnFailed("call.abandoned", error, change.turn.agent_of(claim.call)))


def granted_attempt(state: Conversation, claim: Claim) -> int | None:
    """The attempt that the claim's worker may now make; None if it must not run the call."""
    turn = state.turn
    if turn is None or turn.id != claim.turn_id or not is_pending(turn, claim.call):
        return None
    if claim.only_checks:
        return claim.only_after if turn.attempt(claim.call) == claim.only_after else None
    latest = turn.claims.get(str(claim.call))
    return latest.attempt if latest and latest.claim_id == claim.claim_id else None


def records_for(state: Conversation, claim: Claim) -> dict[str, RecordedCall]:
    """What earlier attempts at a code agent's function have recorded."""
    if state.turn and isinstance(claim.call, CodeKey) and granted_attempt(state, claim) is not None:
        return dict(state.turn.steps[claim.call.step_id].records)
    return {}
