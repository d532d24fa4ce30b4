"""A turn's updates as AG-UI's steps, messages and tool calls."""

import uuid
from collections.abc import Iterator

from ag_ui import core as ag

from turnlog.domain.codec import Json, as_text
from turnlog.domain.ids import derived_id
from turnlog.projections.updates import Update

Events = Iterator[ag.BaseEvent]


def _new_id() -> str:
    return str(uuid.uuid4())


class Messages:
    def __init__(self, turn_id: str) -> None:
        self._turn_id = turn_id
        self.steps: dict[str, str] = {}
        """The name that each running step has in AG-UI."""
        self._texts: dict[str, str] = {}
        self._open: dict[str, str] = {}
        """The id of each step's open text message."""
        self._parents: dict[str, str] = {}
        """The id of the message that holds each step's latest tool calls."""
        self._last_speaker: str | None = None

    def tool_call_id(self, data: Json) -> str:
        """A model's own ids are unique only within a step."""
        return derived_id(self._turn_id, data["stepId"], data["callId"])

    def _close(self, step_id: str) -> Events:
        if message_id := self._open.pop(step_id, None):
            yield ag.TextMessageEndEvent(message_id=message_id)

    def _write(self, step_id: str, agent: str | None, text: str) -> Events:
        shown, self._texts[step_id] = self._texts.get(step_id, ""), text
        if not text.startswith(shown):
            yield from self._close(step_id)
        if text and step_id not in self._open:
            shown, self._open[step_id], self._last_speaker = "", _new_id(), step_id
            yield ag.TextMessageStartEvent(message_id=self._open[step_id], role="assistant", name=agent)
        if delta := text[len(shown) :]:
            yield ag.TextMessageContentEvent(message_id=self._open[step_id], delta=delta)

    def _call(self, data: Json) -> Events:
        step_id, call_id = data["stepId"], self.tool_call_id(data)
        parent = self._parents[step_id] = self._open.get(step_id) or self._parents.get(step_id) or _new_id()
        yield from self._close(step_id)
        yield ag.ToolCallStartEvent(tool_call_id=call_id, tool_call_name=data["name"], parent_message_id=parent)
        yield ag.ToolCallArgsEvent(tool_call_id=call_id, delta=as_text(data["arguments"]))
        yield ag.ToolCallEndEvent(tool_call_id=call_id)
        self._last_speaker = None

    def add(self, update: Update) -> Events:
        data, step_id = update.data, update.data.get("stepId", "")
        match update.event:
            case "agent-start":
                # Names must differ while their steps run, and one agent may run in two branches.
                self.steps[step_id] = step_id if data["agent"] in self.steps.values() else data["agent"]
                yield ag.StepStartedEvent(step_name=self.steps[step_id])
            case "content":
                held = "" if data.get("replace") else self._texts.get(step_id, "")
                yield from self._write(step_id, data["agent"], held + data["content"])
            case "tool-call":
                yield from self._call(data)
            case "tool-result":
                self._parents.pop(step_id, None)
                call_id, result = self.tool_call_id(data), data["result"]
                yield ag.ToolCallResultEvent(message_id=_new_id(), tool_call_id=call_id, content=result, role="tool")
            case "agent-complete" if step_id in self.steps:
                yield from self._close(step_id)
                yield ag.StepFinishedEvent(step_name=self.steps.pop(step_id))
            case "plan-final" | "clarified":
                answer = data.get("plan") or data["reply"]
                if self._last_speaker is None or self._texts[self._last_speaker] != answer:
                    yield from self._write("", None, answer)
                    yield from self._close("")
            case "route" | "approval-decided":
                yield ag.CustomEvent(name=update.event, value=data)

    def close(self) -> Events:
        """Nothing may be open when a run finishes."""
        for step_id, name in self.steps.items():
            yield from self._close(step_id)
            yield ag.StepFinishedEvent(step_name=name)
