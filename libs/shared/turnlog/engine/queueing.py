"""Turns that wait to start: how many may, in which order they start, and what takes them out of the queue."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from turnlog.domain import events as e
from turnlog.domain.backlog import Queued
from turnlog.domain.conversations import Conversation
from turnlog.domain.errors import Overloaded
from turnlog.domain.follow_ups import FollowUp
from turnlog.domain.ids import derived_id
from turnlog.domain.turns import Turn
from turnlog.engine.change import Change
from turnlog.engine.routing import route_choices
from turnlog.workflow.definition import Definition

MAX_QUEUED = 20
MAX_DELAYED = 20
MAX_QUEUED_IN_A_TURN = 100


def delayed_count(state: Conversation) -> int:
    promised = len(state.turn.follow_ups) if state.turn else 0
    return promised + sum(each.is_delayed for each in state.queue)


def _check_turnover(state: Conversation) -> None:
    """Loading a conversation reads every event since its unfinished turn began, those of cancelled turns too."""
    if state.queued_in_turn >= MAX_QUEUED_IN_A_TURN:
        error = f"{MAX_QUEUED_IN_A_TURN} turns were queued or delayed during this turn. Wait for it, or cancel it."
        raise Overloaded("limit.queued_turns", error)


def enqueue(change: Change, turn_id: str, turn: e.TurnAccepted) -> None:
    _check_turnover(change.state)
    people_waiting = sum(not each.is_delayed and not each.event.turn.resumes for each in change.state.queue)
    if people_waiting >= MAX_QUEUED:
        raise Overloaded(
            "limit.queued_turns", f"{MAX_QUEUED} turns are queued in this conversation, which is the limit."
        )
    change.add(e.TurnQueued(turn), turn_id)


def delay(change: Change, turn_id: str, turn: e.TurnAccepted, seconds: float, unless_replied: bool) -> None:
    _check_turnover(change.state)
    if delayed_count(change.state) >= MAX_DELAYED:
        error = f"{MAX_DELAYED} delayed turns wait in this conversation, which is the limit. Cancel one."
        raise Overloaded("limit.delayed_turns", error)
    change.add(e.TurnQueued(turn, change.now + timedelta(seconds=seconds), unless_replied), turn_id)


def no_room_for(state: Conversation, follow_ups: Sequence[FollowUp]) -> str | None:
    """Why the running turn cannot schedule these."""
    if follow_ups and delayed_count(state) + len(follow_ups) > MAX_DELAYED:
        return f"Nothing was scheduled: a conversation can have {MAX_DELAYED} delayed turns."
    return None


def schedule_follow_ups(change: Change, completed: Turn) -> None:
    asked = completed.accepted
    for number, follow_up in enumerate(completed.follow_ups):
        turn = e.TurnAccepted(
            follow_up.message,
            "",
            inputs=asked.inputs,
            route=follow_up.route,
            provider=asked.provider,
            expected=asked.expected,
            source="schedule",
        )
        not_before = change.now + timedelta(seconds=follow_up.delay)
        queued = e.TurnQueued(turn, not_before, follow_up.unless_replied, completed.first_version)
        change.add(queued, derived_id(completed.id, "follow-up", str(number)))


def withdraw(change: Change, reason: str, is_chosen: Callable[[Queued], bool]) -> list[Queued]:
    chosen = list(filter(is_chosen, change.state.queue))
    for each in chosen:
        change.add(e.TurnWithdrawn(each.event.turn, reason), each.id)
    return chosen


def on_users_message(change: Change) -> None:
    withdraw(change, "The user wrote first.", lambda each: each.event.unless_replied)


def next_in_queue(state: Conversation, now: datetime) -> Queued | None:
    """Messages keep the order of the log, whatever their gateways' clocks say. A delayed turn joins when it is due."""
    first_message = next((each for each in state.queue if not each.is_delayed), None)
    due = [each for each in state.queue if each is first_message or (each.is_delayed and each.joins_at <= now)]
    return min(due, key=lambda each: each.joins_at, default=None)


def start_turn(change: Change, turn_id: str, turn: e.TurnAccepted, definition: Definition) -> None:
    """`turn.route` is the one that was asked for."""
    if turn.source == "user":
        on_users_message(change)
    choices = [turn.route] if turn.route else route_choices(definition, change.state.rewound(turn.replaces))
    accepted = replace(
        turn,
        workflow_version=definition.version,
        timeout=float(definition.limits.turn_timeout),
        route=choices[0] if len(choices) == 1 else None,
        choices=tuple(choices) if 1 < len(choices) < len(definition.routes) else (),
        threads=definition.threads,
        bulk=turn.bulk or turn.source == "schedule",  # Many may fall due at once, and nobody is waiting for them.
        key_rule=2,
    )
    change.add(accepted, turn_id)
    if turn.route and turn.route not in definition.routes:
        change.add(e.TurnFailed("route.unknown", f"The workflow no longer has the route {turn.route!r}."))


def start_next(change: Change, definition: Definition) -> None:
    queued = None if change.state.turn else next_in_queue(change.state, change.now)
    if queued and queued.event.turn.resumes:
        change.add(queued.event.turn, queued.id)  # It runs on the definition of the turn that asked.
    elif queued:
        start_turn(change, queued.id, queued.event.turn, definition)
