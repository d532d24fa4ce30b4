"""How much memory a tool process may use."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil
from pydantic import PositiveInt

from turnlog.settings import Environment

MB = 2**20


class ToolSettings(Environment):
    tool_memory_mb: PositiveInt | None = None
    """Set it to the megabytes of memory that one tool process may use."""


def memory_limit_mb() -> int:
    return ToolSettings.read().tool_memory_mb or min([psutil.virtual_memory().total, *cgroup_limits()]) // 2 // MB


def cgroup_limits(memberships: Path = Path("/proc/self/cgroup"), root: Path = Path("/sys/fs/cgroup")) -> Iterator[int]:
    """In bytes, of our cgroup and those above it, in either version of cgroups."""
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controllers, path = line.split(":", 2)
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents):
            with suppress(OSError, ValueError):  # There is no such file, or it says "max".
                yield int((root / controllers / group / name).read_text())
