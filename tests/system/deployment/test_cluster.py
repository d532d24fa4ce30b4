"""A NATS cluster of three loses a node."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.support.api import texts, until
from tests.support.stack import Stack
from tests.support.waiting import eventually
from tests.system.deployment.servers import WORKFLOWS, ConfiguredNats
from turnlog.bus.connection import OUTAGES, open_bus
from turnlog.bus.queue.work_queue import STREAM
from turnlog.settings import NatsSettings
from turnlog_cli.dev.servers import free_port

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    routes = {name: f"127.0.0.1:{free_port()}" for name in "abc"}
    cluster = {"name": "three", "routes": [f"nats://{route}" for route in routes.values()]}
    with ExitStack() as running:
        yield {
            name: running.enter_context(
                ConfiguredNats(tmp_path_factory.mktemp(name), server_name=name, cluster=cluster | {"listen": route})
            )
            for name, route in routes.items()
        }


def urls(nodes):
    return ",".join(f"nats://{node.address}" for node in nodes.values())


@pytest.fixture(scope="module")
def stack(nodes, tmp_path_factory):
    """Its services start at once, while the cluster may still be choosing a leader."""
    environment = {"TURNLOG_NATS_URL": urls(nodes), "TURNLOG_NATS_REPLICAS": "3"}
    with Stack(tmp_path_factory.mktemp("stack"), WORKFLOWS, environment) as running:
        yield running


def leader_of_three(nodes):
    async def ask():
        async with open_bus(NatsSettings(nats_url=urls(nodes))) as bus:
            try:
                cluster = (await bus.client.jetstream().stream_info(STREAM)).cluster
            except OUTAGES:
                return None
        return [replica.current for replica in cluster.replicas or ()] == [True, True] and cluster.leader

    return nodes[eventually(lambda: asyncio.run(ask()), 90)]


@pytest.mark.parametrize("round_", range(3))
def test_turns_complete_while_the_streams_leader_is_killed(stack, nodes, api, model, round_):
    assert stack.cli("migrate").returncode == 0
    leader, held, watched = leader_of_three(nodes), model.hold("writer", "half, ", "the rest"), api.conversation("pair")

    def converse(_):
        conversation = api.conversation("pair")
        return [conversation.settled(conversation.start(), 120)["status"] for _ in range(10)]

    with watched.stream() as events, ThreadPoolExecutor(6) as pool:
        seen = until(events, "agent-complete") + until(events, "content")
        traffic = pool.map(converse, range(6))
        eventually(lambda: len(model.calls) > 20)
        leader.kill()
        killed_at = time.monotonic()
        held.release()
        seen += events
        assert list(traffic) == [["completed"] * 10] * 6

    print(f"{time.monotonic() - killed_at:.1f} s after the kill, {len(model.calls)} model calls for 122 steps")
    turn = watched.turn(seen[0].data["turnId"])
    assert (turn["status"], texts(seen)["writer@1"]) == ("completed", turn["plan"])
    eventually(lambda: api.get("/health/ready").status_code == 200)
    assert all(service.alive for service in stack.services)
    assert stack.cli("replay", "--check").returncode == 0
    leader.start()
