"""What templates and conditions see at one place in a turn."""

from collections.abc import Collection
from typing import Any

from turnlog.context.memory import Output
from turnlog.context.optional_fields import OptionalFields, filled_item, named_fields
from turnlog.context.turn_setup import TurnSetup
from turnlog.domain.codec import Json
from turnlog.domain.places import Place
from turnlog.domain.steps import Step
from turnlog.domain.turns import Turn
from turnlog.workflow import templates
from turnlog.workflow.missing_values import Inputs
from turnlog.workflow.templates import EMPTY, UNKNOWN

_BUILT_IN = templates.NAMES | templates.YIELDING_NAMES


class TemplateScope:
    """Only the names that a template uses are worked out."""

    def __init__(self, setup: TurnSetup, turn: Turn, place: Place, task: str | None = None) -> None:
        """A delegate's `task` is its message."""
        seen_from = setup.standpoint(turn, place, task)
        self._setup, self._turn, self._place = setup, seen_from.turn, seen_from.place
        self._message = seen_from.task or seen_from.turn.accepted.for_model
        self._memory, self._now = setup.memory.for_workflow, turn.started_at

    def render(self, template: str) -> str:
        return templates.render(template, self._values(templates.names_in(template), EMPTY))

    def holds(self, condition: str) -> bool:
        return templates.holds(condition, self._values(templates.names_in_condition(condition), EMPTY))

    def items(self, expression: str) -> list[Any]:
        return templates.items_of(expression, self._values(templates.names_in_condition(expression), EMPTY))

    def holds_for_call(self, condition: str, arguments: Json) -> bool:
        """Raises where `holds` would pass over something that is missing."""
        values = self._values(templates.names_in_condition(condition), UNKNOWN)
        return templates.holds(condition, values | {"arguments": arguments})

    def _values(self, names: Collection[str], empty: str) -> dict[str, Any]:
        agents, named_steps = self._setup.definition.agents, self._setup.definition.named_steps
        values = {name: self._built_in(name, empty) for name in names if name in _BUILT_IN}
        for name in names:
            if name in agents or name in named_steps:
                values[name] = self._output(self._turn.flow.outputs(self._place, [name]).get(name), empty)
        return values | {
            name: self._item(item, empty) for name, item in self._turn.items_at(self._place) if name in names
        }

    def _item(self, item: Any, empty: str) -> Any:
        if not isinstance(item, dict | list):
            return item
        schemas = [agent.output for agent in self._setup.definition.agents.values()]
        return filled_item(item, set(named_fields(schemas)), empty)

    def _built_in(self, name: str, empty: str) -> Any:
        memory, turn = self._memory, self._turn
        match name:
            case "message":
                return self._message
            case "user":
                return memory.user or empty
            case "now":
                return self._now.replace(microsecond=0)
            case "inputs":
                return Inputs(self._setup.inputs(turn))
            case "plan":
                return memory.plan or ""
            case "task":
                return memory.task or turn.accepted.for_model
            case "refinements":
                return self._refinements()
            case "kept":
                return {agent: self._kept(agent, empty) for agent in self._setup.definition.agents}
            case "route":
                return turn.routed.route if turn.routed else ""
        raise KeyError(name)

    def _refinements(self) -> list[str]:
        memory = self._memory
        distinct: dict[str, str] = {}
        if memory.task is not None:
            for text in (*memory.refinements, self._turn.accepted.for_model):
                distinct.setdefault(text.strip().casefold(), text.strip())
        return list(distinct.values())

    def _output(self, step: Step | None, empty: str) -> Any:
        if step is None:
            return empty
        if step.kind == "list":
            return [self._output(part, empty) for part in step.parts]
        if step.kind in ("approval", "question"):
            return step.output or empty
        return self._value(step.agent, Output.of(step), empty)

    def _kept(self, agent: str, empty: str) -> list[Any]:
        return [self._value(agent, output, empty) for output in self._memory.kept.get(agent, ())]

    def _value(self, agent: str, output: Output, empty: str) -> Any:
        schema = self._setup.definition.agents[agent].output
        if schema is None:
            return output.value
        # Text kept from before the agent had a schema has none of its fields.
        return OptionalFields(schema, empty).filled(output.value) if output.structured else empty
