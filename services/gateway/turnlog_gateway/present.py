"""Views of the core's state."""

from collections.abc import Iterable
from datetime import UTC, datetime

from turnlog import views as v
from turnlog.context.memory import Exchange
from turnlog.domain import events as e
from turnlog.domain.events import Produces
from turnlog.domain.messages import ToolCall, ToolResult
from turnlog.domain.outcomes import Reply
from turnlog.domain.state import Conversation, Step, Turn
from turnlog.domain.usage import Usage
from turnlog.projections.rows import approval_view
from turnlog.projections.updates import arguments_of


def _usage(usage: Usage) -> v.UsageView:
    return v.UsageView.model_validate(usage)


def tool_call(call: ToolCall, result: ToolResult | None = None) -> v.ToolCallView:
    text, is_error = (result.text, result.is_error) if result else (None, False)
    return v.ToolCallView(call_id=call.id, name=call.name, arguments=arguments_of(call), result=text, is_error=is_error)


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
    return v.StepView(
        step_id=step.id,
        agent=step.agent,
        status=step.status,
        output=step.output,
        error=step.error,
        usage=_usage(step.usage),
        model_calls=model_calls,
        tool_calls=[tool_call(call, round_.result(call)) for round_ in step.rounds for call in round_.reply.tool_calls],
        started_at=step.started_at,
        ended_at=step.ended_at,
    )


def ending_error(turn: Turn) -> tuple[str | None, str | None]:
    """The code and the sentence for a turn that ended without completing."""
    match turn.ended:
        case e.TurnFailed(code=code, error=error):
            return code, error
        case e.TurnCancelled(reason=reason) | e.TurnRejected(reason=reason):
            return f"turn.{turn.status}", reason
    return None, None


def turn(conversation_id: str, turn: Turn) -> v.TurnView:
    routed, (code, error) = turn.routed, ending_error(turn)
    replies = [round_.reply for step in turn.steps.values() for round_ in step.rounds]
    provider, model = (replies[-1].provider, replies[-1].model) if replies else turn.accepted.expected
    is_plan = routed is not None and routed.produces == "plan"
    return v.TurnView(
        turn_id=turn.id,
        conversation_id=conversation_id,
        status=turn.status,
        success=turn.status == "completed",
        message=turn.accepted.message,
        route=routed.route if routed else None,
        router_fallback=routed.fallback if routed else None,
        agents_to_run=list(routed.agents if routed else ()),
        agents_run=list(dict.fromkeys(step.agent for step in turn.steps.values())),
        result_agent=routed.result_agent if routed else None,
        produces=routed.produces if routed else None,
        steps=[_step(step) for step in turn.steps.values()],
        approvals=[v.ApprovalView.model_validate(approval_view(conversation_id, turn, id_)) for id_ in turn.approvals],
        plan=turn.answer if is_plan else None,
        assistant_reply=None if is_plan else turn.answer,
        notice=turn.ended.notice if isinstance(turn.ended, e.TurnCompleted) else None,
        error=error,
        error_code=code,
        usage=_usage(turn.usage),
        provider=provider,
        model=model,
        started_at=turn.started_at,
        processing_time_seconds=((turn.since if turn.ended else datetime.now(UTC)) - turn.started_at).total_seconds(),
        workflow_version=turn.accepted.workflow_version,
        version=turn.version,
    )


def conversation(state: Conversation, history: Iterable[Exchange]) -> v.ConversationView:
    messages, plan, active = [], None, state.turn
    for exchange in history:
        produces: Produces = "plan" if exchange.is_plan else "reply"
        turn_id, plan = exchange.turn_id, exchange.answer if exchange.is_plan else plan
        messages += [
            v.HistoryMessage(role="user", content=exchange.message, turn_id=turn_id, produces=produces),
            v.HistoryMessage(role="assistant", content=exchange.answer or "", turn_id=turn_id, produces=produces),
        ]
    return v.ConversationView(
        id=state.id,
        title=state.title,
        workflow=state.workflow,
        session_id=state.session_id,
        version=state.version,
        history=messages,
        latest_plan=plan,
        active_turn=v.ActiveTurn(turn_id=active.id, status=active.status, message=active.accepted.message)
        if active
        else None,
        usage=_usage(state.usage + active.usage if active else state.usage),
        created_at=state.created_at,
        last_activity=state.last_activity,
    )
