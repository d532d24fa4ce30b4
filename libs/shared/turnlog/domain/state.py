"""What a log adds up to. A `Ref` is the version of the event that holds a text."""

from datetime import datetime
from typing import Any, Literal

from turnlog.domain.capacity import Capacity
from turnlog.domain.events import ApprovalDecided, ApprovalRequested, TurnAccepted, TurnEnded, TurnRouted
from turnlog.domain.immutable import Value
from turnlog.domain.messages import ToolCall, ToolResult
from turnlog.domain.outcomes import Failure, Reply
from turnlog.domain.usage import NO_USAGE, Usage

Ref = int
TurnStatus = Literal["running", "waiting", "completed", "failed", "cancelled", "rejected"]
StepStatus = Literal["running", "completed", "failed", "cancelled"]


class Round(Value, frozen=True):
    """One reply of the model, and what came of it."""

    reply: Reply
    ref: Ref
    number: int
    """Its place among the step's model calls, from 1."""
    results: dict[str, tuple[ToolResult, Ref]] = {}
    mistake: str | None = None

    def result(self, call: ToolCall) -> ToolResult | None:
        return self.results[call.id][0] if call.id in self.results else None

    @property
    def unanswered(self) -> list[ToolCall]:
        return [call for call in self.reply.tool_calls if call.id not in self.results]


class Step(Value, frozen=True):
    id: str
    agent: str
    version: int
    started_at: datetime
    input: str | None = None
    status: StepStatus = "running"
    rounds: tuple[Round, ...] = ()
    failures: tuple[Failure, ...] = ()
    """Since the last reply."""
    model_calls: tuple[Any, ...] = ()
    """Each Reply and Failure, in order."""
    overflowed: bool = False
    usage: Usage = NO_USAGE
    output: str = ""
    """The text so far; once the step has completed, its output."""
    ref: Ref = 0
    structured: bool = False
    keep: int = 0
    error: str | None = None
    ended_at: datetime | None = None
    ended_version: int = 0


class Approval(Value, frozen=True):
    request: ApprovalRequested
    call: ToolCall | None = None
    call_key: str | None = None
    decision: ApprovalDecided | None = None


class Turn(Value, frozen=True):
    id: str
    accepted: TurnAccepted
    first_version: int
    version: int
    started_at: datetime
    deadline: datetime
    since: datetime
    """When its status last changed."""
    status: TurnStatus = "running"
    routed: TurnRouted | None = None
    steps: dict[str, Step] = {}
    conditions: dict[str, bool] = {}
    approvals: dict[str, Approval] = {}
    claims: dict[str, tuple[int, str]] = {}
    """The latest attempt at each call that was claimed, and the id of that claim."""
    usage: Usage = NO_USAGE
    needs_advance: bool = True
    """A gateway wrote the latest news, and no orchestrator has written since."""
    ended: TurnEnded | None = None
    answer: str | None = None
    answer_ref: Ref | None = None

    @property
    def open_approvals(self) -> list[Approval]:
        return [] if self.ended else [approval for approval in self.approvals.values() if approval.decision is None]

    @property
    def next_timer(self) -> datetime:
        expiries = [approval.request.expires_at for approval in self.open_approvals]
        return min(expiries if self.status == "waiting" else [self.deadline, *expiries])

    @property
    def model_calls(self) -> list[Reply | Failure]:
        return [call for step in self.steps.values() for call in step.model_calls]

    def attempt(self, call: str) -> int:
        return self.claims[call][0] if call in self.claims else 0

    def outputs(self, before: Step | None = None) -> dict[str, Step]:
        """Each agent's latest completed step, oldest first; with `before`, as they stood when that step started."""
        done = [
            step
            for step in self.steps.values()
            if step.status == "completed" and (before is None or step.ended_version < before.version)
        ]
        latest: dict[str, Step] = {}
        for step in sorted(done, key=lambda step: step.version):
            latest.pop(step.agent, None)
            latest[step.agent] = step
        return latest


class Kept(Value, frozen=True, array_like=True):
    ref: Ref
    structured: bool = False


class Effect(Value, frozen=True):
    """An approved tool call that ran in a turn that did not complete."""

    tool: str
    arguments: str
    result: str | None = None


class Conversation(Value, frozen=True):
    """Between turns its size does not depend on the length of the log, but for `keep: all`."""

    id: str
    version: int
    owner: str
    workflow: str
    session_id: str
    created_at: datetime
    last_activity: datetime
    user: str | None = None
    title: str | None = None
    one_shot: bool = False
    has_opening: bool = False
    """The first event holds inputs or history."""
    usage: Usage = NO_USAGE
    completed_turns: int = 0
    plans: int = 0
    worked: bool = False
    """A turn has completed in which an agent ran."""
    plan: Ref | None = None
    task: Ref | None = None
    kept: dict[str, tuple[Kept, ...]] = {}
    effects: tuple[Effect, ...] = ()
    capacities: dict[str, Capacity] = {}
    turn: Turn | None = None
    """The unfinished turn."""
