"""Workflow definitions, stored by hash so that a turn finishes on the one that it started with."""

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from turnlog.domain.errors import Invalid
from turnlog.store.database import Database
from turnlog.store.tables import definitions
from turnlog.workflow.definition import Definition


async def save_definition(database: Database, version: str, stored: str) -> None:
    await database.fetch(insert(definitions).values(version=version, definition=stored).on_conflict_do_nothing())


async def read_definition(database: Database, version: str) -> Definition | None:
    """None if only a later turnlog can read it."""
    rows = await database.fetch(select(definitions.c.definition).where(definitions.c.version == version))
    if not rows:
        raise Invalid("workflow.missing", f"Workflow version {version} is not in the database. Restart a gateway.")
    return Definition.from_stored(rows[0][0])
