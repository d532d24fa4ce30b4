"""The four workflows, for any durable engine. Each returns the turn's answer."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from calls import fare, route, show, speak, town_of
from workload import AGENTS, FIRST_AGENT


class Engine(NamedTuple):
    step: Callable[..., Awaitable]
    """Calls a function of calls.py with the arguments, and records its result."""
    gather: Callable[..., Awaitable[list]]
    """Awaits steps at once, and gives their results in order."""


async def trip(engine: Engine, turn_id: str, history: list[dict], message: str) -> str:
    first = FIRST_AGENT.get(await engine.step(route, history, message), 0) if history else 0
    context = [*history, {"role": "user", "content": message}]
    for agent in AGENTS[first:]:
        context.append(await engine.step(speak, turn_id, agent, context, False))
    return context[-1]["content"]


async def tool_rounds(engine: Engine, turn_id: str, history: list[dict], message: str) -> str:
    context = [*history, {"role": "user", "content": message}]
    while calls := (reply := await engine.step(speak, turn_id, "clerk", context, True)).get("tool_calls"):
        fares = await engine.gather(*(engine.step(fare, town_of(call)) for call in calls))
        context.append(reply)
        for call, result in zip(calls, fares, strict=True):
            context.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    return reply["content"]


async def fan_out(engine: Engine, turn_id: str, history: list[dict], message: str) -> str:
    contexts = [[*history, {"role": "user", "content": f"{message} Town {town}."}] for town in range(100)]
    replies = await engine.gather(*(engine.step(speak, turn_id, "scout", context, False) for context in contexts))
    return replies[-1]["content"]


async def code_steps(engine: Engine, turn_id: str, history: list[dict], message: str) -> str:
    fares = [await engine.step(fare, f"town{number}") for number in range(10)]
    answer = "".join(fares) + "[end]"
    show(turn_id, "clerk", answer)
    return answer


FLOWS = {flow.__name__: flow for flow in (tool_rounds, fan_out, code_steps)}


async def answer(engine: Engine, turn_id: str, history: list[dict], message: str) -> str:
    flow = FLOWS.get(message.partition("workflow=")[2], trip)
    return await flow(engine, turn_id, history, message)


def exchange(message: str, answer: str) -> list[dict]:
    return [{"role": "user", "content": message}, {"role": "assistant", "content": answer}]
