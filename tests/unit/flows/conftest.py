import pytest

TOOLS = """
import threading

from turnlog import ToolContext, ToolError

PAID = []

def find_clause(topic: str) -> str:
    if topic == "nothing":
        raise ToolError("No such clause.")
    return f"A clause on {topic}."

async def pay_fee(amount: int, currency: str = "EUR") -> str:
    PAID.append(amount)
    return f"Paid {amount}."

def verdict(score: int) -> dict:
    if score > 5:
        raise ToolError("A score is at most 5.")
    return {"score": score, "sound": score > 2}

def show(context: ToolContext) -> ToolContext:
    return context

def hang() -> None:
    threading.Event().wait()

def divide(by: int) -> float:
    return 1 / by

def flood() -> str:
    return "x" * 5_000_000
"""


@pytest.fixture
def harness_with_tools(harness_for):
    return lambda workflow, **options: harness_for(workflow, TOOLS, **options)
