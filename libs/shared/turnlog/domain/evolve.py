"""State from events. It needs no workflow, so replay works whatever became of the files."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import assert_never

from msgspec.structs import replace

from turnlog.domain import events as e
from turnlog.domain.capacity import learned
from turnlog.domain.outcomes import CONTEXT_OVERFLOW
from turnlog.domain.state import Approval, Conversation, Effect, Kept, Round, Step, Turn, TurnStatus
from turnlog.engine.pending import tool_call_key

TITLE_CHARS = 60
MAX_EFFECTS = 20
EFFECT_CHARS = 1000
_ENDINGS: dict[type, TurnStatus] = {
    e.TurnCompleted: "completed",
    e.TurnFailed: "failed",
    e.TurnCancelled: "cancelled",
    e.TurnRejected: "rejected",
}


class BrokenLog(ValueError):
    """The events cannot have happened in this order."""


def _evolve_step(step: Step, event: e.StepEvent, record: e.Record) -> Step:
    match event:
        case e.ModelReplied(reply=reply):
            rounds = (*step.rounds, Round(reply, record.version, len(step.model_calls) + 1))
            step = replace(step, rounds=rounds, failures=(), output=reply.text, ref=record.version)
            return replace(step, model_calls=(*step.model_calls, reply), usage=step.usage + reply.usage)
        case e.ModelFailed(failure=failure):
            overflowed = step.overflowed or failure.code == CONTEXT_OVERFLOW
            step = replace(step, failures=(*step.failures, failure), output=failure.text, overflowed=overflowed)
            return replace(step, model_calls=(*step.model_calls, failure), usage=step.usage + failure.usage)
        case e.AnswerRefused():
            return replace(step, rounds=(*step.rounds[:-1], replace(step.rounds[-1], mistake=event.mistake)))
        case e.ToolReturned():
            results = {**step.rounds[-1].results, event.call_id: (event.result, record.version)}
            return replace(step, rounds=(*step.rounds[:-1], replace(step.rounds[-1], results=results)))
        case e.StepCompleted():
            if event.output is not None:
                step = replace(step, output=event.output, ref=record.version)
            elif event.call_id is not None:
                result, ref = step.rounds[-1].results[event.call_id]
                step = replace(step, output=result.text, ref=ref)
            step = replace(step, status="completed", structured=event.structured, keep=event.keep)
        case e.StepFailed():
            step = replace(step, status="failed", error=event.error)
        case _:
            assert_never(event)
    return replace(step, ended_at=record.at, ended_version=record.version)


def _approval(turn: Turn, request: e.ApprovalRequested) -> Approval:
    if request.step_id is None:
        return Approval(request)
    step = turn.steps[request.step_id]
    call = {call.id: call for call in step.rounds[-1].reply.tool_calls}[request.call_id or ""]
    return Approval(request, call, tool_call_key(step, call))


def _end_turn(turn: Turn, event: e.TurnEnded, record: e.Record) -> Turn:
    partial = event.partial if isinstance(event, e.TurnCancelled) else {}
    stopped = {
        step.id: replace(step, status="cancelled", output=partial.get(step.id, step.output), ended_at=record.at)
        for step in turn.steps.values()
        if step.status == "running"
    }
    turn = replace(turn, ended=event, status=_ENDINGS[type(event)], since=record.at, steps=turn.steps | stopped)
    if not isinstance(event, e.TurnCompleted):
        return turn
    if event.step_id is None:
        return replace(turn, answer=e.text_of(event), answer_ref=record.version)
    return replace(turn, answer=turn.steps[event.step_id].output, answer_ref=turn.steps[event.step_id].ref)


def evolve_turn(turn: Turn | None, record: e.Record) -> Turn:
    event, at = record.event, record.at
    if turn is None and isinstance(event, e.TurnAccepted) and record.turn_id:
        deadline = at + timedelta(seconds=event.timeout)
        return Turn(record.turn_id, event, record.version, record.version, at, deadline, since=at)
    if turn is None or turn.ended or turn.id != record.turn_id:
        raise BrokenLog(f"event {record.version} does not belong to the unfinished turn")
    turn = replace(turn, version=record.version, needs_advance=False)
    match event:
        case e.TurnRouted():
            return replace(turn, routed=event, usage=turn.usage + event.usage)
        case e.StepStarted():
            step = Step(event.step_id, event.agent, record.version, at, event.input)
            return replace(turn, steps={**turn.steps, step.id: step})
        case e.CallClaimed():
            return replace(turn, claims={**turn.claims, event.call: (event.attempt, event.claim_id)})
        case e.ModelReplied() | e.ModelFailed():
            usage = (event.reply if isinstance(event, e.ModelReplied) else event.failure).usage
            step = _evolve_step(turn.steps[event.step_id], event, record)
            return replace(turn, steps={**turn.steps, step.id: step}, usage=turn.usage + usage)
        case e.AnswerRefused() | e.ToolReturned() | e.StepCompleted() | e.StepFailed():
            step = _evolve_step(turn.steps[event.step_id], event, record)
            return replace(turn, steps={**turn.steps, step.id: step})
        case e.ConditionEvaluated():
            return replace(turn, conditions={**turn.conditions, event.path: event.holds})
        case e.ApprovalRequested():
            return replace(turn, approvals={**turn.approvals, event.approval_id: _approval(turn, event)})
        case e.ApprovalDecided():
            if turn.status == "waiting":
                turn = replace(turn, status="running", deadline=turn.deadline + (at - turn.since), since=at)
            decided = replace(turn.approvals[event.approval_id], decision=event)
            return replace(turn, approvals={**turn.approvals, event.approval_id: decided}, needs_advance=True)
        case e.TurnPaused():
            return replace(turn, status="waiting", since=at)
        case e.TurnCompleted() | e.TurnFailed() | e.TurnCancelled() | e.TurnRejected():
            return _end_turn(turn, event, record)
        case e.TurnAccepted() | e.ConversationCreated() | e.ConversationRenamed() | e.ConversationForked():
            raise BrokenLog(f"event {record.version} cannot happen inside a turn")
        case _:
            assert_never(event)


def _commit(state: Conversation, turn: Turn) -> Conversation:
    kept = dict(state.kept)
    for step in turn.steps.values():
        if step.keep:
            refs = (*kept.get(step.agent, ()), Kept(step.ref, step.structured))
            kept[step.agent] = refs if step.keep == e.KEEP_ALL else refs[-step.keep :]
    if turn.routed and turn.routed.produces == "plan":
        state = replace(state, plan=turn.answer_ref, plans=state.plans + 1, task=state.task or turn.first_version)
    return replace(
        state,
        kept=kept,
        completed_turns=state.completed_turns + 1,
        worked=state.worked or bool(turn.steps),
        title=state.title or turn.accepted.message.strip()[:TITLE_CHARS],
    )


def _effects(turn: Turn) -> Iterator[Effect]:
    """The calls that were claimed under an approval rule, whether someone decided or its condition let them through."""
    ruled = {*turn.conditions, *(approval.call_key for approval in turn.approvals.values())}
    for step in turn.steps.values():
        for round_ in step.rounds:
            for call in round_.reply.tool_calls:
                if (key := tool_call_key(step, call, round_)) in ruled and key in turn.claims:
                    result = round_.result(call)
                    yield Effect(
                        call.name, call.arguments[:EFFECT_CHARS], result.text[:EFFECT_CHARS] if result else None
                    )


def evolve(conversation_id: str, state: Conversation | None, record: e.Record) -> Conversation:
    event, at = record.event, record.at
    if record.version != (state.version if state else 0) + 1:
        raise BrokenLog(f"event {record.version} follows event {state.version if state else 0}")
    if state is None:
        if not isinstance(event, e.ConversationCreated):
            raise BrokenLog("the log does not start with conversation.created")
        state = Conversation(conversation_id, 1, event.owner, event.workflow, event.session_id, at, at, event.user)
        opening = bool(event.inputs or event.history)
        return replace(state, title=event.title, one_shot=event.one_shot, has_opening=opening)
    if isinstance(event, e.ConversationRenamed):
        return replace(state, version=record.version, title=event.title)
    if isinstance(event, e.ConversationForked):
        return replace(state, version=record.version, created_at=at, last_activity=at, one_shot=False)
    turn = evolve_turn(state.turn, record)
    if not turn.ended:
        return replace(state, version=record.version, turn=turn, last_activity=turn.started_at)
    state = replace(state, version=record.version, turn=None, last_activity=at, usage=state.usage + turn.usage)
    state = replace(state, capacities=learned(state.capacities, turn.model_calls))
    if turn.status == "completed":
        return _commit(state, turn)
    return replace(state, effects=(*state.effects, *_effects(turn))[-MAX_EFFECTS:])


def fold_turns(records: Iterable[e.Record]) -> list[Turn]:
    """The turns in a stretch of a log that starts between turns."""
    turns: dict[str, Turn] = {}
    for record in records:
        if record.turn_id:
            turns[record.turn_id] = evolve_turn(turns.get(record.turn_id), record)
    return list(turns.values())
