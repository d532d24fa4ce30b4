"""API keys. Only a hash is stored; a key has too much entropy to need a slow one."""

import hashlib
import secrets
from collections.abc import Collection

import asyncpg
from sqlalchemy import ARRAY, Text, any_, bindparam, func, select

from turnlog.store.database import Database, Query
from turnlog.store.tables import api_keys

KEY_PREFIX = "tl_"
_key = api_keys.c
_FIND = Query(select(_key.owner, _key.id).where(_key.hash == bindparam("hash"), _key.revoked_at.is_(None)))
_IN_FORCE = Query(
    select(_key.id).where(_key.id == any_(bindparam("ids", type_=ARRAY(Text))), _key.revoked_at.is_(None))
)


def _hash(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


async def create_key(database: Database, owner: str) -> tuple[str, str]:
    """The new key's id, and the key."""
    key_id = secrets.token_hex(6)
    key = f"{KEY_PREFIX}{key_id}_{secrets.token_hex(24)}"
    await database.fetch(api_keys.insert().values(id=key_id, owner=owner, hash=_hash(key), created_at=func.now()))
    return key_id, key


def id_in(key_or_id: str) -> str:
    return key_or_id.strip().removeprefix(KEY_PREFIX).partition("_")[0]


async def find_key(database: Database, key: str) -> tuple[str, str] | None:
    """The owner and id of a key that is in force."""
    rows = await database.fetch(_FIND, hash=_hash(key))
    return (rows[0][0], rows[0][1]) if rows else None


async def list_keys(database: Database) -> list[asyncpg.Record]:
    return await database.fetch(select(_key.id, _key.owner, _key.created_at, _key.revoked_at).order_by(_key.created_at))


async def revoke_key(database: Database, key_id: str) -> bool:
    revoke = api_keys.update().where(_key.id == key_id).values(revoked_at=func.coalesce(_key.revoked_at, func.now()))
    return bool(await database.fetch(revoke.returning(_key.id)))


async def revoked_keys(database: Database, key_ids: Collection[str]) -> set[str]:
    """Those of these that are no longer in force."""
    return set(key_ids) - {row[0] for row in await database.fetch(_IN_FORCE, ids=list(key_ids))}
