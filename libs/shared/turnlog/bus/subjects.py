"""Subjects. They hold only ids, hashes, and names of workflows and agents, never anyone's text.

Queued subjects all have one shape: turnlog.queue.KIND.WORKFLOW.AGENT.CONVERSATION.TURN.KEY
"""

import hashlib
from typing import NamedTuple

from turnlog.domain.calls import CallKey, RouterKey, ToolKey
from turnlog.domain.conversations import Conversation
from turnlog.domain.turns import Turn

QUEUED = "turnlog.queue.>"
CLAIMS = "turnlog.claims"
CONTROL = "turnlog.control"
FILES = "turnlog.files"
HOLDERS = "turnlog.holders"
LOCKS = "turnlog.locks"
PRESENCE = "turnlog.presence"
SAVES = "turnlog.saves"
TICKS = "turnlog.ticks"
BULK_FROM_SIBLINGS = 16


class Queued(NamedTuple):
    kind: str = "*"
    workflow: str = "*"
    agent: str = "*"
    conversation_id: str = "*"
    turn_id: str = "*"
    key: str = "*"

    def __str__(self) -> str:
        return "turnlog.queue." + ".".join(self)

    @property
    def is_job(self) -> bool:
        return self.kind != "inbox"

    @classmethod
    def parse(cls, subject: str) -> "Queued":
        return cls(*subject.split(".")[2:])


class Lane(NamedTuple):
    """A durable consumer. Those of a work queue may not overlap."""

    consumer: str
    subject: str
    is_bulk: bool = False


INBOX = Lane("orchestrators", str(Queued("inbox")))


def agent_lanes(workflow: str, agent: str) -> list[Lane]:
    """Workers take from lanes in turn, so a flood in `bulk` does not hold up `jobs`."""
    return [
        Lane(f"{workflow}~{agent}~{kind}", str(Queued(kind, workflow, agent)), is_bulk=kind == "bulk")
        for kind in ("jobs", "bulk")
    ]


def _key(call: CallKey) -> str:
    return hashlib.blake2s(f"{call} {call.stamp}".encode(), digest_size=8).hexdigest()


def _is_bulk(turn: Turn, call: CallKey) -> bool:
    """Its owner has many turns running, or it has many siblings."""
    if turn.accepted.bulk or isinstance(call, RouterKey):
        return turn.accepted.bulk
    place = turn.steps[call.step_id].place
    earlier_siblings = sum(place.path[level] for level in place.branch_levels)
    if isinstance(call, ToolKey):
        earlier_siblings += call.position
    return earlier_siblings >= BULK_FROM_SIBLINGS


def job(state: Conversation, call: CallKey) -> Queued:
    assert state.turn
    kind = "bulk" if _is_bulk(state.turn, call) else "jobs"
    return Queued(kind, state.workflow, state.turn.agent_of(call), state.id, state.turn.id, _key(call))


def result(conversation_id: str, turn_id: str, call: CallKey, attempt: int) -> Queued:
    return Queued("inbox", "results", str(attempt), conversation_id, turn_id, _key(call))


def nudge(conversation_id: str, turn_id: str, version: int) -> Queued:
    return Queued("inbox", "turns", "0", conversation_id, turn_id, str(version))


def live(conversation_id: str) -> str:
    return f"turnlog.live.{conversation_id}"
