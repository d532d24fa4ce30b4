"""The rules inside one step: retries, tool rounds, approvals of calls, and what counts as an answer."""

from datetime import timedelta

from turnlog.context.memory import Script
from turnlog.domain import events as e
from turnlog.domain.codec import as_text
from turnlog.domain.errors import Invalid
from turnlog.domain.ids import derived_id
from turnlog.domain.messages import ToolCall, ToolResult
from turnlog.domain.outcomes import CONTEXT_OVERFLOW
from turnlog.domain.state import Round, Step
from turnlog.engine.json_answers import Mistake, checked_json
from turnlog.engine.new_events import NewEvents
from turnlog.engine.pending import tool_call_key
from turnlog.workflow.definition import Agent, ToolApproval
from turnlog.workflow.templates import UNKNOWN, holds

FIRST_BACKOFF = 0.5
MAX_BACKOFF = 30
MAX_RETRY_AFTER = 60


def retry_delay(step: Step) -> float:
    """Seconds to wait before the step's next model call."""
    if not step.failures or step.failures[-1].code == CONTEXT_OVERFLOW:
        return 0
    backoff = min(FIRST_BACKOFF * 2.0 ** min(len(step.failures) - 1, 16), MAX_BACKOFF)
    return max(backoff, step.failures[-1].retry_after or 0)


def tool_rounds(step: Step) -> int:
    return sum(1 for round_ in step.rounds if round_.reply.tool_calls)


def _may_retry(step: Step, agent: Agent) -> bool:
    last = step.failures[-1]
    overflows = sum(failure.code == CONTEXT_OVERFLOW for failure in step.failures)
    if last.code == CONTEXT_OVERFLOW:
        return overflows == 1
    within = len(step.failures) - overflows <= agent.retries
    return last.retryable and within and (last.retry_after or 0) <= MAX_RETRY_AFTER


def _needs_approval(rule: ToolApproval, call: ToolCall, draft: NewEvents, script: Script) -> bool:
    names = {**script.names(draft.turn, empty=UNKNOWN), "arguments": call.checked or {}}
    try:
        return rule.if_ is None or holds(rule.if_, names)
    except Invalid:
        # The model chose the arguments, so it must not get past the rule by making the condition fail.
        return True


def _refusal(decision: e.ApprovalDecided) -> str:
    if decision.expired:
        return "This call did not run: nobody approved it in time."
    return "This call did not run: it was refused." + (f" Feedback: {decision.feedback}" if decision.feedback else "")


def _gate(draft: NewEvents, script: Script, step: Step, call: ToolCall) -> None:
    """Answer a call that cannot run, or hold it for approval. Otherwise it is pending."""
    key = tool_call_key(step, call)
    approval_id = derived_id(draft.turn.id, key)
    if call.problem or call.use is None:
        problem = call.problem or f"There is no tool {call.name!r}."
        draft.add(e.ToolReturned(step.id, call.id, ToolResult(problem, is_error=True)))
    elif approval := draft.turn.approvals.get(approval_id):
        if approval.decision and not approval.decision.approve:
            draft.add(e.ToolReturned(step.id, call.id, ToolResult(_refusal(approval.decision), is_error=True)))
    elif draft.records and step.rounds[-1].ref >= draft.records[0].version:
        # Judged once, in the append that records the reply: later the call may already be running.
        rules = [tool.approval for tool in script.definition.agents[step.agent].tools if tool.use == call.use]
        if rule := next((rule for rule in rules if rule and _needs_approval(rule, call, draft, script)), None):
            prompt = f"May {step.agent} call {call.name} with {as_text(call.checked or {})[:1000]}?"
            expires_at = draft.now + timedelta(seconds=rule.timeout)
            draft.add(e.ApprovalRequested(approval_id, prompt, expires_at, rule.by == "owner", step.id, call.id))
        elif any(rules):
            draft.add(e.ConditionEvaluated(key, holds=False))


def _keep(step: Step, agent: Agent) -> int:
    results = [r.result(call) for r in step.rounds for call in r.reply.tool_calls if not _finishes(call, agent)]
    if results and all(result and result.is_error for result in results):
        return 0
    return e.KEEP_ALL if agent.keep == "all" else agent.keep


def _finishes(call: ToolCall, agent: Agent) -> bool:
    return agent.finish is not None and call.use == agent.finish


def _finish_results(round_: Round, agent: Agent) -> list[tuple[ToolCall, ToolResult]]:
    calls = [call for call in round_.reply.tool_calls if _finishes(call, agent)]
    return [(call, result) for call in calls if (result := round_.result(call))]


def _after_mistake(step: Step, agent: Agent, mistake: str, earlier: int) -> e.StepFailed | None:
    if earlier < agent.retries:
        return None
    return e.StepFailed(step.id, "step.invalid_output", f"{step.agent} gave no valid answer. {mistake}")


def _mistakes(rounds: tuple[Round, ...], agent: Agent) -> int:
    return sum(1 for round_ in rounds if round_.mistake or _finish_results(round_, agent))


def _after_tools(draft: NewEvents, script: Script, step: Step, agent: Agent) -> e.StepEvent | None:
    limit = script.definition.limits.tool_rounds
    if tool_rounds(step) > limit + (agent.retries + 1 if agent.finish else 0):
        error = f"{step.agent} was still calling tools after {limit} rounds (limits.tool_rounds)."
        return e.StepFailed(step.id, "step.tool_rounds", error)
    for call in step.rounds[-1].unanswered:
        _gate(draft, script, step, call)
    step = draft.turn.steps[step.id]
    finished = _finish_results(step.rounds[-1], agent)
    if step.rounds[-1].unanswered or not finished:
        return None
    for call, result in finished:
        if not result.is_error:
            return e.StepCompleted(step.id, call_id=call.id, structured=result.structured, keep=_keep(step, agent))
    return _after_mistake(step, agent, finished[-1][1].text[:500], _mistakes(step.rounds[:-1], agent))


def _after_text(step: Step, agent: Agent) -> e.StepEvent:
    try:
        if agent.finish:
            raise Mistake(f"End by calling the tool {agent.finish.partition(':')[2]}; text is not an answer here.")
        output = step.output if agent.output is None else checked_json(step.output, agent.output)
    except Mistake as mistake:
        failed = _after_mistake(step, agent, str(mistake), _mistakes(step.rounds[:-1], agent))
        return failed or e.AnswerRefused(step.id, str(mistake))
    changed = None if output == step.output else output
    return e.StepCompleted(step.id, changed, structured=agent.output is not None, keep=_keep(step, agent))


def advance_step(draft: NewEvents, script: Script, step_id: str) -> e.StepFailed | None:
    """Add what follows from the step's latest outcome. Returns the event if the step failed."""
    step = draft.turn.steps[step_id]
    agent = script.definition.agents[step.agent]
    event: e.StepEvent | None = None
    if step.failures:
        if not _may_retry(step, agent):
            event = e.StepFailed(step_id, step.failures[-1].code, step.failures[-1].error)
    elif step.rounds and step.rounds[-1].reply.tool_calls:
        event = _after_tools(draft, script, step, agent)
    elif step.rounds and step.rounds[-1].mistake is None:
        event = _after_text(step, agent)
    if event:
        draft.add(event)
    return event if isinstance(event, e.StepFailed) else None
