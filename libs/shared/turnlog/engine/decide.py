"""Which events follow from a command. A command that was already applied gives none."""

from datetime import datetime
from typing import assert_never

from turnlog.context.turn_setup import TurnSetup
from turnlog.domain import events as e
from turnlog.domain.calls import ModelKey, RouterKey, ToolKey
from turnlog.domain.conversations import Conversation, evolve
from turnlog.domain.errors import Invalid, no_conversation
from turnlog.domain.outcomes import Failed, Replied, Returned
from turnlog.domain.places import WHOLE_FLOW, Place
from turnlog.engine import commands as c
from turnlog.engine.accepting import accept_turn
from turnlog.engine.advance import advance
from turnlog.engine.change import Change
from turnlog.engine.model_step import ModelStep
from turnlog.engine.pending import is_pending
from turnlog.engine.routing import routed_by
from turnlog.engine.waits import check_decision

MAX_ATTEMPTS = 10


def decide(
    conversation_id: str, state: Conversation | None, command: c.Command, now: datetime, setup: TurnSetup | None = None
) -> Change:
    """A `FlowCommand` needs the setup of the unfinished turn, if there is one."""
    if state is None:
        return _create(conversation_id, command, now)
    change, turn = Change(command, state, state, now), state.turn
    match command:
        case c.Create():
            pass
        case c.Rename():
            if command.title != state.title:
                change.add(e.ConversationRenamed(command.title))
        case c.StartTurn():
            accept_turn(change, command)
        case _ if turn is None or (not isinstance(command, c.Advance) and command.turn_id != turn.id):
            pass  # The turn that it is about has ended.
        case c.Cancel():
            change.add(e.TurnCancelled(command.reason, command.partial))
        case c.Fail():
            change.add(e.TurnFailed(command.code, command.error))
        case c.Decide():
            if check_decision(change.turn, command.decision, now):
                change.add(command.decision)
        case c.Advance() | c.Claim() | c.Report():
            assert setup
            _move_flow(change, setup, command)
        case _:
            assert_never(command)
    return change


def _create(conversation_id: str, command: c.Command, now: datetime) -> Change:
    if not isinstance(command, c.Create):
        raise no_conversation(conversation_id)
    record = e.Record(1, None, now, command.created)
    state, _ = evolve(conversation_id, None, record)
    change = Change(command, None, state, now)
    change.records.append(record)
    return change


def _move_flow(change: Change, setup: TurnSetup, command: c.FlowCommand) -> None:
    try:
        match command:
            case c.Advance():
                advance(change, setup)
            case c.Claim():
                # First, since a timer may end the turn, and a recorded claim means that the call may have run.
                advance(change, setup)
                _claim(change, command)
            case c.Report():
                if is_pending(change.turn, command.call) and command.attempt == change.turn.attempt(command.call):
                    advance(change, setup, changed=_record_outcome(change, setup, command))
            case _:
                assert_never(command)
    except Invalid as error:  # One of the workflow's templates or conditions failed.
        change.add(e.TurnFailed(error.code, error.error))


def _claim(change: Change, claim: c.Claim) -> None:
    if not is_pending(change.state.turn, claim.call) or granted_attempt(change.state, claim) is not None:
        return
    attempt = change.turn.attempt(claim.call)
    if claim.only_after not in (None, attempt):
        return
    if attempt < MAX_ATTEMPTS:
        change.add(e.CallClaimed(str(claim.call), attempt + 1, claim.claim_id))
    else:
        error = f"{attempt} workers were lost while running one call."
        change.add(e.TurnFailed("call.abandoned", error, change.turn.agent_of(claim.call)))


def granted_attempt(state: Conversation, claim: c.Claim) -> int | None:
    """The attempt that the claim's worker may now make; None if it must not run the call."""
    turn = state.turn
    if turn is None or turn.id != claim.turn_id or not is_pending(turn, claim.call):
        return None
    latest = turn.claims.get(str(claim.call))
    return latest.attempt if latest and latest.claim_id == claim.claim_id else None


def _record_outcome(change: Change, setup: TurnSetup, report: c.Report) -> Place:
    """Returns the place in the flow that has changed."""
    call, outcome = report.call, report.outcome
    if isinstance(call, RouterKey):
        assert not isinstance(outcome, Returned)
        change.add(routed_by(outcome, setup.definition, change.turn))
        return WHOLE_FLOW
    step = ModelStep(change, setup, call.step_id)
    match call, outcome:
        case ModelKey(), Replied(reply):
            step.on_reply(reply)
        case ModelKey(), Failed(failure):
            step.on_failure(failure)
        case ToolKey() as key, Returned(result):
            step.on_result(key, result)
        case _:
            raise TypeError(f"{type(outcome).__name__} is no outcome of the call {call}")
    return change.turn.steps[call.step_id].place
