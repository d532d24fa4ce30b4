"""Tools that misbehave, and innocent ones. A test copies this file into its folder as tools.py.

Each call records its effect in effects.log, and waits for files that the test makes.
"""

import asyncio
import ctypes
import os
import time
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from turnlog import ToolContext

HERE = Path(__file__).parent
_holding_the_gil = ctypes.PyDLL(None)


def _record(name, context):
    with open(HERE / "effects.log", "a") as effects:
        effects.write(f"{name} {context.idempotency_key or '-'} {os.getpid()}\n")


def _await_file(name):
    while not (HERE / name).exists():
        time.sleep(0.05)


def quick(context: ToolContext):
    _record("quick", context)
    return os.getpid()


def wait(context: ToolContext, until: str = "released"):
    _record("wait", context)
    _await_file(until)
    return "done"


async def wait_async(context: ToolContext):
    _record("wait_async", context)
    while not (HERE / "released").exists():
        await asyncio.sleep(0.05)
    return "done"


def hang(context: ToolContext):
    _record("hang", context)
    time.sleep(1000)


async def hang_loop(context: ToolContext):
    hang(context)


async def hang_in_executor(context: ToolContext):
    await asyncio.to_thread(hang, context)


def segfault(context: ToolContext):
    _record("segfault", context)
    ctypes.string_at(0)


def fork_and_exit(context: ToolContext):
    if os.fork() == 0:
        hang(context)
    _await_file("released")
    os._exit(3)


def allocate(context: ToolContext, megabytes: int):
    _record("allocate", context)
    held = b"x" * megabytes * 2**20
    time.sleep(1000)
    return len(held)


def hold_gil(context: ToolContext, seconds: int):
    _record("hold_gil", context)
    _holding_the_gil.sleep(seconds)
    return "done"


def _validate(fault):
    if fault == "segfault":
        ctypes.string_at(0)
    elif fault == "hang":
        time.sleep(1000)
    return fault


def validated(fault: Annotated[str, AfterValidator(_validate)]):
    return fault


def environment():
    return dict(os.environ)
