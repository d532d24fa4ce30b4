"""What the tools of faulty_tools.py have done."""

from pathlib import Path
from typing import NamedTuple

import psutil

FAULTY_TOOLS = Path(__file__).with_name("faulty_tools.py").read_text()


class Effect(NamedTuple):
    key: str
    pid: int


def effects(folder, name):
    log = folder / "effects.log"
    lines = [line.split() for line in log.read_text().splitlines()] if log.exists() else []
    return [Effect(key, int(pid)) for tool, key, pid in lines if tool == name]


def has_ended(pid):
    """An orphan stays a zombie where nothing reaps it."""
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
