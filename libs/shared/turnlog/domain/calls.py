"""The calls of a turn, each named by a key. The log stores a key as its `str`, which never changes."""

from turnlog.domain.immutable import Value

ROUTER = "_router"
"""The router's name among the agents. No agent's name starts with an underscore."""


class RouterKey(Value, frozen=True, tag="router", array_like=True):
    """The model call that chooses the route."""

    def __str__(self) -> str:
        return ROUTER


class ModelKey(Value, frozen=True, tag="model", array_like=True):
    """A step's model call. A retry after a failure is a new call."""

    step_id: str
    earlier_calls: int

    def __str__(self) -> str:
        return f"{self.step_id}/{self.earlier_calls}"


class ToolKey(Value, frozen=True, tag="tool", array_like=True):
    """A tool call, by its position in a reply: the model chooses the ids, and may use one again in another round."""

    step_id: str
    round: int
    position: int

    def __str__(self) -> str:
        return f"{self.step_id}/{self.round}/{self.position}"


CallKey = RouterKey | ModelKey | ToolKey
