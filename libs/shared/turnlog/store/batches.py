"""Reads a long run of one conversation's rows, a few hundred kilobytes at a time."""

import operator
from collections.abc import AsyncGenerator
from functools import reduce
from typing import Any

import asyncpg
from sqlalchemy import ColumnElement, Integer, Select, bindparam, func, select

from turnlog.domain.events import LAST_VERSION
from turnlog.store.database import Database, Query

BATCH_BYTES = 256 * 1024


def _batch(rows: Select[*tuple[Any, ...]], position: ColumnElement[int], sized: list[str], backwards: bool) -> Query:
    """The next `limit` rows, up to and including the one that passes BATCH_BYTES."""
    following = (
        rows.add_columns(position.label("position"))
        .where(position > bindparam("after"), position <= bindparam("until"))
        .order_by(position.desc() if backwards else position)
        .limit(bindparam("limit", type_=Integer))
        .subquery()
    )
    # Postgres knows the length of a large bytea without reading it.
    sizes = [func.coalesce(func.octet_length(following.c[name]), 0) for name in sized]
    size: ColumnElement[int] = reduce(operator.add, sizes)
    so_far = func.sum(size).over(order_by=following.c.position.desc() if backwards else following.c.position)
    measured = select(following, size.label("size"), so_far.label("so_far")).subquery()
    batch = select(measured).where(measured.c.so_far - measured.c.size < BATCH_BYTES)
    return Query(batch.order_by(measured.c.position.desc() if backwards else measured.c.position))


class BatchedQuery:
    """`position` is a version that orders the rows. `sized` names their columns of bytes that may be large."""

    def __init__(self, rows: Select[*tuple[Any, ...]], position: ColumnElement[int], sized: list[str]) -> None:
        self._forwards = _batch(rows, position, sized, backwards=False)
        self._backwards = _batch(rows, position, sized, backwards=True)

    async def rows(
        self,
        database: Database,
        at_once: int,
        after: int = 0,
        until: int = LAST_VERSION,
        backwards: bool = False,
        **parameters: object,
    ) -> AsyncGenerator[asyncpg.Record]:
        """Each has its `position`. No connection is held between batches."""
        query, limit = self._backwards if backwards else self._forwards, at_once
        while batch := await database.fetch(query, after=after, until=until, limit=limit, **parameters):
            for row in batch:
                yield row
            last = batch[-1]
            if len(batch) < limit and last["so_far"] < BATCH_BYTES:
                return
            if backwards:
                until = last["position"] - 1
            else:
                after = last["position"]
            # Postgres measures all `limit` rows, so ask for fewer while they are large.
            limit = min(2 * len(batch), at_once)
