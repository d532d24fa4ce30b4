"""The API's views of conversations, turns and workflows."""

from datetime import datetime

import msgspec

from turnlog import views as v
from turnlog.domain import events as e
from turnlog.domain.codec import too_deep
from turnlog.domain.conversations import Conversation
from turnlog.domain.messages import Message, ToolCall, ToolResult
from turnlog.domain.outcomes import Reply
from turnlog.domain.recorded_calls import FunctionCall
from turnlog.domain.steps import Step
from turnlog.domain.turn_events import evolve_turn
from turnlog.domain.turns import Turn
from turnlog.domain.usage import Usage
from turnlog.domain.waits import ApprovalWait, QuestionWait
from turnlog.projections.history import RecentHistory
from turnlog.workflow.definition import Definition
from turnlog.workflow.input_names import input_names
from turnlog.workflow.steps import agents_in


def _usage(usage: Usage) -> v.UsageView:
    return v.UsageView.model_validate(usage)


def arguments_of(call: ToolCall) -> object:
    """As JSON data; the model's own text if that is not usable JSON."""
    try:
        value = msgspec.json.decode(call.arguments or "{}")
    except (msgspec.DecodeError, RecursionError):
        return call.arguments
    return call.arguments if too_deep(value) else value


def tool_call_view(call: ToolCall, result: ToolResult | None = None) -> v.ToolCallView:
    view = v.ToolCallView(call_id=call.id, name=call.name, arguments=arguments_of(call))
    if result:
        view.result, view.is_error, view.exception = result.text, result.is_error, result.exception
    return view


def function_call(number: int, call: FunctionCall) -> v.ToolCallView:
    """A code agent's recorded call is shown as a tool's. Its key is no id for it, being a hash of its arguments."""
    result = ToolResult(call.result)
    if call.raised:
        kind = call.raised.kind.partition(":")[2]
        result = ToolResult(f"It raised {kind}.", is_error=True, exception=f"{kind}: {call.raised.text}")
    return tool_call_view(ToolCall(f"record_{number}", call.name, call.arguments), result)


def thread_message(agent: str | None, message: Message) -> v.ThreadMessage:
    calls = [tool_call_view(call) for call in message.tool_calls]
    return v.ThreadMessage(
        role=message.role, content=message.content, agent=agent, tool_calls=calls, tool_call_id=message.tool_call_id
    )


def _step(step: Step) -> v.StepView:
    model_calls = [
        v.ModelCallView(
            provider=call.provider,
            model=call.model,
            usage=_usage(call.usage),
            error_code=None if isinstance(call, Reply) else call.code,
        )
        for call in step.model_calls
    ]
    tool_calls = [
        tool_call_view(call, round_.result(call)) for round_ in step.rounds for call in round_.reply.tool_calls
    ]
    records = enumerate(step.records.values(), start=1)
    tool_calls += [function_call(number, call) for number, call in records if isinstance(call, FunctionCall)]
    return v.StepView(
        step_id=step.id,
        agent=step.agent,
        parent_step_id=step.parent.step_id if step.parent else None,
        handed_to=step.handed_to,
        status=step.status,
        output=step.output,
        error=step.failed.error if step.failed else None,
        usage=_usage(step.usage),
        model_calls=model_calls,
        tool_calls=tool_calls,
        started_at=step.started_at,
        ended_at=step.ended_at,
    )


def _ending_error(turn: Turn) -> tuple[str | None, str | None]:
    """The code and the sentence for a turn that ended without completing."""
    match turn.ended:
        case e.TurnFailed(code=code, error=error):
            return code, error
        case e.TurnCancelled(reason=reason) | e.TurnRejected(reason=reason):
            return f"turn.{turn.status}", reason
    return None, None


def _approval_status(wait: ApprovalWait) -> v.ApprovalStatus:
    decision = wait.decision
    if decision is None:
        return "closed" if wait.is_closed else "open"
    if decision.expired:
        return "expired"
    return "approved" if decision.approve else "refused"


def approval(conversation_id: str, turn_id: str, wait: ApprovalWait) -> v.ApprovalView:
    request, call, decision = wait.request, wait.call, wait.decision
    return v.ApprovalView(
        approval_id=request.approval_id,
        conversation_id=conversation_id,
        turn_id=turn_id,
        step_id=request.step_id,
        call_id=request.call_id,
        prompt=request.prompt,
        tool=call.name if call else None,
        arguments=call.checked if call else None,
        by="owner" if request.owner_only else "anyone",
        expires_at=request.expires_at,
        status=_approval_status(wait),
        background=request.background,
        followed_by=wait.next_turn_id if request.background and decision else None,
        approve=decision.approve if decision else None,
        feedback=decision.feedback if decision else None,
        decided_by=v.Decider(owner=decision.owner, user=decision.user) if decision and decision.owner else None,
        approved_arguments=decision.arguments if decision else None,
        note=decision.note if decision else None,
    )


def question(wait: QuestionWait) -> v.QuestionView:
    assert wait.expires_at
    return v.QuestionView(
        question_id=wait.id,
        prompt=wait.request.prompt,
        step_id=wait.request.step_id,
        expires_at=wait.expires_at,
        answer=wait.answer.message if wait.answer else None,
        answer_version=wait.answer_version,
        answer_source=wait.answer.source if wait.answer else None,
    )


def open_question(turn: Turn) -> v.QuestionView | None:
    return question(turn.open_question) if turn.open_question else None


def turn(conversation_id: str, turn: Turn, now: datetime) -> v.TurnView:
    routed, (code, error) = turn.routed, _ending_error(turn)
    replies = [call for step in turn.steps.values() for call in step.model_calls if isinstance(call, Reply)]
    provider, model = (replies[-1].provider, replies[-1].model) if replies else turn.accepted.expected
    is_plan = routed is not None and routed.produces == "plan"
    return v.TurnView(
        turn_id=turn.id,
        conversation_id=conversation_id,
        status=turn.status,
        success=turn.status == "completed",
        message=turn.accepted.message,
        attachments=[v.FileView.model_validate(each) for each in turn.accepted.attachments],
        source=turn.accepted.source,
        not_before=turn.not_before,
        replaces=turn.accepted.replaces.turn_id if turn.accepted.replaces else None,
        replaced_by=turn.replaced_by,
        follows_approval=turn.accepted.resumes.request.approval_id if turn.accepted.resumes else None,
        route=routed.route if routed else None,
        router_fallback=routed.fallback if routed else None,
        agents_to_run=list(routed.agents if routed else ()),
        agents_run=list(dict.fromkeys(step.agent for step in turn.steps.values())),
        result_agent=routed.result_agent if routed else None,
        produces=routed.produces if routed else None,
        steps=[_step(step) for step in turn.steps.values()],
        approvals=[approval(conversation_id, turn.id, wait) for wait in turn.approvals],
        question=open_question(turn),
        questions=[question(wait) for wait in turn.questions],
        feedback=[v.FeedbackView.model_validate(each) for each in turn.feedback],
        unused_records=sum(step.unused_records for step in turn.steps.unordered_values()),
        plan=turn.answer if is_plan else None,
        assistant_reply=None if is_plan else turn.answer,
        notice=turn.ended.notice if isinstance(turn.ended, e.TurnCompleted) else None,
        error=error,
        error_code=code,
        usage=_usage(turn.usage),
        provider=provider,
        model=model,
        started_at=turn.started_at,
        processing_time_seconds=((turn.since if turn.ended else now) - turn.started_at).total_seconds(),
        workflow_version=turn.accepted.workflow_version,
        version=turn.version,
    )


def _active_turn(turn: Turn) -> v.ActiveTurn:
    return v.ActiveTurn(
        turn_id=turn.id,
        status=turn.status,
        message=turn.accepted.message,
        attachments=[v.FileView.model_validate(each) for each in turn.accepted.attachments],
        source=turn.accepted.source,
        question=open_question(turn),
        not_before=turn.not_before,
    )


def status(state: Conversation) -> v.ConversationStatus:
    if state.turn and state.turn.status == "waiting":
        return "waiting"
    return "running" if state.is_busy else "idle"


def conversation(state: Conversation, recent: RecentHistory, plan: str | None) -> v.ConversationView:
    active = state.turn
    return v.ConversationView(
        id=state.id,
        title=state.shown_title,
        workflow=state.workflow,
        user=state.user,
        status=status(state),
        session_id=state.session_id,
        version=state.version,
        history=recent.messages,
        has_earlier_history=recent.has_earlier,
        forked_from=state.forked_from,
        latest_plan=plan,
        active_turn=_active_turn(active) if active else None,
        queued_turns=[_active_turn(evolve_turn(None, each.record)) for each in state.queue],
        usage=_usage(state.usage + active.usage if active else state.usage),
        created_at=state.created_at,
        last_activity=state.last_activity,
    )


def workflow(definition: Definition, providers: dict[str, str | None], default_provider: str | None) -> v.WorkflowView:
    """`providers` are those of its workers, each with its default model."""
    routes = [
        v.RouteView(name=name, when=route.when, agents=agents_in(route.steps), produces=route.produces)
        for name, route in definition.routes.items()
    ]
    return v.WorkflowView(
        name=definition.name,
        description=definition.description,
        examples=definition.examples,
        inputs=definition.inputs,
        input_names=input_names(definition),
        on_busy=definition.on_busy,
        threads=definition.threads,
        agents=list(definition.agents),
        routes=routes,
        version=definition.version,
        ready=bool(providers),
        providers=providers,
        provider=default_provider,
    )
