"""The tools of errands.yaml. Each run writes a line to effects.log when it begins, and another if it ends."""

import asyncio
import ctypes
import json
import os
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

from turnlog import ToolContext

EFFECTS = Path(__file__).with_name("effects.log")
_holding_the_gil = ctypes.PyDLL(None)


def _write(**fields):
    with open(EFFECTS, "a") as effects:
        effects.write(json.dumps(fields) + "\n")


@contextmanager
def _recorded(tool, call, context):
    began, run = time.time(), uuid.uuid4().hex
    worker = os.environ.get("WORKER_NAME")
    _write(run=run, tool=tool, call=call, key=context.idempotency_key, worker=worker, pid=os.getpid(), began=began)
    yield
    _write(run=run, ended=time.time())


def quick(call: str, context: ToolContext):
    with _recorded("quick", call, context):
        return "done"


def slow(call: str, context: ToolContext):
    with _recorded("slow", call, context):
        time.sleep(1)
        return "done"


async def slow_async(call: str, context: ToolContext):
    with _recorded("slow_async", call, context):
        await asyncio.sleep(1)
        return "done"


def block(call: str, context: ToolContext):
    with _recorded("block", call, context):
        time.sleep(30)
        return "done"


def hold_gil(call: str, context: ToolContext):
    with _recorded("hold_gil", call, context):
        _holding_the_gil.sleep(1)
        return "done"


def crash(call: str, context: ToolContext):
    with _recorded("crash", call, context):
        ctypes.string_at(0)


def hang(call: str, context: ToolContext):
    with _recorded("hang", call, context):
        time.sleep(1000)
