"""Real processes are killed, frozen and restarted in mid-turn, with default settings."""

import shutil
import signal
from contextlib import ExitStack, contextmanager, suppress

import httpx2
import pytest

from tests.support.api import Conversation, ok, outputs, texts, until
from tests.support.model import Tools
from tests.support.waiting import eventually
from turnlog.bus.queue.work_queue import LEASE_SECONDS, Queue
from turnlog.domain.errors import Unavailable
from turnlog.engine.commands import Cancel
from turnlog.store.log import Log

WORKFLOWS = {
    "relay/workflow.yaml": """
        agents:
          first: {instructions: first}
          second: {instructions: second, tools: ["tools:note", "tools:block", {use: "tools:pay", approval: true}]}
          third: {instructions: third}
        steps: [first, second, third]
    """,
    "relay/tools.py": '''
        import time
        from pathlib import Path

        def note(path: str) -> str:
            """Leaves a mark for each run."""
            with open(path, "a") as file:
                file.write("x")
            return "noted"

        def pay(path: str) -> str:
            """Pays."""
            return note(path)

        async def block(path: str) -> str:
            """Blocks its event loop until the file goes."""
            note(path)
            while Path(path).exists():
                time.sleep(0.02)
            return "unblocked"
    ''',
}


@pytest.fixture(autouse=True)
def mended(stack, model):
    """Afterwards the projections equal a replay, and the stack is whole again."""
    yield
    for extra in stack.services[3:]:
        extra.kill()
    for service in [service.launch() for service in stack.services[:3] if not service.alive]:
        service.ready()
    check = stack.cli("replay", "--check")
    assert check.returncode == 0, check.stdout + check.stderr


@pytest.fixture
def relay(api):
    return api.conversation("relay")


@contextmanager
def frozen(service):
    service.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        service.process.send_signal(signal.SIGCONT)


def queued(stack, conversation):
    """What NATS holds of the conversation. None while it has no stream."""
    with suppress(Unavailable):
        return [each for each in stack.with_queue(Queue.contents) if each.conversation_id == conversation.id]


def queued_results(stack, conversation):
    """The attempts whose results no orchestrator has handled yet."""
    return [int(each.agent) for each in queued(stack, conversation) or () if each.workflow == "results"]


@contextmanager
def mid_turn(relay, model, repeats=0):
    """Holds the second agent in mid-answer. Afterwards the turn must complete, with the client holding its text."""
    held = model.hold("second", "Half ", "and half.")
    with relay.stream() as events:
        seen = until(events, "agent-complete") + until(events, "content")
        yield held
        held.release()
        with suppress(httpx2.TransportError):
            for event in events:
                seen.append(event)
    turn_id = seen[0].data["turnId"]
    if seen[-1].name != "complete":
        with relay.follow(turn_id, seen[-1].id) as events:
            seen += events

    assert seen[-1].data["status"] == "completed"
    assert [event.name for event in seen].count("agent-start") == 3
    assert texts(seen) == outputs(eventually(lambda: relay.api.get(relay.path).is_success) and relay.turn(turn_id))
    assert [len(model.calls_of(agent)) for agent in ("first", "second", "third")] == [1, 1 + repeats, 1]


def test_a_killed_worker_costs_only_its_call_in_flight(stack, relay, model):
    with mid_turn(relay, model, repeats=1):
        stack.add("worker")
        stack.worker.kill()
    assert [event["data"]["attempt"] for event in relay.log() if event["type"] == "call.claimed"] == [1]


def test_a_killed_orchestrator_costs_nothing(stack, relay, model):
    with mid_turn(relay, model) as held:
        stack.orchestrator.kill()
        held.release()
        stack.orchestrator.start()


def test_a_killed_gateway_costs_nothing(stack, relay, model):
    with mid_turn(relay, model):
        stack.gateway.kill()
        stack.gateway.start()


def test_a_frozen_worker_drops_its_call_when_it_wakes(stack, relay, model):
    with mid_turn(relay, model, repeats=1) as stale:
        successor = model.hold("second", "Fresh ", "answer.")
        stack.add("worker")
        with frozen(stack.worker):
            successor.wait()
        eventually(lambda: stale.disconnected)
        successor.release()
    assert ok(relay.api.get(f"{relay.path}/turns"))[0]["steps"][1]["output"] == "Fresh answer."


def test_a_frozen_worker_is_ignored_when_it_wakes(stack, relay, model):
    with mid_turn(relay, model, repeats=1) as stale:
        successor = model.hold("second", "Fresh ", "answer.")
        with ExitStack() as asleep:
            asleep.enter_context(frozen(stack.worker))
            stack.nats.stop()  # So it loses its connection, and never hears that its attempt is superseded.
            stack.nats.start()
            stack.add("worker")
            successor.wait()
            stale.release()
            eventually(lambda: queued_results(stack, relay) == [])
            with frozen(stack.orchestrator):  # So the stale result stays in the queue until the test has seen it.
                asleep.close()
                eventually(lambda: queued_results(stack, relay) == [0])
        eventually(lambda: queued_results(stack, relay) == [])
        successor.release()
    assert ok(relay.api.get(f"{relay.path}/turns"))[0]["steps"][1]["output"] == "Fresh answer."


@pytest.mark.parametrize("how", ["stop", "kill"])
def test_a_postgres_restart_costs_nothing(stack, relay, model, how):
    with mid_turn(relay, model) as held:
        getattr(stack.postgres, how)()
        held.release()
        assert ok(relay.api.get("/health/ready"), 503)["code"] == "database.unavailable"
        stack.postgres.start()


def test_nats_losing_its_store_costs_nothing(stack, relay, model):
    with mid_turn(relay, model) as held:
        stack.nats.kill()
        shutil.rmtree(stack.nats.store)
        stack.nats.start()
        eventually(lambda: queued(stack, relay))
        assert not held.disconnected


def test_a_result_that_arrives_while_nats_is_down_is_kept(stack, relay, model):
    with mid_turn(relay, model) as held:
        stack.nats.kill()
        shutil.rmtree(stack.nats.store)
        held.release()
        stack.orchestrator.stop()
        stack.nats.start()
        eventually(lambda: queued_results(stack, relay) == [0])
        stack.orchestrator.start()


def test_a_turn_accepted_while_nats_is_down_completes(stack, relay, model):
    stack.nats.stop()
    turn_id = relay.start()
    stack.nats.start()

    assert relay.settled(turn_id)["success"]
    assert len(model.calls) == 3


def test_calls_that_last_many_leases_are_not_repeated(stack, api, relay, model, tmp_path):
    mark, blocked = tmp_path / "mark", api.conversation("relay")
    model.on("second", Tools(("block", {"path": str(mark)})))
    blocked_id = blocked.start()
    eventually(mark.exists)
    held, turn_id = model.hold("first"), relay.start()

    eventually(lambda: relay.turn(turn_id)["processingTimeSeconds"] > 3 * LEASE_SECONDS)

    assert (mark.read_text(), len(model.calls)) == ("x", 3)
    held.release()
    mark.unlink()
    assert relay.settled(turn_id)["success"] and blocked.settled(blocked_id)["success"]


def test_a_worker_killed_in_a_tool_loop_repeats_no_recorded_call(stack, relay, model, tmp_path):
    marks = [tmp_path / "a", tmp_path / "b"]
    model.on("second", *(Tools(("note", {"path": str(mark)})) for mark in marks))
    held, turn_id = model.hold("second"), relay.start()
    held.wait()

    stack.worker.kill()
    stack.worker.start()

    assert relay.settled(turn_id)["success"]
    assert [mark.read_text() for mark in marks] == ["x", "x"]
    assert len(model.calls_of("second")) == 4


def test_an_approval_survives_a_restart_of_everything(stack, relay, model, tmp_path):
    model.on("second", Tools(("pay", {"path": str(mark := tmp_path / "paid")})))
    turn = relay.say()
    for process in (*stack.services[:3], stack.nats, stack.postgres):
        process.kill()
    shutil.rmtree(stack.nats.store)
    stack.nats.start()
    stack.postgres.start()
    for service in [service.launch() for service in stack.services[:3]]:
        service.ready()

    assert (turn["status"], mark.exists()) == ("waiting", False)
    ok(relay.decide(ok(relay.api.get("/api/approvals"))[0]))
    assert relay.settled(turn["turnId"])["success"]
    assert (mark.read_text(), len(model.calls)) == ("x", 4)


def test_cancel_needs_no_other_service_and_the_queued_tool_never_runs(stack, relay, model, tmp_path):
    model.on("second", Tools(("pay", {"path": str(mark := tmp_path / "paid")})))
    turn = relay.say()
    stack.worker.stop()
    ok(relay.decide(turn["approvals"][0]))
    eventually(lambda: any(each.is_job for each in queued(stack, relay)))
    stack.orchestrator.stop()
    stack.nats.stop()  # So the job stays queued, and only the claim can stop it.

    assert relay.cancel(turn["turnId"])["status"] == "cancelled"

    stack.nats.start()
    for service in [stack.orchestrator.launch(), stack.worker.launch()]:
        service.ready()
    eventually(lambda: queued(stack, relay) == [])
    assert relay.say()["success"]
    assert not mark.exists()


def test_a_tool_call_that_waited_for_a_slot_never_runs_though_no_worker_heard_that_it_is_unwanted(
    stack, relay, model, tmp_path
):
    blocked, mark = tmp_path / "blocked", tmp_path / "noted"
    stack.worker.stop()
    stack.add("worker", "--concurrency", "1")
    model.on("second", Tools(("block", {"path": str(blocked)}), ("note", {"path": str(mark)})))
    turn_id = relay.start()
    eventually(blocked.exists)

    stack.with_database(lambda database: Log(database, notices=None).execute(relay.id, Cancel(turn_id)))
    assert stack.cli("replay", "--check").returncode == 0  # And the second job is no longer fresh.
    blocked.unlink()

    eventually(lambda: queued(stack, relay) == [])
    assert not mark.exists()


def test_sigterm_lets_a_worker_finish_its_call(stack, relay, model):
    with mid_turn(relay, model) as held:
        stack.add("worker")
        stack.worker.process.terminate()
        eventually(lambda: stack.worker.log.read_text().strip().splitlines()[-1].count("service.stopping"))
        held.release()
        assert stack.worker.process.wait(30) == 0


def test_a_second_sigterm_hands_the_call_back(stack, relay, model):
    with mid_turn(relay, model, repeats=1):
        stack.add("worker")
        stack.worker.process.terminate()
        eventually(lambda: stack.worker.log.read_text().strip().splitlines()[-1].count("service.stopping"))
        assert stack.worker.stop() == 0


def test_sigterm_closes_a_gateways_streams_for_resuming(stack, api, relay, model):
    spare = stack.add("gateway")
    held = model.hold("first", "Half")
    with Conversation(stack.client(spare), relay.id).stream() as events:
        seen = until(events, "content")
        assert spare.stop() == 0
        assert list(events) == []
    held.release()
    with relay.follow(seen[0].data["turnId"], seen[-1].id) as events:
        assert texts([*seen, *events])["first@0"] == "Halfdone"
