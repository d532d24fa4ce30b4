"""Runs turns on two of each service through faults, then audits the log and what the model and the tools saw.

Processes are killed, stopped with SIGTERM and frozen. Each workflow's models are down for 60 s in turn, and a second
owner's tools crash, hang and hold the GIL in the processes that run everyone's.

python -m benchmarks.chaos [--seconds 140] [--seed 1] [--faults kill,stop,freeze] [--servers]
"""

import argparse
import asyncio
import itertools
import json
import random
import time
from collections import Counter

from benchmarks.chaos.audit import Audit
from benchmarks.chaos.calls import gather_calls
from benchmarks.chaos.clients import Clients
from benchmarks.chaos.faults import KINDS, Faults, two_of_each
from benchmarks.deployment import client, model_stats
from benchmarks.faulty_deployment import OUTAGE_SECONDS, begin_outage, faulty_deployment

ROUTES = [f"route={route}" for route in ("full", "replan", "rebudget", "reaudit", "clarify")]
ERRANDS = ["tools=quick", "tools=slow", "tools=slow_async", "tools=quick*2,slow,slow_async"]
MISCHIEF = ["tools=crash", "tools=hang", "tools=hold_gil", "tools=crash,slow"]
CLIENTS_OF_A_WORKFLOW = 20
OUTAGES = [("errands", 429), ("bench", 503), ("errands", 503), ("bench", 429)]
"""One workflow's at a time, so that the other faults always have calls to hit."""
SECONDS_BETWEEN_OUTAGES = 8
EXAMPLES = 5


async def cause_outages(stack, end):
    for workflow, status in itertools.cycle(OUTAGES):
        if time.monotonic() + SECONDS_BETWEEN_OUTAGES + OUTAGE_SECONDS > end:
            return
        await asyncio.sleep(SECONDS_BETWEEN_OUTAGES)
        await asyncio.to_thread(begin_outage, stack, workflow, status)
        await asyncio.sleep(OUTAGE_SECONDS)


async def cause_faults(faults, end, rng):
    while time.monotonic() < end:
        await asyncio.sleep(rng.uniform(0.5, 2))
        await asyncio.to_thread(faults.inflict_next)


async def run(stack, clients, faults, other_key, args):
    end = time.monotonic() + args.seconds

    async def keep_conversing(http, workflow, requests):
        while time.monotonic() < end:
            await clients.converse(http, workflow, itertools.takewhile(lambda _: time.monotonic() < end, requests))

    async with client(stack) as innocent, client(stack, other_key) as guilty, asyncio.TaskGroup() as tasks:
        for _ in range(CLIENTS_OF_A_WORKFLOW):
            tasks.create_task(keep_conversing(innocent, "bench", ROUTES))
            tasks.create_task(keep_conversing(innocent, "errands", ERRANDS))
        tasks.create_task(keep_conversing(guilty, "errands", MISCHIEF))
        tasks.create_task(cause_outages(stack, end))
        tasks.create_task(cause_faults(faults, end, random.Random(args.seed)))


def problems_of_the_log(stack, turns):
    events = Counter(dict(stack.sql("SELECT data->>'type', count(*) FROM events GROUP BY 1")))
    problems = {}
    for event in ("turn.accepted", "turn.completed"):
        if events[event] != turns:
            problems[f"{event} other than once"] = [f"{events[event]} events for {turns} turns"]
    if (replay := stack.cli("replay", "--check")).returncode:
        problems["replay differs"] = [replay.stdout + replay.stderr]
    return problems


def arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=int, default=140, help="for how long turns and faults begin")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=lambda text: text.split(","), default=KINDS, help="what is done to processes")
    parser.add_argument("--servers", action="store_true", help="also kill Postgres, and NATS with its store")
    args = parser.parse_args()
    if not set(args.faults) <= set(KINDS):
        parser.error(f"--faults takes some of {','.join(KINDS)}")
    return args


def main():
    args = arguments()
    with faulty_deployment(gap_ms=10) as stack:
        faults = Faults(two_of_each(stack), args.faults, args.servers, random.Random(args.seed))
        clients = Clients([service.url for service in stack.services if service.url], random.Random(args.seed))
        started = time.monotonic()
        try:
            asyncio.run(run(stack, clients, faults, stack.new_key("other"), args))
        except Exception:
            print(*(line for line in stack.logs().splitlines() if '"error"' in line), sep="\n")
            raise
        seconds, calls, refused = time.monotonic() - started, gather_calls(stack), model_stats(stack)["refused"]
        audit = Audit(calls, faults.done)
        problems = clients.problems | audit.problems | problems_of_the_log(stack, len(clients.seconds))

    if problems:
        print(*faults.done, sep="\n")
    for problem, cases in problems.items():
        print(f"{problem}:", *cases[:EXAMPLES], sep="\n  ")
    figures = {
        "turns": len(clients.seconds),
        "seconds": round(seconds),
        "faults": Counter(sorted(f"{fault.kind} {fault.victim.partition('-')[0]}" for fault in faults.done)),
        "requests refused in outages": refused,
        "calls": Counter(call.runs[0].tool or "model" for call in calls.values() if call.runs),
        "repeats": audit.repeats,
        "slowest turn s": round(max(clients.seconds), 1),
        "problems": {problem: len(cases) for problem, cases in problems.items()},
    }
    print(json.dumps(figures, indent=2))
    raise SystemExit(bool(problems))


if __name__ == "__main__":
    main()
