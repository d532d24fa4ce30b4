"""A deployment whose model has outages, and whose tools record their effects and may misbehave."""

import json
from collections import defaultdict

import httpx2

from benchmarks.deployment import HERE, deployment

OUTAGE_SECONDS = 60
MODELS = {"bench": ["agent", "router"], "errands": ["runner"]}
"""Of each workflow."""


def faulty_deployment(gap_ms):
    files = {name: (HERE / "workflows" / name).read_text() for name in ("errands.yaml", "tools.py")}
    return deployment(chunks=20, gap_ms=gap_ms, workflows=files, model_script="faulty_model.py")


def begin_outage(stack, workflow, status):
    """The workflow's models answer with this status from now on. Returns the time at which that ends."""
    outage = {"models": MODELS[workflow], "status": status, "seconds": OUTAGE_SECONDS}
    return httpx2.post(f"{stack.model_url}/outage", json=outage, trust_env=False).json()["until"]


def effects(stack):
    """What each run of a tool has written."""
    runs = defaultdict(dict)
    *lines, _unfinished = (stack.folder / "effects.log").read_text().split("\n")
    for fields in map(json.loads, lines):
        runs[fields.pop("run")] |= fields
    return list(runs.values())
