"""AG-UI: a thread is a conversation, a run is a turn, and an interrupt is an approval."""

from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Path, Response

from turnlog.domain.errors import Conflict, Invalid, NotFound
from turnlog.domain.events import text_of
from turnlog.domain.evolve import fold_turns
from turnlog.domain.ids import derived_id
from turnlog.domain.state import Conversation, Turn
from turnlog.projections.updates import START
from turnlog.store.read import read_events, read_records
from turnlog_gateway.caller import Caller, Calling
from turnlog_gateway.follow import Follow
from turnlog_gateway.formats.agui_input import AguiInput, AguiResume, InterruptId, no_interrupt
from turnlog_gateway.formats.event_stream import EventStream
from turnlog_gateway.formats.sse import turn_path
from turnlog_gateway.requests import NewConversation

router = APIRouter(tags=["AG-UI"])
_ANSWERS: dict[int | str, dict[str, Any]] = {200: {"description": "AG-UI events, to RUN_FINISHED or RUN_ERROR."}}


async def _find(caller: Caller, workflow: str, *ids: str) -> Conversation | None:
    for conversation_id in ids:
        with suppress(NotFound):
            state = await caller.load(conversation_id)
            if state.workflow != workflow:
                raise Conflict("thread.other_workflow", f"The thread is a conversation of {state.workflow}.")
            return state
    return None


async def _plan(caller: Caller, state: Conversation | None) -> str | None:
    if state is None or state.plan is None:
        return None
    events = await read_events(caller.gateway.database, state.id, [state.plan])
    return text_of(events[state.plan]) if events else None


async def _interrupted(caller: Caller, state: Conversation | None, resume: list[AguiResume]) -> tuple[Turn, Turn]:
    """The turn as it is, and as it was when it paused."""
    ids = [InterruptId.parse(entry.interrupt_id) for entry in resume]
    if state is None:
        raise no_interrupt(str(ids[0]))
    turn = await caller.turn(state.id, ids[0].turn_id)
    for id_ in ids:
        if id_.approval_id not in turn.approvals or not turn.first_version <= id_.version <= turn.version:
            raise no_interrupt(str(id_))
    records = await read_records(caller.gateway.database, state.id, turn.first_version - 1, ids[0].version)
    return turn, next(iter(fold_turns(records)), turn)


async def _resume(
    caller: Caller, state: Conversation | None, given: AguiInput, resume: list[AguiResume]
) -> tuple[Follow, Turn | None]:
    decisions = [entry.decision() for entry in resume]
    turn, paused = await _interrupted(caller, state, resume)
    assert state
    still_open = {approval.request.approval_id for approval in turn.open_approvals}
    # A client must address its interrupts before it may say anything new, and it keeps them after a failed run.
    new = given.new_message() if given.messages and given.messages[-1].role == "user" else None
    if new and (new.message != turn.accepted.message or turn.status == "failed"):
        if still_open and any(entry.status == "resolved" for entry in resume):
            raise Invalid("request.invalid", "resume: resolve the interrupts first, or cancel them to send a message.")
        if still_open:
            await caller.cancel(state.id, turn.id)
        return await caller.send(state.id, new), None
    for decision in decisions:
        if decision.approval_id in still_open:
            with suppress(Conflict):  # Decided elsewhere, or expired. The run tells what came of it.
                await caller.decide(state.id, turn.id, decision)
    return await caller.follow(state.id, turn.id, START), paused


@router.post("/agui/{workflow}", response_class=EventStream, responses=_ANSWERS)
async def run_agui(caller: Calling, workflow: Annotated[str, Path(examples=["travel"])], given: AguiInput) -> Response:
    """Start a turn, or with `resume` decide its approvals. Disconnecting does not stop the turn."""
    from turnlog_gateway.formats.agui import Run  # Most gateways never pay for importing ag_ui.

    caller.gateway.definition(workflow)
    caller.idempotency_key = caller.idempotency_key or f"agui:{given.run_id}"
    own_id = derived_id("agui", caller.scope.owner, caller.scope.user, workflow, given.thread_id)
    state = await _find(caller, workflow, own_id, given.thread_id)
    plan, paused = await _plan(caller, state), None
    if given.resume:
        follow, paused = await _resume(caller, state, given, given.resume)
    elif state:
        follow = await caller.send(state.id, given.new_message())
    else:
        follow = await caller.open(own_id, NewConversation(workflow=workflow), given.new_message())
    return EventStream(Run(given, follow, plan, paused).chunks(), headers={"Location": turn_path(follow)})
