"""A gateway's memory while ten clients use a conversation of 1,000 plans: python -m benchmarks.long_history"""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.seed_logs import seed
from tests.support.api import Conversation, ok
from tests.support.stack import Stack

CLIENTS, PLANS, PLAN_CHARS = 10, 1000, 60_000
PLANNER = """
    threads: shared
    agents: {planner: {instructions: planner}}
    routes: {write: {when: always, steps: [planner], produces: plan}}
"""


def _peak_megabytes(service):
    """Linux only."""
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1000


def _requests(conversation):
    view, path = conversation.read(), conversation.path
    threads = f"/api/sessions/{view['sessionId']}/threads"
    return {
        "read": ("GET", path, None),
        "rename": ("PATCH", path, {"title": "Renamed"}),
        "read an earlier version": ("GET", f"{path}?version={view['version'] - 1}", None),
        "history, limit 1,000": ("GET", f"{path}/history?limit=1000", None),
        "turns, limit 1,000": ("GET", f"{path}/turns?limit=1000", None),
        "events, limit 10,000": ("GET", f"{path}/events?limit=10000", None),
        "thread": ("GET", f"{threads}/{ok(conversation.api.get(threads))[0]['id']}", None),
        "fork": ("POST", f"{path}/fork", None),
    }


def _measure(stack, method, path, body):
    gateway = stack.add("gateway")
    api, idle = stack.client(gateway), _peak_megabytes(gateway)

    def ask(_):
        with api.stream(method, path, json=body, timeout=300) as response:
            return response.status_code, sum(map(len, response.iter_raw()))

    started = time.monotonic()
    with ThreadPoolExecutor(CLIENTS) as clients:
        answers = list(clients.map(ask, range(CLIENTS)))
    seconds, peak = time.monotonic() - started, _peak_megabytes(gateway)
    gateway.kill()
    statuses = ", ".join(sorted({str(status) for status, _ in answers}))
    return f"{statuses} | {answers[0][1] / 1e6:.1f} MB | {idle:.0f} MB | {peak:.0f} MB | {seconds:.1f} s"


def main():
    with TemporaryDirectory() as folder, Stack(Path(folder), {"planner.yaml": PLANNER}) as stack:
        workflow = stack.folder / "planner.yaml"
        [id] = stack.with_database(lambda db: seed(db, "acme", 1, PLANS, workflow=workflow, chars=PLAN_CHARS))
        print("| Request | Status | Answer | Gateway at rest | At its peak | All ten |\n" + "|---" * 6 + "|")
        for name, request in _requests(Conversation(stack.api, id)).items():
            print(f"| {name} | {_measure(stack, *request)} |", flush=True)


if __name__ == "__main__":
    main()
