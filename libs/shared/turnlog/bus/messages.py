"""What services send each other."""

from turnlog.domain.calls import CallKey
from turnlog.domain.events import Record
from turnlog.domain.immutable import Value
from turnlog.domain.jobs import ToolSpec
from turnlog.domain.recorded_calls import RecordedCall
from turnlog.engine.commands import Claim, Report, Save
from turnlog.projections.turn_stream import LiveText

QUIET_SECONDS = 2.0
"""How long a turn stands still before the sweeper looks for its lost jobs."""
LATE_SECONDS = QUIET_SECONDS - 0.5
"""A job that is queued this long after it was decided may follow the sweeper's copy. The margin is for clocks."""
PIECE_CHARS = 32_000
"""The most live text in one message. What a worker sends of a call at once always ends with a shorter piece."""


class Nudge(Value, frozen=True, tag="nudge"):
    """A turn has started, a wait has ended or a queued turn is next: an orchestrator should carry on from there."""

    conversation_id: str
    version: int
    calls: tuple[CallKey, ...] = ()
    """The calls that the gateway's append made pending."""
    accepted: Record | None = None
    snapshot: bytes = b""
    """A new turn's first event and the state before it, which save the orchestrator a read."""


class Result(Value, frozen=True, tag="result"):
    conversation_id: str
    version: int
    """The job's; the log is at least this far."""
    report: Report
    offered: tuple[ToolSpec, ...] = ()


class ClaimRequest(Value, frozen=True):
    """A worker asks whether calls of one turn are still wanted."""

    conversation_id: str
    claims: tuple[Claim, ...]


class ClaimAnswer(Value, frozen=True):
    attempts: tuple[int | None, ...]
    """For each claim; None if its call must not run."""
    records: dict[str, dict[str, RecordedCall]] = {}
    """By claim id, what earlier attempts at a code agent have recorded."""


class SaveRequest(Value, frozen=True):
    conversation_id: str
    save: Save


class SaveAnswer(Value, frozen=True):
    saved: bool
    """If not, the attempt must stop."""


class FileRequest(Value, frozen=True):
    conversation_id: str
    file_id: str


class FileAnswer(Value, frozen=True):
    data: bytes | None
    """None if it has been erased."""


class LockQuestion(Value, frozen=True):
    """The asker holds this advisory lock in its database. Is it held in the orchestrator's?"""

    key: int


class LockAnswer(Value, frozen=True):
    held: bool


class WhoHolds(Value, frozen=True):
    """A worker has a copy of a job that another may be running."""

    turn_id: str
    call: CallKey
    attempt: int


class Holding(Value, frozen=True):
    """Only a worker that holds the call answers."""

    reported: bool = False


class Appended(Value, frozen=True, tag="appended", array_like=True):
    """The log has reached `version`. Records too large to send are left for the reader to fetch."""

    version: int
    records: tuple[Record, ...] = ()


class Deleted(Value, frozen=True, tag="deleted", array_like=True):
    """The conversation is gone."""


Live = LiveText | Appended | Deleted


class Tick(Value, frozen=True, array_like=True):
    """What a worker's calls have written since its last tick, each piece with the id of its conversation."""

    pieces: list[tuple[str, LiveText]]


class Abort(Value, frozen=True, tag="abort"):
    """Stop a turn's calls; or, with `call`, the attempts at that call before `attempt`."""

    turn_id: str
    call: CallKey | None = None
    attempt: int = 0


class Resend(Value, frozen=True, tag="resend"):
    """Send the turn's live text again from its start."""

    turn_id: str


class RollCall(Value, frozen=True, tag="roll-call"):
    """Every worker should announce its presence now."""


class Backlog(Value, frozen=True, tag="backlog"):
    """These agents have jobs, perhaps of a definition that no worker has loaded. Each is `workflow.agent`."""

    agents: tuple[str, ...]


Control = Abort | Resend | RollCall | Backlog


class Presence(Value, frozen=True):
    worker_id: str
    agents: tuple[str, ...]
    """Each is `workflow.agent`."""
    concurrency: int
    running: int
    provider: str | None = None
    models: dict[str, str | None] = {}
    """Each provider that it can call, with its default model."""
    functions: tuple[str, ...] = ()
    """The tools that its workflow files name, each as `workflow.module:function`."""
