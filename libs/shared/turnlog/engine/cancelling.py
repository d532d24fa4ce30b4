"""Ending turns before their time."""

from turnlog.domain import events as e
from turnlog.domain.errors import Forbidden
from turnlog.domain.turn_events import evolve_turn
from turnlog.engine.background import close_background
from turnlog.engine.change import Change
from turnlog.engine.commands import Cancel
from turnlog.engine.queueing import withdraw


def cancel(change: Change, command: Cancel) -> None:
    queued = change.state.queued(command.turn_id)
    turn = evolve_turn(None, queued.record) if queued else change.state.turn
    if turn is None or turn.id != command.turn_id:
        return
    if command.by_user and turn.owes_approved_call:
        raise Forbidden("user.not_allowed", "This turn runs an approved call, which an end user may not cancel.")
    if command.user_view and queued and turn.accepted.source != "user":
        raise Forbidden("user.not_allowed", "Of the turns that wait to start, an end user may cancel only their own.")
    if queued:
        withdraw(change, command.reason, lambda each: each is queued)
    else:
        change.add(e.TurnCancelled(command.reason))


def abandon(change: Change, reason: str) -> None:
    if change.state.turn:
        change.add(e.TurnCancelled(reason))
    withdraw(change, reason, lambda _: True)
    close_background(change, lambda _: True)
