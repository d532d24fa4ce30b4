import asyncio
import socket
import ssl
from datetime import datetime
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.unit.model.streams import DONE, STOP, delta, says, sse
from turnlog.domain.outcomes import Reply


async def stall(request, response):
    await asyncio.Event().wait()


async def hang_up(request, response):
    request.transport.close()


def repeat(data, times=10**6):
    async def step(request, response):
        for _ in range(times):
            await response.write(data)
            await asyncio.sleep(0.02)

    return step


@pytest.mark.parametrize(
    "steps",
    [[stall], [sse(*says("a")), stall], [b":\n", repeat(b": keep-alive\n\n")], [b":\n", repeat(sse(delta()))]],
    ids=["before the headers", "between chunks", "comments", "empty chunks"],
)
async def test_a_silent_model_times_out_and_is_disconnected(server, connect, steps):
    server.will_send(*steps)
    failure = await (await connect(TURNLOG_MODEL_IDLE_TIMEOUT="1"))()
    assert (failure.code, failure.retryable, len(server.bodies)) == ("model.idle_timeout", True, 1)
    await server.disconnected.wait()


async def test_a_model_that_keeps_reasoning_meets_only_the_total_time_out(server, connect):
    server.will_send(sse(*says("So far")), repeat(sse(delta(reasoning="hm"))))
    failure = await (await connect(TURNLOG_MODEL_IDLE_TIMEOUT="1"))(timeout=1.3)
    assert (failure.code, failure.text) == ("model.timeout", "So far")


@pytest.mark.parametrize("steps", [[sse(DONE), stall], [hang_up]], ids=["held open", "dropped"])
async def test_a_finished_answer_stands_whatever_the_connection_does(server, ask, steps):
    server.will_send(sse(*says("Whole"), STOP), *steps)
    reply = await ask()
    assert (reply.text, reply.provider) == ("Whole", "local")


async def test_an_end_that_came_while_the_reader_rested_outlives_a_dropped_connection(server, ask):
    resting, tick = asyncio.Event(), asyncio.get_running_loop().create_future()

    async def once_resting(request, response):
        await resting.wait()

    async def tick_later(request, response):
        asyncio.get_running_loop().call_later(0.05, tick.set_result, None)

    def rest(text):
        resting.set()
        return tick

    server.will_send(sse(*says("a")), once_resting, sse(*says("b"), STOP, DONE), tick_later, hang_up)
    reply = await ask(on_text=rest)
    assert (type(reply), reply.text) == (Reply, "ab")


async def test_an_error_whose_body_never_ends_is_judged_by_its_start(server, ask):
    server.will_send(repeat(b"x" * 2**16), status=500)
    assert (await ask()).code == "model.server_error"


@pytest.mark.parametrize("steps", [[], [sse(*says("a"))], [b'{"choices": [']])
async def test_a_dropped_connection_can_be_retried(server, ask, steps):
    server.will_send(*steps, hang_up)
    failure = await ask()
    assert (failure.code, failure.retryable, len(server.requests)) == ("model.incomplete", True, 1)
    assert (await ask()).text == "ok"


@pytest.mark.parametrize("mid_stream", [False, True])
async def test_cancelling_closes_the_connection(server, ask, mid_stream):
    reached = asyncio.Event()

    async def announce(request, response):
        reached.set()

    server.will_send(sse(*says("a")) if mid_stream else announce, stall)
    task = asyncio.create_task(ask(on_text=lambda text: reached.set()))
    await reached.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    await server.disconnected.wait()


async def test_calls_reuse_one_connection(server, ask):
    async def pause(request, response):
        await asyncio.sleep(0)

    for _ in range(5):
        server.will_send(sse(*says("a"), STOP, DONE), pause, pause, pause)
        await ask()
    assert len(server.peers) == 1


async def test_streams_do_not_queue_for_a_connection(server, ask):
    everyone = asyncio.Barrier(300)
    for _ in range(everyone.parties):
        server.will_send(lambda request, response: everyone.wait(), sse(*says("a"), STOP))
    replies = await asyncio.gather(*(ask() for _ in range(everyone.parties)))
    assert {reply.text for reply in replies} == {"a"}


async def test_an_unreachable_server_is_named(connect):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed.getsockname()[1]}"
        failure = await (await connect(TURNLOG_PROVIDER_LOCAL_BASE_URL=f"{address}/v1?key=hunter2"))()
    assert (failure.code, failure.retryable) == ("model.unreachable", True)
    assert address in failure.error
    assert "hunter2" not in failure.error


async def test_a_private_certificate_is_refused_until_it_is_named(serve, connect, tmp_path, monkeypatch):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, datetime(2020, 1, 1), datetime(2120, 1, 1))
    names = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    pem, path = serialization.Encoding.PEM, tmp_path / "server.pem"
    path.write_bytes(
        builder.add_extension(names, critical=False).sign(key, hashes.SHA256()).public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    url = (await serve(context)).url

    failure = await (await connect(TURNLOG_PROVIDER_LOCAL_BASE_URL=url))()
    assert (failure.code, failure.retryable) == ("model.untrusted", False)
    monkeypatch.setenv("SSL_CERT_FILE", str(path))
    assert (await (await connect(TURNLOG_PROVIDER_LOCAL_BASE_URL=url))()).text == "ok"


@pytest.mark.parametrize("scheme", ["http://", ""])
async def test_the_usual_proxy_variables_apply(server, serve, connect, monkeypatch, scheme):
    proxy = await serve()
    monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1").replace("http://", scheme))
    monkeypatch.setenv("no_proxy", "")
    await (await connect())()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    await (await connect())()
    assert (len(proxy.requests), len(server.requests)) == (1, 1)
