"""Moves an unfinished turn on: fires its timers, walks its flow, and ends or pauses it."""

from turnlog.context.turn_setup import TurnSetup
from turnlog.domain import events as e
from turnlog.domain.places import WHOLE_FLOW, Place
from turnlog.engine.change import Change
from turnlog.engine.flow import walk_flow
from turnlog.engine.limits import out_of_time, out_of_tokens
from turnlog.engine.model_step import ModelStep
from turnlog.engine.pending import has_pending
from turnlog.engine.routing import routed
from turnlog.engine.tool_calls import answer_refused_calls
from turnlog.engine.waits import expire_waits


def _catch_up(change: Change, setup: TurnSetup) -> None:
    """Add what follows from what a gateway or a timer has recorded."""
    if change.turn.routed is None and change.turn.accepted.route:
        change.add(routed(setup.definition, change.turn.accepted.route))
    for step_id in answer_refused_calls(change):
        ModelStep(change, setup, step_id).finish_if_due()


def advance(change: Change, setup: TurnSetup, behind: bool, changed: Place | None = None) -> None:
    """With `behind`, a gateway's news has not been acted on yet. `changed` is where an outcome was just recorded."""
    definition = setup.definition
    expire_waits(change)
    if behind or change.turn.needs_advance:
        _catch_up(change, setup)
        changed = WHOLE_FLOW

    ending = None
    if changed is not None and change.turn.routed:
        ending = walk_flow(change, setup, definition.routes[change.turn.routed.route], changed)
    turn = change.turn
    ending = ending or out_of_time(turn, definition.limits, change.now) or out_of_tokens(turn, definition.limits)
    if ending:
        change.add(ending)
    elif turn.status == "running" and turn.next_expiry and not has_pending(turn):
        change.add(e.TurnPaused())
