"""The versions of a conversation's plan, without reading their texts."""

from contextlib import aclosing
from typing import NamedTuple

from sqlalchemy import select

from turnlog.domain.conversations import Conversation
from turnlog.domain.events import TurnAccepted
from turnlog.projections.brief import BRIEF_CHARS
from turnlog.store.batches import BatchedQuery
from turnlog.store.database import Database
from turnlog.store.event_rows import decode_event
from turnlog.store.queries.completed_turns import IN_HISTORY, turn_event
from turnlog.store.tables import turns
from turnlog.views import PlanVersion

_t = turns.c
_PLANS = BatchedQuery(
    select(_t.id, turn_event(_t.first_version).label("message")).where(*IN_HISTORY, _t.plan_number.is_not(None)),
    _t.first_version,
    ["message"],
)


class PlacedPlan(NamedTuple):
    place: int
    """The first version of its turn."""
    plan: PlanVersion


async def plan_versions(database: Database, state: Conversation, limit: int, after: int | None) -> list[PlacedPlan]:
    found: list[PlacedPlan] = []
    rows = _PLANS.rows(database, limit, after or 0, state.version, False, id=state.id, as_of=state.version)
    async with aclosing(rows):
        async for row in rows:
            accepted = decode_event(row["message"])
            assert isinstance(accepted, TurnAccepted)
            plan = PlanVersion(turn_id=row["id"], message=accepted.message[:BRIEF_CHARS], source=accepted.source)
            found.append(PlacedPlan(row["position"], plan))
            if len(found) == limit:
                break
    return found
