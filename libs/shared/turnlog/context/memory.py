"""What a turn runs on, beside its own events. None of it changes while the turn lasts."""

from typing import Any

import msgspec

from turnlog.domain.codec import Json
from turnlog.domain.immutable import Value
from turnlog.domain.messages import Message
from turnlog.domain.state import Step, Turn
from turnlog.workflow.definition import Definition
from turnlog.workflow.templates import EMPTY


class Output(Value, frozen=True):
    text: str
    structured: bool = False

    @property
    def value(self) -> Any:
        return msgspec.json.decode(self.text) if self.structured else self.text


class Exchange(Value, frozen=True):
    """A completed turn, as history shows it."""

    number: int
    turn_id: str
    message: str
    answer: str | None
    """None for a superseded plan that was not loaded."""
    is_plan: bool = False


class Memory(Value, frozen=True):
    """The texts of earlier turns that this turn's templates and prompts can use."""

    history: tuple[Exchange, ...] = ()
    """The latest turns, oldest first: at least as many as fit the budget."""
    opening: tuple[Message, ...] = ()
    inputs: Json = {}
    plan: str | None = None
    task: str | None = None
    refinements: tuple[str, ...] = ()
    kept: dict[str, tuple[Output, ...]] = {}
    threads: dict[str, tuple[tuple[Message, ...], ...]] = {}
    """For each agent that remembers, the messages of its latest steps, oldest first."""


def output_of(step: Step) -> Output:
    return Output(step.output, step.structured)


def _filled(value: Any, schema: Any, empty: str) -> Any:
    """The model chooses which optional fields to leave out, at any depth, and that must not break a template."""
    if isinstance(schema, dict) and isinstance(value, list):
        return [_filled(item, schema.get("items"), empty) for item in value]
    if isinstance(schema, dict) and isinstance(value, dict):
        fields = schema.get("properties", {})
        return dict.fromkeys(fields, empty) | {key: _filled(value[key], fields.get(key), empty) for key in value}
    return value


class Script(Value, frozen=True):
    definition: Definition
    memory: Memory

    def inputs(self, turn: Turn) -> Json:
        return {**self.definition.inputs, **self.memory.inputs, **turn.accepted.inputs}

    def kept(self) -> dict[str, list[Any]]:
        return {name: [output.value for output in self.memory.kept.get(name, ())] for name in self.definition.agents}

    def _refinements(self, message: str) -> list[str]:
        distinct: dict[str, str] = {}
        if self.memory.task is not None:
            for text in (*self.memory.refinements, message):
                distinct.setdefault(text.strip().casefold(), text.strip())
        return list(distinct.values())

    def _value(self, agent: str, output: Output, empty: str) -> Any:
        schema = self.definition.agents[agent].output
        # Text kept from before the agent had a schema has none of its fields.
        return empty if schema is not None and not output.structured else _filled(output.value, schema, empty)

    def names(self, turn: Turn, before: Step | None = None, empty: str = EMPTY) -> dict[str, Any]:
        """What templates and conditions see."""
        message, agents, kept = turn.accepted.message, self.definition.agents, self.memory.kept
        return {
            "message": message,
            "inputs": self.inputs(turn),
            "plan": self.memory.plan or "",
            "task": self.memory.task or message,
            "refinements": self._refinements(message),
            "kept": {name: [self._value(name, output, empty) for output in kept.get(name, ())] for name in agents},
            "route": turn.routed.route if turn.routed else "",
            **dict.fromkeys(agents, empty),
            **{agent: self._value(agent, output_of(step), empty) for agent, step in turn.outputs(before).items()},
        }
