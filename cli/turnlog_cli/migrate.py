"""turnlog migrate"""

import asyncio

from turnlog.bus import subjects
from turnlog.bus.connection import open_bus
from turnlog.bus.queue.work_queue import Queue
from turnlog.settings import DatabaseSettings, NatsSettings
from turnlog.store.schema import REVISION
from turnlog_cli.terminal import command_line
from turnlog_migrations.upgrade import upgrade

app = command_line()


async def _migrate(database: DatabaseSettings, nats: NatsSettings) -> None:
    await upgrade(database)
    async with open_bus(nats) as bus:
        await Queue(bus).declare(subjects.INBOX, update=True)


@app.command()
def migrate() -> None:
    """Bring the database schema and the NATS streams up to date. Safe to run twice, or twice at once."""
    asyncio.run(_migrate(DatabaseSettings.read(), NatsSettings.read()))
    print(f"The schema is at {REVISION} and the streams are up to date.")
