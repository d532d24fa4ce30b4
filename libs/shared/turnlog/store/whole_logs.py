"""Copies and deletes whole conversations."""

from collections.abc import Sequence
from datetime import UTC, datetime

from sqlalchemy import select

from turnlog.domain.conversations import Conversation
from turnlog.domain.errors import no_conversation
from turnlog.engine.decide import fork_records
from turnlog.store.append import append
from turnlog.store.database import Database, among
from turnlog.store.files import delete_if_unused, files_used_by
from turnlog.store.read import read_pages
from turnlog.store.tables import ID_COLUMNS, conversations, events


async def lock_logs(transaction: Database, ids: Sequence[str]) -> list[str]:
    """Keep appends, deletes and replays off these logs until the transaction ends. Returns those that exist."""
    # The first event stands for the conversation even when its projection is missing.
    first = select(events.c.conversation_id).where(among(events.c.conversation_id, ids), events.c.version == 1)
    found = await transaction.fetch(first.order_by(events.c.conversation_id).with_for_update())
    heads = select(conversations.c.id).where(among(conversations.c.id, ids))
    await transaction.fetch(heads.order_by(conversations.c.id).with_for_update())
    return [row[0] for row in found]


async def delete_locked(transaction: Database, ids: Sequence[str]) -> None:
    file_ids = await files_used_by(transaction, ids)
    for column in ID_COLUMNS:
        await transaction.fetch(column.table.delete().where(among(column, ids)))
    if file_ids:
        await delete_if_unused(transaction, file_ids)


async def delete_logs(database: Database, ids: Sequence[str]) -> None:
    async with database.transaction() as transaction:
        await lock_logs(transaction, ids)
        await delete_locked(transaction, ids)


async def fork_log(database: Database, source: Conversation, until: int, fork_id: str) -> Conversation:
    """Copy a log up to version `until`, and end what is unfinished in the copy."""
    state = None
    async with database.transaction() as transaction:
        # An erasure of the source waits for this copy, and so finds it on its next pass.
        first = select(events.c.version).where(events.c.conversation_id == source.id, events.c.version == 1)
        await transaction.fetch(first.with_for_update(read=True))
        async for page in read_pages(transaction, source.id, until):
            projection = await append(transaction, fork_id, state, page)
            if (state := projection.state if projection else None) is None:
                break
        if state and state.version == until:
            projection = await append(transaction, fork_id, state, fork_records(state, source, datetime.now(UTC)))
            if projection and projection.state:
                return projection.state
        raise no_conversation(source.id)
