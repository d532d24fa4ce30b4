"""One AG-UI run: a turn from its start, or from where it paused, until it ends or pauses."""

from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing

from ag_ui import core as ag
from ag_ui.encoder import EventEncoder

from turnlog.domain.codec import Json
from turnlog.domain.errors import TurnlogError
from turnlog.domain.events import TurnCompleted
from turnlog.domain.state import Approval, Turn
from turnlog.domain.usage import NO_USAGE
from turnlog.projections.rows import approval_view
from turnlog.projections.updates import Update
from turnlog_gateway.follow import Follow
from turnlog_gateway.formats.agui_input import AguiAnswer, AguiInput, InterruptId
from turnlog_gateway.formats.agui_messages import Events, Messages
from turnlog_gateway.formats.event_stream import KEEP_ALIVE
from turnlog_gateway.present import ending_error

_ANSWER_SCHEMA = AguiAnswer.model_json_schema()


def _frames(events: Iterable[ag.BaseEvent]) -> bytes:
    return "".join(map(EventEncoder().encode, events)).encode()


class Run:
    """`follow` is from the turn's start. `paused` is the turn as an earlier run left it."""

    def __init__(self, given: AguiInput, follow: Follow, plan: str | None, paused: Turn | None) -> None:
        self._follow, self._paused, self._messages = follow, paused, Messages(follow.turn.id)
        self._ids: Json = {"thread_id": given.thread_id, "run_id": given.run_id}
        theirs = given.state if isinstance(given.state, dict) else {}
        ours = {"conversationId": follow.conversation_id, "turnId": follow.turn.id, "plan": plan, "notice": None}
        self._state = theirs | ours

    def _opening(self, updates: list[Update]) -> Events:
        yield ag.RunStartedEvent(**self._ids, protocol_version=ag.PROTOCOL_VERSION)
        yield ag.StateSnapshotEvent(snapshot=self._state)
        seen = [update for update in updates if self._paused and update.id.version <= self._paused.version]
        list(self._told(seen))  # The earlier run sent these.
        for name in self._messages.steps.values():
            yield ag.StepStartedEvent(step_name=name)
        yield from self._told(updates[len(seen) :])

    def _told(self, updates: list[Update]) -> Events:
        for update in updates:
            yield from self._messages.add(update)

    def _usage(self) -> list[ag.TokenUsage] | None:
        now, before = self._follow.turn.usage, self._paused.usage if self._paused else NO_USAGE
        if now.input is None or now.output is None:
            return None
        usage = ag.TokenUsage(
            input_tokens=now.input - (before.input or 0),
            output_tokens=now.output - (before.output or 0),
            total_tokens=now.total - before.total,
            cached_input_tokens=now.cached and now.cached - (before.cached or 0),
        )
        return [usage]

    def _interrupt(self, approval: Approval) -> ag.Interrupt:
        turn, request = self._follow.turn, approval.request
        view = approval_view(self._follow.conversation_id, turn, request.approval_id)
        return ag.Interrupt(
            id=str(InterruptId(turn.id, turn.version, request.approval_id)),
            reason="tool_call" if approval.call else "confirmation",
            message=request.prompt,
            tool_call_id=self._messages.tool_call_id(view) if approval.call else None,
            response_schema=_ANSWER_SCHEMA,
            expires_at=request.expires_at.isoformat(),
            metadata={key: view[key] for key in ("approvalId", "tool", "arguments", "by")},
        )

    def _ending(self) -> Events:
        turn = self._follow.turn
        code, error = ending_error(turn)
        finished: Json = {**self._ids, "usage": self._usage()}
        if isinstance(turn.ended, TurnCompleted):
            plan = turn.answer if turn.routed and turn.routed.produces == "plan" else self._state["plan"]
            yield ag.StateSnapshotEvent(snapshot=self._state | {"plan": plan, "notice": turn.ended.notice})
            yield ag.RunFinishedEvent(**finished, outcome=ag.RunFinishedSuccessOutcome(), result=turn.answer)
        elif turn.status == "waiting":
            interrupts = [self._interrupt(approval) for approval in turn.open_approvals]
            yield ag.RunFinishedEvent(**finished, outcome=ag.RunFinishedInterruptOutcome(interrupts=interrupts))
        elif turn.status == "failed":
            yield ag.RunErrorEvent(message=error or "", code=code, usage=finished["usage"])
        else:
            why = {"code": code, "error": error}
            yield ag.RunFinishedEvent(**finished, outcome=ag.RunFinishedCancelledOutcome(), metadata=why)

    async def chunks(self) -> AsyncGenerator[bytes]:
        tell = self._opening
        try:
            async with aclosing(self._follow.batches()) as batches:
                async for updates in batches:
                    yield _frames(tell(updates)) or KEEP_ALIVE
                    tell = self._told
                    if self._follow.turn.status != "running":
                        break
            ending = self._ending()
        except TurnlogError as error:
            ending = iter([ag.RunErrorEvent(message=error.error, code=error.code)])
        yield _frames([*self._messages.close(), *ending])
