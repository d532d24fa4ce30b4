"""What a turn runs on, beside its own events. None of it changes while the turn lasts."""

from turnlog.context.memory import Memory
from turnlog.domain.codec import Json
from turnlog.domain.immutable import Value
from turnlog.domain.turns import Turn
from turnlog.workflow.definition import Definition


class TurnSetup(Value, frozen=True):
    definition: Definition
    memory: Memory

    def inputs(self, turn: Turn) -> Json:
        return {**self.definition.inputs, **self.memory.inputs, **turn.accepted.inputs}
