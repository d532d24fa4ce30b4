"""Loads what a turn may use of earlier turns, and little more than its prompts can hold."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

import msgspec
from sqlalchemy import bindparam, select

from turnlog.context.budget import allowance, exchange_tokens, prompt_tokens, tokens
from turnlog.context.memory import Memory, Output
from turnlog.domain.events import ConversationCreated, text_of
from turnlog.domain.messages import Message
from turnlog.domain.state import Conversation
from turnlog.store.database import Database, Query
from turnlog.store.queries.history import read_history, read_refinements
from turnlog.store.read import read_events
from turnlog.store.tables import thread_entries, turns
from turnlog.workflow.definition import Definition

T = TypeVar("T")
_FIRST_PAGE = 16
_MOST_GROWTH = 16
_decode_messages = msgspec.json.Decoder(tuple[Message, ...]).decode

_entry = thread_entries.c
_STATUS = select(turns.c.status).where(
    turns.c.conversation_id == _entry.conversation_id, turns.c.first_version == _entry.turn_version
)
_THREAD = Query(
    select(_entry.version, _entry.messages)
    .where(_entry.conversation_id == bindparam("id"), _entry.author == bindparam("agent"))
    .where(_entry.version >= bindparam("start"), _entry.version < bindparam("stop"))
    .where(_STATUS.scalar_subquery() == "completed")
    .order_by(_entry.version)
)


async def _enough(
    read: Callable[[int, int], Awaitable[dict[int, T]]], size: Callable[[T], int], budget: int, end: int, span: int
) -> dict[int, T]:
    """The latest items, until they overfill the budget. `read(start, stop)` gives a range of them, oldest first.

    Ranges, not LIMIT: Postgres expects a conversation of average length, and would sort all of a long one's rows.
    """
    found: dict[int, T] = {}
    used, stop, more = 0, end, span
    while stop > 0 and used <= budget:
        page = await read(max(stop - more, 0), stop)
        found, stop = page | found, stop - more
        used += sum(allowance(size(item), budget) for item in page.values())
        # Enough, at the density so far, to fill the budget.
        more = (end - stop) * min(budget - used, _MOST_GROWTH * (used + 1)) // (used + 1) + span
    return found


async def _thread(
    database: Database, state: Conversation, agent: str, start: int, stop: int
) -> dict[int, tuple[Message, ...]]:
    rows = await database.fetch(_THREAD, id=state.id, agent=agent, start=start, stop=stop)
    return {version: _decode_messages(messages) for version, messages in rows}


async def _kept(database: Database, state: Conversation, agent: str, start: int, stop: int) -> dict[int, Output]:
    items = state.kept[agent][start:stop]
    found = await read_events(database, state.id, (item.ref for item in items))
    return {place: Output(text_of(found[item.ref]), item.structured) for place, item in enumerate(items, start)}


async def load_memory(database: Database, state: Conversation, definition: Definition) -> Memory:
    rules = definition.history
    superseded = 0 if rules.plans == "all" else state.plans - rules.plans
    versions = (rules.tokens, state.version, state.version * _FIRST_PAGE // (state.completed_turns or 1))
    history = await _enough(partial(read_history, database, state, superseded), exchange_tokens, *versions)

    refinements: dict[int, str] = {}
    if state.plans > 1 and "refinements" in definition.stored:
        refinements = await _enough(partial(read_refinements, database, state), tokens, *versions)

    kept, threads = {}, {}
    for name, agent in definition.agents.items():
        if agent.keep and (count := len(state.kept.get(name, ()))):
            read = partial(_kept, database, state, name)
            if agent.keep == "all":
                kept[name] = await _enough(read, lambda output: tokens(output.text), rules.tokens, count, _FIRST_PAGE)
            else:
                kept[name] = await read(max(count - agent.keep, 0), count)
        if agent.remember and state.completed_turns:
            threads[name] = await _enough(partial(_thread, database, state, name), prompt_tokens, *versions)

    texts = {version: exchange.message for version, exchange in history.items()}
    plans = [exchange.answer for exchange in history.values() if exchange.is_plan]
    if state.plan and plans and plans[-1]:
        texts[state.plan] = plans[-1]
    missing = [ref for ref in (state.plan, state.task) if ref and ref not in texts]
    found = await read_events(database, state.id, [1, *missing] if state.has_opening else missing)
    created = found.pop(1, None)
    texts |= {ref: text_of(event) for ref, event in found.items()}

    return Memory(
        history=tuple(history.values()),
        opening=created.history if isinstance(created, ConversationCreated) else (),
        inputs=created.inputs if isinstance(created, ConversationCreated) else {},
        plan=texts[state.plan] if state.plan else None,
        task=texts[state.task] if state.task else None,
        refinements=tuple(refinements.values()),
        kept={name: tuple(outputs.values()) for name, outputs in kept.items()},
        threads={name: tuple(steps.values()) for name, steps in threads.items()},
    )
