"""What can be asked of a conversation. Ids are made by the caller, so a repeat can be recognised."""

from datetime import datetime

from turnlog.domain.calls import CallKey, CodeKey
from turnlog.domain.codec import Json
from turnlog.domain.events import ApprovalDecided, ConversationCreated, TurnRated
from turnlog.domain.files import Attachment
from turnlog.domain.immutable import Value
from turnlog.domain.outcomes import Outcome
from turnlog.domain.past import Replacing
from turnlog.domain.recorded_calls import RecordedCall
from turnlog.workflow.definition import Definition
from turnlog.workflow.fields import OnBusy


class Create(Value, frozen=True):
    created: ConversationCreated


class Rename(Value, frozen=True):
    title: str


class Rate(Value, frozen=True):
    rated: TurnRated


class Cancel(Value, frozen=True):
    turn_id: str
    reason: str = "The turn was cancelled."
    by_user: bool = False
    user_view: bool = False
    """The caller is an end user who is not trusted, or relays for one."""


class Abandon(Value, frozen=True):
    """End all that is unfinished in a copy of a log, so that nothing happens twice."""

    reason: str


class StartTurn(Value, frozen=True):
    """If the unfinished turn has a question, the message answers it, and `turn_id` is the answer's id."""

    turn_id: str
    message: str
    definition: Definition
    attachments: tuple[Attachment, ...] = ()
    client_id: str | None = None
    inputs: Json = {}
    route: str | None = None
    provider: str | None = None
    expected: tuple[str | None, str | None] = (None, None)
    expected_version: int | None = None
    on_busy: OnBusy | None = None
    """None means the definition's."""
    answers: str | None = None
    delay: float | None = None
    unless_replied: bool = False
    replaces: Replacing | None = None
    past_as_of: datetime | None = None
    """The conversation's `last_activity` when `replaces` was worked out."""
    fingerprint: str | None = None
    trace: str | None = None
    bulk: bool = False
    by_user: bool = False
    """The caller is, or acts for, an end user."""


class StartNext(Value, frozen=True):
    """With no turn unfinished: expire the background approvals that are due, and start the next queued turn."""

    definition: Definition


class Decide(Value, frozen=True):
    turn_id: str
    decision: ApprovalDecided


class Advance(Value, frozen=True):
    """Fire the timers that are due and start whatever can start."""


class Claim(Value, frozen=True):
    turn_id: str
    call: CallKey
    claim_id: str
    only_after: int | None = None
    """Refuse unless this is still the latest attempt."""
    only_checks: bool = False
    """Nobody else can have the call, so the worker makes attempt `only_after` itself, and nothing is recorded."""


class Report(Value, frozen=True):
    """The outcome of one attempt at a call."""

    turn_id: str
    call: CallKey
    attempt: int
    outcome: Outcome


class Save(Value, frozen=True):
    """A call that one attempt at a code agent's function has made."""

    turn_id: str
    call: CodeKey
    attempt: int
    key: str
    recorded: RecordedCall


class Fail(Value, frozen=True):
    turn_id: str
    code: str
    error: str


FlowCommand = Advance | Claim | Save | Report
"""Only an orchestrator gives these."""
SingleCommand = Create | Rename | Rate | StartTurn | StartNext | Cancel | Abandon | Decide | Fail | FlowCommand


class Batch(Value, frozen=True):
    """Decided in order, and recorded in one append."""

    commands: tuple[FlowCommand, ...]


Command = SingleCommand | Batch
