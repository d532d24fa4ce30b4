"""Brings a database to this code's schema."""

from functools import partial

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from sqlalchemy import Connection, NullPool, func, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import create_async_engine

from turnlog.domain.errors import Invalid
from turnlog.settings import DatabaseSettings
from turnlog.store.database import connect
from turnlog.store.schema import REVISION, VERSION_TABLE, newer_schema

LOCK = int.from_bytes(b"turnlog")


def _upgrade(connection: Connection) -> None:
    # Held until the commit, so a second migration waits and then finds nothing to do.
    connection.execute(select(func.pg_advisory_xact_lock(LOCK)))
    found = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE}).get_current_revision()
    if found and found > REVISION:
        raise newer_schema(found)
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "turnlog_migrations:")
    command.upgrade(config, "head")


async def upgrade(settings: DatabaseSettings) -> None:
    # Unnamed statements, since a pooler's sessions outlive this connection.
    connector = partial(connect, settings)
    options = {"async_creator_fn": connector, "prepared_statement_cache_size": 0, "prepared_statement_name_func": str}
    engine = create_async_engine("postgresql+asyncpg://", poolclass=NullPool, connect_args=options)
    try:
        async with engine.begin() as connection:
            await connection.run_sync(_upgrade)
    except DBAPIError as error:
        raise Invalid("migration.failed", f"The migration failed and changed nothing: {error.orig}") from None
