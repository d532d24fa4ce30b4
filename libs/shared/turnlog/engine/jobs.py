"""Makes a pending call into a job."""

from datetime import datetime
from typing import assert_never

from turnlog.context.requests import code_run, model_call, router_call, tool_run
from turnlog.context.turn_setup import TurnSetup
from turnlog.domain.calls import CallKey, CodeKey, ModelKey, RouterKey, ToolKey
from turnlog.domain.conversations import Conversation
from turnlog.domain.jobs import AT_ONCE, Job, Timing, Work
from turnlog.domain.steps import Tries
from turnlog.domain.turns import Turn
from turnlog.engine.claims import must_be_claimed
from turnlog.engine.retries import may_wait
from turnlog.workflow.definition import ModelCaller


def _timing(turn: Turn, tries: Tries, caller: ModelCaller) -> Timing:
    if tries.retry is None:
        return Timing(may_wait=may_wait(turn, caller))
    return Timing(not_before=tries.retry.next_at, wait_until=tries.retry.until)


def job_for(
    setup: TurnSetup, state: Conversation, call: CallKey, pending_at: datetime | None = None, recovered: bool = False
) -> Job:
    turn, definition = state.turn, setup.definition
    assert turn
    work: Work
    match call:
        case RouterKey():
            work, timing = router_call(setup, turn), _timing(turn, turn.router_tries, definition.router)
        case ModelKey():
            step = turn.steps[call.step_id]
            work = model_call(setup, state, turn, step)
            timing = _timing(turn, step.tries, definition.agents[step.agent])
        case ToolKey():
            work, timing = tool_run(setup, state, turn, call), AT_ONCE
        case CodeKey():
            work, timing = code_run(setup, state, turn, call), AT_ONCE
        case _:
            assert_never(call)
    return Job(
        conversation_id=state.id,
        version=state.version,
        turn_id=turn.id,
        workflow=state.workflow,
        agent=turn.agent_of(call),
        call=call,
        work=work,
        attempt=turn.attempt(call),
        must_be_claimed=must_be_claimed(turn, call),
        timing=timing,
        recovered=recovered,
        pending_at=pending_at,
        trace=turn.accepted.trace,
    )
