"""What a client is told of a turn: its events, merged with live text."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from turnlog.domain import events as e
from turnlog.domain.codec import Json, too_deep
from turnlog.domain.errors import Invalid
from turnlog.domain.evolve import evolve_turn
from turnlog.domain.immutable import Value
from turnlog.domain.messages import ToolCall
from turnlog.domain.state import Step, Turn
from turnlog.engine.pending import model_call_key
from turnlog.projections.rows import approval_view

DEMO_PROVIDER = "demo"


class Position(NamedTuple):
    """An update's id: the version of its event, and its index among that event's updates."""

    version: int = 0
    place: int = 0

    def __str__(self) -> str:
        return f"{self.version}.{self.place}"

    @classmethod
    def parse(cls, text: str) -> "Position":
        version, _, place = text.strip().partition(".")
        if not all(part.isascii() and part.isdigit() and len(part) < 10 for part in (version, place)):
            raise Invalid("request.invalid", f"Last-Event-ID must be an id from the stream, such as 7.0, not {text!r}.")
        return cls(int(version), int(place))


START = Position()


class Update(NamedTuple):
    id: Position
    event: str
    data: Json


class LiveText(Value, frozen=True, tag="text", array_like=True):
    """A piece of what a model is writing: a preview, which may be lost, late or from a superseded attempt."""

    turn_id: str
    call: str
    attempt: int
    offset: int
    text: str

    def joined(self, held: str) -> str | None:
        """The call's text, given what was held of it. None if a piece between is missing."""
        return held + self.text[len(held) - self.offset :] if self.offset <= len(held) else None


def arguments_of(call: ToolCall) -> object:
    try:
        value = msgspec.json.decode(call.arguments or "{}")
    except (msgspec.DecodeError, RecursionError):
        return call.arguments
    return call.arguments if too_deep(value) else value


def _progress(turn: Turn, step: Step) -> Json:
    done = {other.agent for other in turn.steps.values() if other.status != "running"}
    percent = 100 * len(done) // max(len(turn.routed.agents if turn.routed else ()), 1)
    return {"agent": step.agent, "stepId": step.id, "status": step.status, "progressPercent": percent}


def _ending(turn: Turn) -> Iterator[tuple[str, Json]]:
    if isinstance(turn.ended, e.TurnFailed):
        yield "error", {"code": turn.ended.code, "error": turn.ended.error, "agent": turn.ended.agent}
    elif isinstance(turn.ended, e.TurnCompleted) and turn.routed:
        event, key = ("plan-final", "plan") if turn.routed.produces == "plan" else ("clarified", "reply")
        yield event, {key: turn.answer, **({"notice": turn.ended.notice} if turn.ended.notice else {})}
    yield "complete", {"status": turn.status, "version": turn.version, "usage": msgspec.structs.asdict(turn.usage)}


def _told(conversation_id: str, turn: Turn, event: e.Event) -> Iterator[tuple[str, Json] | Step]:
    """The updates for one event. A step among them means that the client must by then hold its recorded text."""
    match event:
        case e.TurnAccepted(expected=(provider, model)):
            ids = {"conversationId": conversation_id, "turnId": turn.id}
            yield "init", {**ids, "provider": provider, "model": model, "demo": provider == DEMO_PROVIDER}
        case e.TurnRouted():
            route = {"route": event.route, "agentsToRun": event.agents, "resultAgent": event.result_agent}
            yield "route", {**route, "produces": event.produces, "fallback": event.fallback is not None}
        case e.StepStarted():
            yield "agent-start", {**_progress(turn, turn.steps[event.step_id]), "final": event.final}
        case e.ModelReplied() if event.reply.tool_calls:
            yield (step := turn.steps[event.step_id])
            for call in event.reply.tool_calls:
                where = {"agent": step.agent, "stepId": step.id, "callId": call.id, "name": call.name}
                yield "tool-call", {**where, "arguments": arguments_of(call)}
        case e.ToolReturned():
            step = turn.steps[event.step_id]
            name = next(call.name for call in step.rounds[-1].reply.tool_calls if call.id == event.call_id)
            where = {"agent": step.agent, "stepId": step.id, "callId": event.call_id, "name": name}
            yield "tool-result", {**where, "result": event.result.text, "isError": event.result.is_error}
        case e.StepCompleted() | e.StepFailed():
            yield (step := turn.steps[event.step_id])
            yield "agent-complete", _progress(turn, step)
        case e.ApprovalRequested():
            yield "approval-required", approval_view(conversation_id, turn, event.approval_id)
        case e.ApprovalDecided():
            yield "approval-decided", approval_view(conversation_id, turn, event.approval_id)
        case _ if turn.ended:
            for step in turn.steps.values():
                if step.status == "cancelled":
                    yield step
                    yield "agent-complete", _progress(turn, step)
            yield from _ending(turn)


class TurnStream:
    """One client's view of one turn, from `after` on. It takes records in order, and live text as it comes."""

    def __init__(self, conversation_id: str, turn_id: str, after: Position = START) -> None:
        self.conversation_id, self.turn_id = conversation_id, turn_id
        self.turn: Turn | None = None
        self.has_gap = False
        """Live text was missed. The reader clears this when it asks the workers for their text so far."""
        self._after = self._last = after
        self._shown: dict[str, str | None] = {}
        """What the client holds for each step; None if that is unknown, as after a reconnect."""
        self._live: dict[tuple[str, int], str] = {}

    def _show(self, step: Step, text: str) -> list[Update]:
        shown, self._shown[step.id] = self._shown.get(step.id, ""), text
        if text == shown:
            return []
        data: Json = {"agent": step.agent, "stepId": step.id, "content": text}
        if shown is not None and text.startswith(shown):
            data["content"] = text[len(shown) :]
        else:
            data["replace"] = True
        return [Update(self._last, "content", data)]

    def _preview(self, step: Step) -> list[Update]:
        assert self.turn
        call = model_call_key(step)
        text = self._live.get((call, self.turn.attempt(call))) if step.status == "running" else None
        return self._show(step, text) if text else []

    def add_record(self, record: e.Record) -> list[Update]:
        if record.turn_id != self.turn_id:
            return []
        turn = self.turn = evolve_turn(self.turn, record)
        updates, position = [], Position(record.version, 0)
        for told in _told(self.conversation_id, turn, record.event):
            if isinstance(told, Step):
                updates += self._show(told, told.output) if position > self._after else []
                continue
            if position > self._after:
                self._last = position
                updates.append(Update(position, *told))
            elif isinstance(record.event, e.StepStarted):
                self._shown[record.event.step_id] = None
            position = Position(position.version, position.place + 1)
        return updates

    def caught_up(self) -> list[Update]:
        """Call after a batch of records: gives the text of open steps that the client does not hold."""
        steps = {model_call_key(s): s for s in self.turn.steps.values() if s.status == "running"} if self.turn else {}
        updates = []
        for step in steps.values():
            updates += self._preview(step)
            if self._shown.get(step.id, "") is None:
                updates += self._show(step, step.output)
        return updates

    def add_text(self, live: LiveText) -> list[Update]:
        if live.turn_id != self.turn_id:
            return []
        text = live.joined(self._live.get((live.call, live.attempt), ""))
        if text is None:
            self.has_gap = True
            return []
        self._live[live.call, live.attempt] = text
        step = self.turn.steps.get(live.call.rpartition("/")[0]) if self.turn else None
        return self._preview(step) if step else []

    def open_text(self) -> dict[str, str]:
        """What has been shown of each open step."""
        steps = self.turn.steps.values() if self.turn else ()
        return {step.id: self._shown.get(step.id) or "" for step in steps if step.status == "running"}
