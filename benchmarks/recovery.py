"""How long a turn stands still after a fault, with default settings: python -m benchmarks.recovery"""

import random
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from tests.support.stack import Stack
from tests.support.waiting import eventually

RUNS = 5
STEPS = 2
WORKFLOW = "agents: {helper: {instructions: helper}, editor: {instructions: editor}}\nsteps: [helper, editor]\n"


def kill_worker(stack, _):
    """Until another worker runs the step."""
    victim = [service for service in stack.services if service.alive and service.arguments == ["worker"]][-1]
    stack.add("worker")
    victim.kill()


def wipe_nats(stack, held):
    """Until the turn goes on. The worker keeps its call, which the model answers while NATS is away."""
    stack.nats.kill()
    shutil.rmtree(stack.nats.store)
    held.release()
    stack.nats.start()


def seconds_of_standstill(stack, fault, rng):
    """From a fault in a turn's first step until the model gets the next request."""
    stack.model.reset()
    first = stack.model.hold("helper")
    conversation = stack.api.conversation("chat")
    turn_id = conversation.start()
    first.wait()
    time.sleep(rng.random())
    fault(stack, first)
    since = time.monotonic()
    eventually(lambda: len(stack.model.calls) > 1, 60)
    seconds = time.monotonic() - since
    assert conversation.settled(turn_id)["success"]
    repeated = len(stack.model.calls) - STEPS
    assert repeated == (1 if fault is kill_worker else 0), f"{repeated} calls were repeated"
    return seconds


def main():
    with tempfile.TemporaryDirectory() as directory, Stack(Path(directory), {"chat.yaml": WORKFLOW}) as stack:
        for fault in (kill_worker, wipe_nats):
            times = [seconds_of_standstill(stack, fault, random.Random(run)) for run in range(RUNS)]
            print(f"{fault.__name__}: median {statistics.median(times):.1f} s, worst {max(times):.1f} s")


if __name__ == "__main__":
    main()
