"""Which events follow from a command. A command that was already applied gives none."""

from collections.abc import Mapping
from datetime import datetime
from typing import assert_never

from turnlog.context.turn_setup import TurnSetup
from turnlog.domain import events as e
from turnlog.domain.calls import CodeKey, ModelKey, RouterKey, ToolKey, WritingKey
from turnlog.domain.conversations import Conversation, evolve
from turnlog.domain.errors import Invalid, no_conversation
from turnlog.domain.outcomes import Failed, ModelOutcome, Ran, Replied, Returned
from turnlog.domain.places import WHOLE_FLOW, Place
from turnlog.domain.turns import Turn
from turnlog.engine import commands as c
from turnlog.engine.accepting import accept_message
from turnlog.engine.advance import advance
from turnlog.engine.background import expire_background, settle, try_again_if_unrun
from turnlog.engine.cancelling import abandon, cancel
from turnlog.engine.change import Applied, Change
from turnlog.engine.claims import grant_claim
from turnlog.engine.code_step import on_ran, save_record
from turnlog.engine.delegates import report_to_callers
from turnlog.engine.endings import TurnEnds
from turnlog.engine.model_step import ModelStep
from turnlog.engine.pending import is_pending
from turnlog.engine.queueing import schedule_follow_ups, start_next
from turnlog.engine.replacing import drop_replaced
from turnlog.engine.routing import on_router_outcome
from turnlog.engine.waits import check_decision


def decide(
    conversation_id: str,
    state: Conversation | None,
    command: c.Command,
    now: datetime,
    setup: TurnSetup | None = None,
    texts_so_far: Mapping[WritingKey, str] | None = None,
) -> Change:
    """A `FlowCommand` or a `Batch` needs the setup of the unfinished turn, if there is one.

    `texts_so_far` is what calls in flight have written, which the log keeps if the turn now ends without them.
    """
    if state is None:
        return _create(conversation_id, command, now)
    change = Change(state, state, now, texts_so_far or {})
    for each in command.commands if isinstance(command, c.Batch) else [command]:
        earlier = len(change.applied)
        _apply(change, each, setup)
        for applied in change.applied[earlier:]:
            if applied.ended:
                _after_turn(change, applied.ended)
    return change


def _after_turn(change: Change, ended: Turn) -> None:
    if ended.status == "completed":
        drop_replaced(change, ended)
        schedule_follow_ups(change, ended)
    else:
        try_again_if_unrun(change, ended)


def _on_decision(change: Change, command: c.Decide) -> None:
    state, decision = change.state, command.decision
    asked = (command.turn_id, decision.approval_id)
    background = next((each for each in state.background if (each.turn_id, each.wait.id) == asked), None)
    if background:
        check_decision(background.wait, decision, change.now)
        settle(change, background, decision)
    elif state.turn and state.turn.id == command.turn_id:
        wait = state.turn.approval(decision.approval_id)
        if check_decision(wait, decision, change.now):
            change.add(decision)


def _create(conversation_id: str, command: c.Command, now: datetime) -> Change:
    if not isinstance(command, c.Create):
        raise no_conversation(conversation_id)
    record = e.Record(1, None, now, command.created)
    state, _ = evolve(conversation_id, None, record)
    change = Change(None, state, now, {})
    change.applied.append(Applied(record, state))
    return change


def _apply(change: Change, command: c.SingleCommand, setup: TurnSetup | None) -> None:
    turn = change.state.turn
    match command:
        case c.Create():
            pass
        case c.Rename():
            if command.title != change.state.title:
                change.add(e.ConversationRenamed(command.title))
        case c.Rate():
            change.add(command.rated)
        case c.StartTurn():
            accept_message(change, command)
        case c.StartNext():
            expire_background(change)
            start_next(change, command.definition)
        case c.Cancel():
            cancel(change, command)
        case c.Abandon():
            abandon(change, command.reason)
        case c.Decide():
            _on_decision(change, command)
        case _ if turn is None or (not isinstance(command, c.Advance) and command.turn_id != turn.id):
            pass  # The turn that it is about has ended.
        case c.Fail():
            change.add(e.TurnFailed(command.code, command.error))
        case c.Advance() | c.Claim() | c.Save() | c.Report():
            assert setup
            try:
                _move_flow(change, setup, command)
            except TurnEnds as end:
                change.add(end.ending)
            except Invalid as error:  # One of the workflow's templates or conditions failed.
                change.add(e.TurnFailed(error.code, error.error))
        case _:
            assert_never(command)


def _move_flow(change: Change, setup: TurnSetup, command: c.FlowCommand) -> None:
    turn = change.turn
    match command:
        case c.Advance():
            advance(change, setup, turn)
        case c.Claim():
            # First, since a timer may end the turn, and a recorded claim means that the call may have run.
            advance(change, setup, turn)
            grant_claim(change, command)
        case c.Save():
            if save_record(change, command):
                advance(change, setup, turn, _after_news(change, setup, command.call.step_id))
        case c.Report():
            if is_pending(turn, command.call) and command.attempt == turn.attempt(command.call):
                changed = _record_outcome(change, setup, command)
                advance(change, setup, turn, changed)
        case _:
            assert_never(command)


def _record_outcome(change: Change, setup: TurnSetup, report: c.Report) -> Place:
    """Returns the place in the flow that has changed."""
    call, outcome = report.call, report.outcome
    if isinstance(call, RouterKey):
        assert isinstance(outcome, ModelOutcome)
        on_router_outcome(change, setup.definition, outcome)
        return WHOLE_FLOW
    step = ModelStep(change, setup, call.step_id)
    match call, outcome:
        case ModelKey(), Replied(reply):
            step.on_reply(reply)
        case ModelKey(), Failed(failure):
            step.on_failure(failure)
        case ToolKey() as key, Returned(result):
            step.on_result(key, result)
        case CodeKey(), Ran() as ran:
            running = change.turn.steps[call.step_id]
            on_ran(change, running, setup.definition.agents[running.agent], ran)
        case _:
            raise TypeError(f"{type(outcome).__name__} is no outcome of the call {call}")
    return _after_news(change, setup, call.step_id)


def _after_news(change: Change, setup: TurnSetup, step_id: str) -> Place:
    report_to_callers(change, setup, step_id)
    return change.turn.steps[step_id].place


def fork_records(copy: Conversation, source: Conversation, now: datetime) -> list[e.Record]:
    """What follows the copied events in a fork's log."""
    change = Change(copy, copy, now, {})
    change.add(e.ConversationForked(source.id))
    if source.shown_title and source.shown_title != copy.shown_title:
        change.add(e.ConversationRenamed(source.shown_title))
    abandon(change, "It belongs to the conversation that this one was forked from.")
    return change.records
