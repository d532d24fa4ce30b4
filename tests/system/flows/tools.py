"""The tools of these tests' workflows."""

import asyncio
import threading
from pathlib import Path

from turnlog import ToolContext

_pair = threading.Barrier(2)


def find_clause(topic: str) -> str:
    return f"A clause on {topic}."


async def pay_fee(amount: int, context: ToolContext, hang: bool = False) -> str:
    with Path(__file__).with_name(f"{context.conversation_id}.paid").open("a") as ledger:
        print(amount, file=ledger)
    if hang:
        await asyncio.Event().wait()
    return f"Paid {amount}."


def verdict(score: int) -> dict:
    return {"score": score, "sound": score > 2}


def meet() -> int:
    return _pair.wait(30)


def divide(by: int) -> float:
    return 1 / by
