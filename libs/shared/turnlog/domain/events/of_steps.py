"""Events about steps, their calls and the flow between them."""

from datetime import datetime
from typing import Any

from turnlog.domain.follow_ups import FollowUp
from turnlog.domain.immutable import Value
from turnlog.domain.messages import ToolResult
from turnlog.domain.outcomes import Failure, Reply
from turnlog.domain.places import Path, Place
from turnlog.domain.recorded_calls import RecordedCall

KEEP_ALL = -1


class StepStarted(Value, frozen=True, tag="step.started"):
    step_id: str
    agent: str
    input: str | None = None
    """The agent's rendered `input`, if it has one."""
    final: bool = False
    """The text that this step streams is the turn's answer."""
    branch_levels: tuple[int, ...] = ()
    """The positions in the path of `step_id` that number a parallel branch."""
    runs_code: bool = False
    parent_step_id: str | None = None
    call_id: str | None = None
    """With `parent_step_id`, the call that delegated to it."""
    predecessor: str | None = None
    """The step that has just handed over to it."""
    stands_for: str | None = None
    """The flow's own agent, which handed over in an earlier turn."""
    answers: bool = False
    """Its output will be the turn's answer, though it may write other text first. Not set with `final`."""
    input_left_out: bool = False
    """Its `input` is long, and follows from the log as its instructions do."""


class InputShortened(Value, frozen=True, tag="input.shortened"):
    """The model refused the prompt as too long, so the step's `input` was rendered with less of the past."""

    step_id: str
    input: str


class CallClaimed(Value, frozen=True, tag="call.claimed"):
    """A worker took the call. Text and results of earlier attempts no longer count."""

    call: str
    attempt: int
    claim_id: str


class RetryScheduled(Value, frozen=True, tag="retry.scheduled"):
    """The model call that has just failed is made again. With no `step_id`, it is the router's."""

    step_id: str | None
    next_at: datetime
    until: datetime | None = None
    """The provider is down, and a worker goes on trying up to this time."""


class ModelReplied(Value, frozen=True, tag="model.replied"):
    step_id: str
    reply: Reply


class ModelFailed(Value, frozen=True, tag="model.failed"):
    step_id: str
    failure: Failure


class AnswerRefused(Value, frozen=True, tag="answer.refused"):
    """The last reply was not in the form that the agent must give. The model is told why."""

    step_id: str
    mistake: str


class ToolReturned(Value, frozen=True, tag="tool.returned"):
    step_id: str
    call_id: str
    result: ToolResult


class CallRecorded(Value, frozen=True, tag="call.recorded"):
    """A code agent's function has made a call, and finds it again by `key`."""

    step_id: str
    key: str
    call: RecordedCall


class RecordsUnused(Value, frozen=True, tag="records.unused"):
    """The function started again and did not make all of its recorded calls, so it may have repeated some work."""

    step_id: str
    count: int


class StepHandedOff(Value, frozen=True, tag="step.handed_off"):
    """The step ends, and another agent's goes on in its place."""

    step_id: str
    to: str


class StepCompleted(Value, frozen=True, tag="step.completed"):
    """The output is `output` if set, else the result of tool call `call_id` if set, else the last reply."""

    step_id: str
    output: str | None = None
    call_id: str | None = None
    structured: bool = False
    keep: int = 0
    """How many of the agent's outputs are kept once the turn completes, or KEEP_ALL. With 0, this one is not."""
    follow_ups: tuple[FollowUp, ...] = ()
    """Those that a code agent has scheduled."""


class StepFailed(Value, frozen=True, tag="step.failed"):
    step_id: str
    code: str
    error: str


class ConditionEvaluated(Value, frozen=True, tag="condition.evaluated"):
    path: str
    holds: bool


class ItemsListed(Value, frozen=True, tag="items.listed"):
    """An `each` step begins."""

    place: Place
    name: str
    """What templates call the item."""
    items: tuple[Any, ...] = ()
    outputs: tuple[str, ...] = ()
    """The names that are lists afterwards."""
    sources: tuple[str, ...] = ()
    """The names that its expression uses."""


class ItemEnded(Value, frozen=True, tag="item.ended"):
    path: Path
    """Of its `each`."""
    number: int
