"""What the other processes are told after an append or a deletion."""

from collections.abc import Collection

from turnlog.bus import subjects
from turnlog.bus.messages import Abort, Appended, Deleted, Nudge
from turnlog.bus.queue.work_queue import Queue
from turnlog.domain import codec
from turnlog.domain.events import ApprovalDecided, CallClaimed, TurnAccepted
from turnlog.domain.turns import Turn
from turnlog.engine.change import Change
from turnlog.engine.commands import Claim
from turnlog.engine.pending import newly_pending
from turnlog.telemetry.metrics import count
from turnlog.telemetry.tracing import trace_endings

_INLINE_BYTES = 256 * 1024


def _left_calls(ended: Turn) -> bool:
    return ended.routed is None or any(step.status == "cancelled" for step in ended.steps.unordered_values())


async def announce(queue: Queue, change: Change) -> None:
    bus, state, turn, ended = queue.bus, change.state, change.state.turn, change.ended
    notice = codec.encode(Appended(state.version, tuple(change.records)))
    if len(notice) > min(_INLINE_BYTES, bus.max_bytes):
        notice = codec.encode(Appended(state.version))
    await bus.send_bytes(subjects.live(state.id), notice)
    if ended and _left_calls(ended):
        await bus.send(subjects.CONTROL, Abort(ended.id))
        await queue.drop_turn(state.id, ended.id)
    last = change.records[-1].event
    if turn and isinstance(last, CallClaimed) and isinstance(change.command, Claim):
        await bus.send(subjects.CONTROL, Abort(turn.id, change.command.call, last.attempt))
    if turn and isinstance(last, TurnAccepted | ApprovalDecided):
        nudge = Nudge(state.id, state.version, tuple(newly_pending(change)))
        await queue.offer(subjects.nudge(state.id, turn.id, state.version), nudge)
    count(change)
    trace_endings(change)


async def announce_deleted(queue: Queue, conversation_ids: Collection[str]) -> None:
    """End the streams and the calls of conversations that are gone, and take their messages out of NATS."""
    for conversation_id in conversation_ids:
        await queue.bus.send(subjects.live(conversation_id), Deleted())
    for turn_id in await queue.erase(conversation_ids):
        await queue.bus.send(subjects.CONTROL, Abort(turn_id))
