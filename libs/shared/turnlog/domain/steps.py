"""One run of an agent, and how its events change it."""

from datetime import datetime
from typing import Any, Literal, assert_never

from msgspec.structs import replace

from turnlog.domain import events as e
from turnlog.domain.calls import CodeKey, ModelKey, Stamp, ToolKey, WritingKey, stamp_of
from turnlog.domain.immutable import FrozenMap, Value
from turnlog.domain.messages import ToolCall, ToolResult
from turnlog.domain.model_errors import ATTACHMENT_REFUSED, CONTEXT_OVERFLOW
from turnlog.domain.outcomes import Failure, Replied, Reply
from turnlog.domain.past import Ref
from turnlog.domain.places import Place, path_of
from turnlog.domain.recorded_calls import FunctionCall, RecordedCall, size_of
from turnlog.domain.team_tools import HAND_OFF, target_of
from turnlog.domain.usage import NO_USAGE, Usage

UNNAMED = "_"
"""Starts the name of an output that no template can ask for."""
StepStatus = Literal["running", "completed", "failed", "cancelled"]
StepKind = Literal["model", "code", "approval", "question", "list"]
"""The last three do no work. They are steps only so that later ones find them among the outputs."""


class Tries(Value, frozen=True):
    """The failures of a model call since the last reply, and what was decided about the latest."""

    failures: tuple[Failure, ...] = ()
    retry: e.RetryScheduled | None = None

    def after(self, failure: Failure) -> "Tries":
        return Tries((*self.failures, failure), self.retry)


NO_TRIES = Tries()


class Round(Value, frozen=True):
    """One reply of the model, and what came of it."""

    reply: Reply
    number: int
    """Its place among the step's model calls, from 1."""
    stamp: Stamp
    positions: dict[str, int]
    """Where each tool call stands in the reply, by its id."""
    results: FrozenMap[str, tuple[ToolResult, Ref]] = FrozenMap()
    mistake: str | None = None

    def call(self, call_id: str) -> ToolCall:
        return self.reply.tool_calls[self.positions[call_id]]

    def result(self, call: ToolCall) -> ToolResult | None:
        return self.results[call.id][0] if call.id in self.results else None

    @property
    def hand_off(self) -> ToolCall | None:
        """The first of its calls that hands the step over."""
        return next((call for call in self.reply.tool_calls if target_of(call, HAND_OFF)), None)

    @property
    def answered(self) -> bool:
        """Every tool call has its result."""
        return len(self.results) == len(self.positions)


class Step(Value, frozen=True):
    id: str
    agent: str
    place: Place
    started_at: datetime
    input: str | None = None
    kind: StepKind = "model"
    input_left_out: bool = False
    parent: ToolKey | None = None
    """The call that it is a delegate for."""
    task: str | None = None
    """What that call asks, which is its message."""
    predecessor: str | None = None
    stands_for: str | None = None
    """The agent whose step it has taken over."""
    handed_to: str | None = None
    parts: tuple["Step | None", ...] = ()
    """Of a list, by item. None where there is no output."""
    rank: int = 0
    """Of a list, among those of its `each`, which all have one place."""
    records: FrozenMap[str, RecordedCall] = FrozenMap()
    recorded_chars: int = 0
    unused_records: int = 0
    status: StepStatus = "running"
    rounds: tuple[Round, ...] = ()
    tries: Tries = NO_TRIES
    stamp: Stamp = 0
    """Of its latest event."""
    model_calls: tuple[Any, ...] = ()
    """Each Reply and Failure, in order."""
    overflowed: bool = False
    refused_files: bool = False
    usage: Usage = NO_USAGE
    output: str = ""
    """The text so far; once the step has completed, its output."""
    ref: Ref = 0
    structured: bool = False
    keep: int = 0
    failed: e.StepFailed | None = None
    ended_at: datetime | None = None

    @property
    def output_name(self) -> str:
        return self.stands_for or self.agent

    @property
    def has_ended_its_work(self) -> bool:
        """It has ended, and no other step carries on for it."""
        return self.status != "running" and self.handed_to is None

    @property
    def writing_key(self) -> WritingKey:
        """Of the call that writes its text next."""
        if self.kind == "code":
            return CodeKey(self.id, stamp_of(self.started_at))
        return ModelKey(self.id, len(self.model_calls), self.stamp)

    @property
    def open_round(self) -> Round | None:
        """The last round, while some of its tool calls have no result."""
        return self.rounds[-1] if self.rounds and not self.rounds[-1].answered else None

    @property
    def open_calls(self) -> int:
        """How many calls it needs an outcome of, held ones too."""
        if self.status != "running":
            return 0
        open_round = self.open_round
        return len(open_round.positions) - len(open_round.results) if open_round else 1

    @property
    def tool_rounds(self) -> int:
        return sum(1 for round_ in self.rounds if round_.reply.tool_calls)

    def tool_call(self, key: ToolKey) -> ToolCall:
        """One of the last round's."""
        return self.rounds[-1].reply.tool_calls[key.position]

    def tool_key(self, round_: Round, call: ToolCall) -> ToolKey:
        return ToolKey(self.id, round_.number, round_.positions[call.id], round_.stamp)


def started_step(event: e.StepStarted, at: datetime) -> Step:
    place = Place(path_of(event.step_id), event.branch_levels)
    kind: StepKind = "code" if event.runs_code else "model"
    return Step(
        event.step_id,
        event.agent,
        place,
        at,
        event.input,
        kind,
        event.input_left_out,
        predecessor=event.predecessor,
        stands_for=event.stands_for,
        stamp=stamp_of(at),
    )


def _with_last_round(step: Step, **changes: object) -> Step:
    return replace(step, rounds=(*step.rounds[:-1], replace(step.rounds[-1], **changes)))


def _with_model_call(step: Step, call: Reply | Failure, **changes: object) -> Step:
    model_calls, usage = (*step.model_calls, call), step.usage + call.usage
    return replace(step, model_calls=model_calls, usage=usage, output=call.text, **changes)


def _with_record(step: Step, event: e.CallRecorded) -> Step:
    call = event.call
    step = replace(step, records=step.records.put(event.key, call), recorded_chars=step.recorded_chars + size_of(call))
    if isinstance(call, FunctionCall):
        return step
    model_call = call.reply if isinstance(call, Replied) else call.failure
    return replace(step, model_calls=(*step.model_calls, model_call), usage=step.usage + model_call.usage)


def _completed(step: Step, event: e.StepCompleted, record: e.Record) -> Step:
    if event.output is not None:
        step = replace(step, output=event.output, ref=record.version)
    elif event.call_id is not None:
        result, ref = step.rounds[-1].results[event.call_id]
        step = replace(step, output=result.text, ref=ref)
    return replace(step, status="completed", structured=event.structured, keep=event.keep, ended_at=record.at)


def evolve_step(step: Step, event: e.StepEvent, record: e.Record) -> Step:
    step = replace(step, stamp=stamp_of(record.at))
    match event:
        case e.ModelReplied(reply=reply):
            positions = {call.id: position for position, call in enumerate(reply.tool_calls)}
            rounds = (*step.rounds, Round(reply, len(step.model_calls) + 1, step.stamp, positions))
            return _with_model_call(step, reply, rounds=rounds, tries=NO_TRIES, ref=record.version)
        case e.ModelFailed(failure=failure):
            overflowed = step.overflowed or failure.code == CONTEXT_OVERFLOW
            step = replace(step, refused_files=step.refused_files or failure.code == ATTACHMENT_REFUSED)
            return _with_model_call(step, failure, tries=step.tries.after(failure), overflowed=overflowed)
        case e.InputShortened():
            return replace(step, input=event.input)
        case e.AnswerRefused():
            return _with_last_round(step, mistake=event.mistake)
        case e.ToolReturned():
            results = step.rounds[-1].results.put(event.call_id, (event.result, record.version))
            return _with_last_round(step, results=results)
        case e.CallRecorded():
            return _with_record(step, event)
        case e.RecordsUnused():
            return replace(step, unused_records=event.count)
        case e.StepHandedOff():
            return replace(step, status="completed", handed_to=event.to, ended_at=record.at)
        case e.StepCompleted():
            return _completed(step, event, record)
        case e.StepFailed():
            return replace(step, status="failed", failed=event, ended_at=record.at)
        case _:
            assert_never(event)
