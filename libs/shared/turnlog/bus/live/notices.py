"""What the other processes are told after an append or a deletion."""

from collections.abc import Collection

from turnlog.bus import subjects
from turnlog.bus.messages import Abort, Appended, Deleted, Nudge
from turnlog.bus.queue.work_queue import Queue
from turnlog.domain import codec
from turnlog.domain.events import ApprovalDecided, CallClaimed, TurnAccepted
from turnlog.projections.change import Outcome
from turnlog.telemetry.metrics import count
from turnlog.telemetry.tracing import trace_endings

_INLINE_BYTES = 256 * 1024


async def announce(queue: Queue, outcome: Outcome) -> None:
    bus, state, turn, ended = queue.bus, outcome.state, outcome.state.turn, outcome.ended
    notice = codec.encode(Appended(state.version, outcome.records))
    if len(notice) > min(_INLINE_BYTES, bus.max_bytes):
        notice = codec.encode(Appended(state.version))
    await bus.send_bytes(subjects.live(state.id), notice)
    if ended and (ended.routed is None or any(step.status == "cancelled" for step in ended.steps.values())):
        await bus.send(subjects.CONTROL, Abort(ended.id))
        await queue.drop_turn(state.id, ended.id)
    last = outcome.records[-1].event
    if turn and isinstance(last, CallClaimed):
        await bus.send(subjects.CONTROL, Abort(turn.id, last.call, last.attempt))
    if turn and isinstance(last, TurnAccepted | ApprovalDecided):
        nudge = Nudge(state.id, state.version, tuple(outcome.new_calls()))
        await queue.offer(subjects.nudge(state.id, turn.id, state.version), nudge)
    count(outcome)
    trace_endings(outcome)


async def announce_deleted(queue: Queue, conversation_ids: Collection[str]) -> None:
    """End the streams and the calls of conversations that are gone, and take their messages out of NATS."""
    for conversation_id in conversation_ids:
        await queue.bus.send(subjects.live(conversation_id), Deleted())
    for turn_id in await queue.erase(conversation_ids):
        await queue.bus.send(subjects.CONTROL, Abort(turn_id))
