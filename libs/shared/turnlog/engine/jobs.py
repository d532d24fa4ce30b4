"""Makes a pending call into a job."""

from typing import assert_never

from turnlog.context.requests import model_call, router_call, tool_run
from turnlog.context.turn_setup import TurnSetup
from turnlog.domain.calls import CallKey, ModelKey, RouterKey, ToolKey
from turnlog.domain.conversations import Conversation
from turnlog.domain.jobs import Job, Work
from turnlog.engine.retries import retry_delay


def job_for(setup: TurnSetup, state: Conversation, call: CallKey, recovered: bool = False) -> Job:
    turn, delay = state.turn, 0.0
    assert turn
    work: Work
    match call:
        case RouterKey():
            work = router_call(setup, turn)
        case ModelKey():
            step = turn.steps[call.step_id]
            work, delay = model_call(setup, state, turn, step), retry_delay(step)
        case ToolKey():
            work = tool_run(setup, state, turn, call)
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
        delay=delay,
        recovered=recovered,
        trace=turn.accepted.trace,
    )
