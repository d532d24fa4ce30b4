"""The Python of tool_rounds.yaml and code_steps.yaml."""

from turnlog import AgentContext


async def fare(town: str) -> str:
    """The price of a ticket to the town."""
    return f"{len(town)}EUR "


async def list_fares(context: AgentContext) -> str:
    fares = [await context.step(fare, f"town{number}") for number in range(10)]
    return "".join(fares) + "[end]"
