"""Files, each stored once. One belongs to its sender, and goes with the last conversation that uses it."""

from collections.abc import AsyncIterator, Sequence
from datetime import UTC, datetime, timedelta

import asyncpg
from sqlalchemy import ColumnElement, and_, case, exists, func, or_, select
from sqlalchemy.dialects.postgresql import insert

from turnlog.domain.errors import no_file
from turnlog.domain.events import is_instruction
from turnlog.domain.files import Attachment
from turnlog.domain.ids import is_id
from turnlog.store.database import Database, among
from turnlog.store.read import read_events
from turnlog.store.scope import Scope
from turnlog.store.tables import conversations, file_uses, files
from turnlog.uploads import Upload

UNUSED_FOR = timedelta(days=1)
_PIECE_BYTES = 2**20
_f = files.c
_DESCRIPTION = (_f.id, _f.name, _f.media_type, _f.size, _f.end_user)
_IS_USED = exists().where(file_uses.c.file_id == _f.id)


def _attachment(row: asyncpg.Record) -> Attachment:
    return Attachment(row["id"], row["name"], row["media_type"], row["size"])


def _sent_by(scope: Scope) -> ColumnElement[bool]:
    owned = _f.owner == scope.owner
    return owned if scope.user is None else and_(owned, _f.end_user == scope.user)


def _reachable(scope: Scope) -> ColumnElement[bool]:
    """An end user also has what staff attached in their conversations."""
    in_theirs = _IS_USED.where(conversations.c.id == file_uses.c.conversation_id, scope.condition())
    return and_(_f.owner == scope.owner, or_(_sent_by(scope), in_theirs))


async def _is_hidden(database: Database, scope: Scope, row: asyncpg.Record) -> bool:
    """A file that came to an end user's conversations only with scheduled instructions is the owner's, as they are."""
    if not scope.user_view or row["end_user"] == scope.user:
        return False
    uses = select(file_uses.c.conversation_id, file_uses.c.version).where(
        file_uses.c.file_id == row["id"], conversations.c.id == file_uses.c.conversation_id, scope.condition()
    )
    for conversation_id, version in await database.fetch(uses):
        for event in (await read_events(database, conversation_id, [version])).values():
            if not is_instruction(event):
                return False
    return True


def _renewed() -> ColumnElement[datetime]:
    return case((_f.expires_at.is_not(None), datetime.now(UTC) + UNUSED_FOR))


async def save_file(database: Database, scope: Scope, upload: Upload) -> None:
    attachment = upload.attachment
    if await database.fetch(
        files.update().where(_f.id == attachment.file_id).values(expires_at=_renewed()).returning(_f.id)
    ):
        return
    row = insert(files).values(
        id=attachment.file_id,
        owner=scope.owner,
        end_user=scope.user,
        name=attachment.name,
        media_type=attachment.media_type,
        size=attachment.size,
        expires_at=datetime.now(UTC) + UNUSED_FOR,
        data=upload.data,
    )
    await database.fetch(row.on_conflict_do_nothing())


async def unused_bytes(database: Database, scope: Scope) -> int:
    total = select(func.coalesce(func.sum(_f.size), 0)).where(_sent_by(scope), _f.expires_at.is_not(None), ~_IS_USED)
    return int((await database.fetch(total))[0][0])


async def claim_files(database: Database, scope: Scope, ids: Sequence[str]) -> list[Attachment]:
    """For a message that is about to use them, so none expires meanwhile."""
    wanted = files.update().where(among(_f.id, [*filter(is_id, ids)]), _reachable(scope)).values(expires_at=_renewed())
    rows = await database.fetch(wanted.returning(*_DESCRIPTION))
    found = {row["id"]: _attachment(row) for row in rows if not await _is_hidden(database, scope, row)}
    if missing := [file_id for file_id in ids if file_id not in found]:
        raise no_file(missing[0])
    return [found[file_id] for file_id in ids]


async def find_file(database: Database, scope: Scope, file_id: str) -> Attachment:
    """One that is someone else's is not found."""
    query = select(*_DESCRIPTION).where(_f.id == file_id, _reachable(scope))
    rows = await database.fetch(query) if is_id(file_id) else []
    if not rows or await _is_hidden(database, scope, rows[0]):
        raise no_file(file_id)
    return _attachment(rows[0])


async def file_pieces(database: Database, file: Attachment) -> AsyncIterator[bytes]:
    """Its bytes, read as they are taken, so that a slow reader holds neither the whole file nor a connection."""
    for start in range(0, file.size, _PIECE_BYTES):
        rows = await database.fetch(select(func.substr(_f.data, start + 1, _PIECE_BYTES)).where(_f.id == file.file_id))
        if not rows:
            raise no_file(file.file_id)
        yield rows[0][0]


async def read_file(database: Database, file_id: str) -> asyncpg.Record | None:
    """Whoever's it is."""
    rows = await database.fetch(select(files).where(_f.id == file_id)) if is_id(file_id) else []
    return rows[0] if rows else None


async def files_used_by(database: Database, conversation_ids: Sequence[str]) -> list[str]:
    query = select(file_uses.c.file_id).where(among(file_uses.c.conversation_id, conversation_ids)).distinct()
    return [row[0] for row in await database.fetch(query)]


async def delete_if_unused(transaction: Database, ids: Sequence[str]) -> None:
    # The lock makes the later of two deletes see that the other's conversation is gone too.
    await transaction.fetch(select(_f.id).where(among(_f.id, ids)).order_by(_f.id).with_for_update())
    await transaction.fetch(files.delete().where(among(_f.id, ids), ~_IS_USED))


async def expire_files(database: Database, now: datetime) -> None:
    await database.fetch(files.delete().where(_f.expires_at <= now, ~_IS_USED))
    await database.fetch(files.update().where(_f.expires_at <= now, _IS_USED).values(expires_at=None))


async def erase_files(database: Database, scope: Scope) -> None:
    await database.fetch(files.delete().where(_sent_by(scope)))
