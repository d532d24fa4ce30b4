"""What drive.py sends to each workflow, and what must come of it."""

from typing import NamedTuple


class Turn(NamedTuple):
    message: str
    answers: int
    """How many agents write text."""
    agent_calls: int
    router_calls: int = 0
    words: int | None = None
    """In each answer, if no model writes it."""


def _trip(route: str, agents: int, router_calls: int = 1) -> Turn:
    return Turn(f"Five days in Lisbon and Porto, route={route}", agents, agents, router_calls)


WORKLOADS = {
    "bench": [_trip("full", 5, 0), _trip("replan", 4), _trip("rebudget", 3), _trip("reaudit", 2), _trip("clarify", 1)],
    "tool_rounds": [Turn("Look up the fares, workflow=tool_rounds", answers=1, agent_calls=11)],
    "fan_out": [Turn("Describe each town, workflow=fan_out", answers=100, agent_calls=100)],
    "code_steps": [Turn("List the fares, workflow=code_steps", answers=1, agent_calls=0, words=10)],
}
