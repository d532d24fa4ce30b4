"""CPU for a turn of 100 and of 1,000 parallel steps: python -m benchmarks.parallel_steps"""

import json
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.deployment import cpu_ms, deployment
from turnlog.testing import Harness

SIZES = (100, 1000)
STEPS_IN_A_RUN = 2000
"""Several small turns count as one run, since the system counts CPU in steps of 10 ms."""
RUNS = 5


def workflow(size):
    agents = {"part": {"instructions": "Do your part."}, "editor": {"instructions": "Sum up."}}
    return json.dumps({"agents": agents, "steps": [{"parallel": ["part"] * size}, "editor"]})


WORKFLOWS = {f"of{size}.yaml": workflow(size) for size in SIZES}


def row(title, take_turn, used_ms):
    runs = {size: [] for size in SIZES}
    take_turn(f"of{SIZES[0]}")
    for _ in range(RUNS):
        for size in SIZES:
            turns, before = STEPS_IN_A_RUN // size, used_ms()
            for _ in range(turns):
                assert take_turn(f"of{size}")
            runs[size].append((used_ms() - before) / turns)
    small, large = (statistics.median(runs[size]) for size in SIZES)
    print(f"| {title} | {small:,.0f} ms | {large:,.0f} ms | {large / small:.1f} |", flush=True)


def in_the_harness():
    with tempfile.TemporaryDirectory() as folder:
        for name, text in WORKFLOWS.items():
            Path(folder, name).write_text(text)
        with Harness(folder, replies=dict.fromkeys(("part", "editor"), lambda _: "Done.")) as harness:

            def take_turn(name):
                conversation = harness.create(name)
                turn = conversation.send("Go")
                conversation.delete()
                harness.requests.clear()
                return turn.success

            row("The test harness", take_turn, lambda: time.process_time() * 1000)


def in_the_services():
    with deployment(chunks=5, workflows=WORKFLOWS) as stack:

        def take_turn(name):
            return stack.api.conversation(name).say()["success"]

        row("The services, Postgres and NATS", take_turn, lambda: cpu_ms(stack))
        stack.add("orchestrator")
        row("The same with two orchestrators", take_turn, lambda: cpu_ms(stack))


if __name__ == "__main__":
    print("| CPU for a turn | 100 steps | 1,000 steps | times |\n|---|---|---|---|")
    in_the_harness()
    in_the_services()
