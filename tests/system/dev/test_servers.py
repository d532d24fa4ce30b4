import shutil
import stat
import subprocess
from urllib.parse import urlsplit

import asyncpg
import nats
import psutil
import pytest

from turnlog.domain.errors import Unavailable
from turnlog_cli.dev.servers import Nats, Postgres, programs


@pytest.fixture(scope="module")
def postgres(tmp_path_factory):
    closed = tmp_path_factory.mktemp("closed")
    closed.chmod(0o700)
    with Postgres(closed / "the café's data") as server:
        yield server


async def ask(url, query):
    connection = await asyncpg.connect(url)
    try:
        return await connection.fetchval(query)
    finally:
        await connection.close()


async def test_postgres_keeps_its_rows_and_url_through_a_kill_and_a_stop(postgres):
    url = postgres.url
    await ask(url, "CREATE TABLE kept AS SELECT 7 AS number")
    for end in (postgres.kill, postgres.stop):
        end()
        with pytest.raises(OSError):
            await ask(url, "SELECT 1")
        postgres.start()
        assert await ask(url, "SELECT number FROM kept") == 7


async def test_postgres_starts_though_another_process_now_has_its_old_id(postgres, tmp_path):
    postgres.kill()
    pid_file = postgres.directory / "data" / "postmaster.pid"
    with Postgres(tmp_path) as other:
        pid_file.write_text(f"{other.pid}\n" + pid_file.read_text().split("\n", 1)[1])
        postgres.start()
        assert await ask(postgres.url, "SELECT 1") == await ask(other.url, "SELECT 1") == 1


async def test_postgres_is_durable_and_folds_the_case_of_any_letter(postgres):
    assert await ask(postgres.url, "SHOW fsync") == await ask(postgres.url, "SHOW synchronous_commit") == "on"
    assert await ask(postgres.url, "SELECT 'ÉTÉ' ILIKE 'été'")


async def test_postgres_is_private(postgres):
    password = urlsplit(postgres.url).password
    with pytest.raises(asyncpg.InvalidPasswordError):
        await ask(postgres.url.replace(password, "wrong"), "SELECT 1")
    assert password not in " ".join(psutil.Process(postgres.pid).cmdline())
    for folder in (postgres.directory, postgres.directory.parent):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700


def test_postgres_lends_its_client_programs(postgres):
    assert "PostgreSQL database dump" in subprocess.check_output([postgres.program("pg_dump"), postgres.url], text=True)


def test_data_of_another_major_version_names_the_package_to_install(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "PG_VERSION").write_text("99\n")
    with pytest.raises(Unavailable, match=r"Postgres 99, which wrote this data.* install postgresql[-@]99"):
        Postgres(tmp_path)


def test_a_missing_program_gives_the_install_line(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(programs, "_NATS_FOLDERS", ())
    with pytest.raises(Unavailable, match=r"(apt-get|brew) install nats-server"):
        Nats(tmp_path)


async def test_nats_keeps_its_streams_until_its_store_is_deleted(tmp_path):
    async def streams():
        async with await nats.connect(server.url) as client:
            return [stream.config.name for stream in await client.jsm().streams_info()]

    with Nats(tmp_path / "the café's queues") as server:
        async with await nats.connect(server.url) as client:
            await client.jsm().add_stream(name="kept")
        server.kill()
        server.start()
        assert await streams() == ["kept"]
        server.stop()
        shutil.rmtree(server.store)
        server.start()
        assert await streams() == []
