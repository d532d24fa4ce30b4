"""The rules: which events follow from an input. An input that was already applied gives none."""

from datetime import datetime
from typing import assert_never

from turnlog.context.memory import Script
from turnlog.domain import events as e
from turnlog.domain.errors import Conflict, Forbidden, NotFound, no_conversation
from turnlog.domain.outcomes import Failure
from turnlog.domain.state import Conversation, Turn
from turnlog.engine import commands as i
from turnlog.engine.flow import advance
from turnlog.engine.new_events import NewEvents
from turnlog.engine.pending import pending
from turnlog.engine.routing import route_choices, routed_by

MAX_ATTEMPTS = 10


def _busy(turn: Turn) -> Conflict:
    if approvals := [approval.request.approval_id for approval in turn.open_approvals]:
        cause = f"Turn {turn.id} waits for approval {approvals[0]}. Decide it, cancel the turn"
    else:
        cause = f"Turn {turn.id} is still running. Wait for it, cancel it"
    error = f'{cause}, or send "onBusy": "interrupt".'
    return Conflict("conversation.busy", error, turnId=turn.id, status=turn.status, approvalIds=approvals)


def _start_turn(draft: NewEvents, start: i.StartTurn) -> None:
    state, definition = draft.state, start.definition
    if state.turn and state.turn.id == start.turn_id:
        return
    if state.turn and not start.interrupt:
        raise _busy(state.turn)
    if start.expected_version not in (None, state.version):
        error = f"The conversation is at version {state.version}, not {start.expected_version}. Read it again."
        raise Conflict("conversation.version_conflict", error, version=state.version)
    if state.turn:
        seen = start.interrupted
        partial = seen.partial if seen and seen.turn_id == state.turn.id else {}
        draft.add(e.TurnCancelled("A newer message interrupted the turn.", partial))
    choices = [start.route] if start.route else route_choices(definition, state)
    accepted = e.TurnAccepted(
        start.message,
        definition.version,
        definition.limits.turn_timeout,
        start.inputs,
        route=choices[0] if len(choices) == 1 else None,
        choices=tuple(choices) if 1 < len(choices) < len(definition.routes) else (),
        provider=start.provider,
        expected=start.expected,
        threads=definition.threads,
        fingerprint=start.fingerprint,
        trace=start.trace,
        bulk=start.bulk,
    )
    draft.add(accepted, start.turn_id)


def check_decision(turn: Turn, decision: e.ApprovalDecided, now: datetime) -> bool:
    """Whether the decision is still to be recorded. Raises if it may not be."""
    approval = turn.approvals.get(decision.approval_id)
    if approval is None:
        raise NotFound("approval.not_found", f"The turn has no approval {decision.approval_id!r}.")
    if approval.request.owner_only and decision.user is not None:
        raise Forbidden("approval.owner_only", "Only the owner may decide this approval, not an end user.")
    if approval.decision and not approval.decision.expired:
        if approval.decision.decision_id == decision.decision_id:
            return False
        raise Conflict("approval.decided", "The approval has already been decided.")
    if approval.decision or approval.request.expires_at <= now:
        raise Conflict("approval.expired", "The approval has expired.")
    if turn.ended:
        raise Conflict("approval.closed", f"The approval's turn has ended as {turn.status}.")
    return True


def _claim(draft: NewEvents, claim: i.Claim, script: Script) -> None:
    # First, since a timer may end the turn, and a recorded claim means that the call may have run.
    advance(draft, script)
    call = pending(draft.state.turn).get(claim.call)
    if call is None:
        return
    attempt, holder = draft.turn.claims.get(claim.call, (0, None))
    if holder == claim.claim_id or claim.only_after not in (None, attempt):
        return
    if attempt < MAX_ATTEMPTS:
        draft.add(e.CallClaimed(claim.call, attempt + 1, claim.claim_id))
    else:
        draft.add(e.TurnFailed("call.abandoned", f"{attempt} workers were lost while running one call.", call.agent))


def _report(draft: NewEvents, report: i.Report, script: Script) -> None:
    call = pending(draft.turn).get(report.call)
    if call is None or report.attempt != draft.turn.attempt(report.call):
        return
    outcome = report.reply or report.failure or Failure("worker.error", "The worker reported no outcome.")
    if call.step is None:
        draft.add(routed_by(outcome, script.definition, draft.turn))
    elif call.tool and report.result:
        draft.add(e.ToolReturned(call.step.id, call.tool.id, report.result))
    elif isinstance(outcome, Failure):
        draft.add(e.ModelFailed(call.step.id, outcome))
    else:
        draft.add(e.ModelReplied(call.step.id, outcome))
    advance(draft, script)


def decide(
    conversation_id: str, state: Conversation | None, input_: i.Input, now: datetime, script: Script | None = None
) -> list[e.Record]:
    """Inputs that move the flow (Advance, Claim, Report) need the unfinished turn's script."""
    if isinstance(input_, i.Create):
        return [] if state else [e.Record(1, None, now, input_.created)]
    if state is None:
        raise no_conversation(conversation_id)
    draft, turn = NewEvents(state, now), state.turn
    match input_:
        case i.Rename():
            if input_.title != state.title:
                draft.add(e.ConversationRenamed(input_.title))
        case i.StartTurn():
            _start_turn(draft, input_)
        case i.Advance():
            if turn and script:
                advance(draft, script)
        case _ if turn is None or turn.id != input_.turn_id:
            pass
        case i.Cancel():
            draft.add(e.TurnCancelled(input_.reason, input_.partial))
        case i.Fail():
            draft.add(e.TurnFailed(input_.code, input_.error))
        case i.Decide():
            if check_decision(draft.turn, input_.decision, now):
                draft.add(input_.decision)
        case i.Claim():
            assert script
            _claim(draft, input_, script)
        case i.Report():
            assert script
            _report(draft, input_, script)
        case _:
            assert_never(input_)
    return draft.records
