"""TLS and credentials for NATS and Postgres."""

import os
from urllib.parse import quote

import pytest
from sqlalchemy import text

from tests.support.stack import Stack
from tests.system.deployment.identities import certificate, nats_operator
from tests.system.deployment.servers import WORKFLOWS, ConfiguredNats
from turnlog.bus import connection, subjects
from turnlog.bus.queue.work_queue import Queue
from turnlog.domain.errors import Invalid, TurnlogError, Unavailable
from turnlog.settings import DatabaseSettings, NatsSettings
from turnlog.store.schema import open_database
from turnlog_cli.dev.servers import Postgres, free_port
from turnlog_migrations.upgrade import upgrade


async def queues_work(url, **settings):
    async with connection.open_bus(NatsSettings(nats_url=url, **settings)) as bus:
        queue, subject = Queue(bus), subjects.nudge("c", "t", 1)
        await queue.declare(subjects.INBOX)
        await queue.put(subject, b"{}")
        return await queue.contents() == [subject]


async def nats_refusal(url, **settings):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(TurnlogError) as raised:
        patch.setattr(connection, "CONNECT_SECONDS", 1)
        await queues_work(url, **settings)
    return raised.value.error


async def test_nats_and_turnlog_check_each_others_certificates(tmp_path):
    (server_cert, server_key), (cert, key) = certificate(tmp_path, "server"), certificate(tmp_path, "client")
    tls = {"cert_file": server_cert, "key_file": server_key, "ca_file": cert, "verify": True}
    with ConfiguredNats(tmp_path / "nats", tls=tls) as nats:
        url = f"tls://{nats.address}"
        assert await queues_work(url, nats_ca=server_cert, nats_cert=cert, nats_key=key)
        assert "certificate verify failed" in await nats_refusal(url)
        assert "cannot be read" in await nats_refusal(url, nats_ca=tmp_path / "missing")


async def test_a_tls_url_never_falls_back_to_plain_text(tmp_path):
    with ConfiguredNats(tmp_path / "nats") as nats:
        assert "secure connection" in await nats_refusal(f"tls://{nats.address}")


@pytest.mark.parametrize("login", [{"user": "me", "password": "p@ss/w,rd%"}, {"token": "t/ken"}])
async def test_a_login_is_percent_decoded_and_serves_for_every_server(tmp_path, login):
    with ConfiguredNats(tmp_path / "nats", authorization=login) as nats:
        written = ":".join(quote(part, safe="") for part in login.values())
        assert await queues_work(f"nats://{written}@127.0.0.1:{free_port()}, {nats.address}")


async def test_a_creds_file_logs_in_however_it_was_saved(tmp_path):
    (config, creds), file = nats_operator(tmp_path), tmp_path / "user.creds"
    with ConfiguredNats(tmp_path / "nats", **config) as nats:
        for saved in (creds.encode(), creds.replace("\n", "\r\n").encode("utf-8-sig")):
            file.write_bytes(saved)
            assert await queues_work(nats.address, nats_creds=file)
        for wrong in ("SUAnother kind of file", creds.replace("\nSU", "\n??")):
            file.write_text(wrong)
            assert "TURNLOG_NATS_CREDS" in await nats_refusal(nats.address, nats_creds=file)


def test_the_services_reach_nats_over_a_websocket(tmp_path):
    port = free_port()
    # With a variable for the interpreter, each service does its own imports, as it does for users.
    environment = {"TURNLOG_NATS_URL": f"ws://127.0.0.1:{port}", "PYTHONUTF8": "1"}
    with (
        ConfiguredNats(tmp_path / "nats", websocket={"listen": f"127.0.0.1:{port}", "no_tls": True}),
        Stack(tmp_path / "stack", WORKFLOWS, environment) as stack,
    ):
        assert stack.api.conversation("pair").say()["status"] == "completed"


async def test_a_nats_without_jetstream_or_without_a_cluster_is_named(tmp_path):
    with ConfiguredNats(tmp_path / "plain", jetstream=False) as nats:
        assert "JetStream" in await nats_refusal(nats.address)
    with ConfiguredNats(tmp_path / "single") as nats:
        assert "replicas" in await nats_refusal(nats.address, nats_replicas=3)


@pytest.fixture(scope="module")
def postgres(tmp_path_factory):
    """It takes TLS connections only."""
    with Postgres(tmp_path_factory.mktemp("postgres")) as server:
        server.stop()
        owner = server.data.stat()
        for path in certificate(server.data, "server"):
            os.chown(path, owner.st_uid, owner.st_gid)
        (server.data / "postgresql.auto.conf").write_text("ssl = on")
        (server.data / "pg_hba.conf").write_text("hostssl all all 127.0.0.1/32 scram-sha-256")
        server.start()
        yield server


@pytest.mark.parametrize(
    "query",
    [
        "",
        "sslmode=require&channel_binding=require",
        "sslmode=require&supa=base-pooler.x&pgbouncer=true&connect_timeout=10&connection_limit=1&pool_timeout=5",
        "sslmode=require&application_name=my%20app&options=-c%20statement_timeout%3D60000",
        "sslmode=require&keepalives=1&keepalives_idle=30&gssencmode=disable",
        "ssl=true",
        "sslmode=verify-full&sslrootcert={root}",
        "sslmode=verify-full&sslrootcert=system",
    ],
)
async def test_a_postgres_url_works_as_hosts_hand_it_out(postgres, query, monkeypatch):
    root = postgres.data / "server.crt"
    monkeypatch.setenv("SSL_CERT_FILE", str(root))
    url = f"{postgres.url.replace('postgresql:', 'postgres:')}?{query.format(root=root)}"
    await upgrade(DatabaseSettings(database_url=url))
    async with open_database(DatabaseSettings(database_url=url)) as database:
        assert (await database.fetch(text("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")))[0][0]


async def test_a_postgres_with_another_certificate_is_refused(postgres, tmp_path):
    for root, kind, cause in [
        (certificate(tmp_path, "other")[0], Unavailable, "certificate verify failed"),
        ("system", Unavailable, "certificate verify failed"),
        (tmp_path / "missing", (Invalid, Unavailable), "No such file"),
    ]:
        with pytest.raises(kind, match=cause):
            await upgrade(DatabaseSettings(database_url=f"{postgres.url}?sslmode=verify-full&sslrootcert={root}"))


async def test_an_account_that_requires_stream_sizes_is_told_of_the_setting(tmp_path):
    account = {"jetstream": {"max_bytes_required": True}, "users": [{"user": "me", "password": "pw"}]}
    with ConfiguredNats(tmp_path / "nats", accounts={"hosted": account}) as nats:
        url = f"nats://me:pw@{nats.address}"
        assert "Set TURNLOG_NATS_MAX_BYTES" in await nats_refusal(url)
        async with connection.open_bus(NatsSettings(nats_url=url, nats_max_bytes=2**26)) as bus:
            queue, large = Queue(bus), bytes(bus.max_bytes + 1)
            await queue.declare()
            assert await queue.large.unpacked(await queue.large.packed("c", large)) == large
