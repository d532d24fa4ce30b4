"""The schema and `turnlog migrate`."""

import asyncio
import uuid
from concurrent.futures import ThreadPoolExecutor

import asyncpg
import pytest
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import NullPool
from sqlalchemy.dialects import postgresql
from sqlalchemy.ext.asyncio import create_async_engine
from sqlalchemy.schema import CreateIndex, CreateTable

from tests.support.api import ok
from tests.support.model import Cut
from tests.support.waiting import eventually
from turnlog.domain.errors import Invalid
from turnlog.settings import DatabaseSettings
from turnlog.store.schema import REVISION, VERSION_TABLE, open_database
from turnlog.store.tables import metadata
from turnlog_migrations.first_messages import fill_from_first_messages
from turnlog_migrations.upgrade import LOCK, upgrade

SHAPE = [
    "SELECT table_name, column_name, udt_name, is_nullable, column_default"
    " FROM information_schema.columns WHERE table_schema = $1",
    "SELECT tablename, replace(indexdef, $1 || '.', '') FROM pg_indexes WHERE schemaname = $1",
    "SELECT relname, conname, pg_get_constraintdef(c.oid) FROM pg_constraint AS c"
    " JOIN pg_class ON pg_class.oid = conrelid WHERE connamespace::regnamespace::text = $1",
]


@pytest.fixture
def settings(empty_database):
    return DatabaseSettings(database_url=empty_database)


def run(url, statement):
    async def execute():
        connection = await asyncpg.connect(url)
        await connection.execute(statement)
        await connection.close()

    asyncio.run(execute())


async def refusal(settings):
    with pytest.raises(Invalid) as raised:
        async with open_database(settings):
            pass
    return raised.value.error


async def test_the_migrations_make_exactly_the_tables_that_the_code_declares(settings):
    await upgrade(settings)
    connection = await asyncpg.connect(settings.database_url)
    await connection.execute(f"DROP TABLE {VERSION_TABLE}; CREATE SCHEMA declared; SET search_path = declared")
    for table in metadata.sorted_tables:
        for statement in (CreateTable(table), *map(CreateIndex, table.indexes)):
            await connection.execute(str(statement.compile(dialect=postgresql.dialect())))

    for query in SHAPE:
        migrated, declared = [{*map(tuple, await connection.fetch(query, name))} for name in ("public", "declared")]
        assert migrated == declared != set()
    await connection.close()


def test_the_code_asks_for_the_last_migration():
    config = Config()
    config.set_main_option("script_location", "turnlog_migrations:")
    assert ScriptDirectory.from_config(config).get_heads() == [REVISION]


def test_two_migrates_at_once_both_succeed(stack, empty_database):
    with asyncio.Runner() as runner, ThreadPoolExecutor() as pool:
        barrier = runner.run(asyncpg.connect(empty_database))
        try:
            runner.run(barrier.execute(f"SELECT pg_advisory_lock({LOCK})"))
            runs = [pool.submit(stack.cli, "migrate", TURNLOG_DATABASE_URL=empty_database) for _ in range(2)]
            eventually(lambda: len(stack.sql("SELECT 1 FROM pg_locks WHERE NOT granted")) == 2, 90)
        finally:
            runner.run(barrier.close())

    assert [(run.result().returncode, run.result().stderr) for run in runs] == [(0, "")] * 2
    assert stack.api.conversation("pair").say()["success"]


async def fill_again(url):
    engine = create_async_engine(
        "postgresql+asyncpg://", async_creator=lambda: asyncpg.connect(url), poolclass=NullPool
    )
    async with engine.begin() as connection:
        await connection.run_sync(fill_from_first_messages)


def test_the_migration_gives_the_titles_and_search_words_that_a_replay_does(stack, api, model):
    """The release's fixture has no conversation whose first turn failed."""
    failed, recovered, renamed, _ = (api.conversation("pair") for _ in range(4))
    model.on("finder", *[Cut("half", "length")] * 4)
    for conversation in failed, failed, recovered, renamed:
        assert not conversation.say(f'Mum\u2019s "trip" \\ {uuid.uuid4()} ' + "to Zürich " * 200)["success"]
    assert recovered.say("Once more")["success"] and recovered.say("And again")["success"]
    ok(api.patch(renamed.path, json={"title": "Łódź"}))
    stack.sql("""
        UPDATE conversations SET title = snapshot ->> 'title', title_words = NULL, message_words = NULL,
            snapshot = CAST(regexp_replace(CAST(snapshot AS text), ',"firstMessage".*', '}') AS json)
    """)

    asyncio.run(fill_again(stack.postgres.url))

    assert len(ok(api.get("/api/conversations?q=zurich"))) == 3
    assert stack.cli("replay", "--check").returncode == 0


def test_a_service_on_another_schema_says_what_to_do(settings):
    assert "no turnlog schema" in asyncio.run(refusal(settings))
    asyncio.run(upgrade(settings))
    run(settings.database_url, f"UPDATE {VERSION_TABLE} SET version_num = '0000'")
    assert f"schema 0000, but {REVISION} is needed. Run `turnlog migrate`" in asyncio.run(refusal(settings))

    run(settings.database_url, f"UPDATE {VERSION_TABLE} SET version_num = '9999'")

    assert "Upgrade turnlog" in asyncio.run(refusal(settings))
    with pytest.raises(Invalid, match="schema 9999"):
        asyncio.run(upgrade(settings))


def test_a_migration_that_fails_changes_nothing(settings):
    run(settings.database_url, "CREATE TABLE turns (theirs text)")
    with pytest.raises(Invalid, match='"turns" already exists'):
        asyncio.run(upgrade(settings))

    run(settings.database_url, "DROP TABLE turns")
    asyncio.run(upgrade(settings))
