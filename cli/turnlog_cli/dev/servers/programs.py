"""Finds the installed server programs."""

import glob
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from turnlog.domain.errors import Unavailable

_POSTGRES_FOLDERS = (
    "/usr/lib/postgresql/*/bin",
    "/opt/homebrew/opt/postgresql*/bin",
    "/usr/local/opt/postgresql*/bin",
    "/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
    "/usr/pgsql-*/bin",
)
_NATS_FOLDERS = ("/usr/sbin", "/opt/homebrew/bin", "/usr/local/bin", "/home/linuxbrew/.linuxbrew/bin")


def postgres_folder(major: int | None) -> Path:
    """The folder with the programs of that major version, or of any that is supported."""
    packaged = [folder for pattern in _POSTGRES_FOLDERS for folder in sorted(glob.glob(pattern), reverse=True)]
    for program, (found, _) in _installed("postgres", [*packaged, *os.get_exec_path()]):
        if found == major or (major is None and found >= 15):
            return program.resolve().parent
    if major:
        raise _missing(f"Postgres {major}, which wrote this data,", f"postgresql-{major}", f"postgresql@{major}")
    raise _missing("Postgres 15 or later", "postgresql", "postgresql@17")


def nats_program() -> Path:
    for program, version in _installed("nats-server", [*os.get_exec_path(), *_NATS_FOLDERS]):
        if version >= (2, 9):
            return program
    raise _missing("nats-server 2.9 or later", "nats-server", "nats-server")


def _installed(name: str, folders: list[str]) -> Iterator[tuple[Path, tuple[int, int]]]:
    for folder in folders:
        program = Path(folder, name).absolute()
        if os.access(program, os.X_OK):
            answer = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
            if version := re.search(r"(\d+)(?:\.(\d+))?", answer):
                yield program, (int(version[1]), int(version[2] or 0))


def _missing(what: str, apt: str, brew: str) -> Unavailable:
    sudo = "sudo " if os.geteuid() else ""
    line = f"brew install {brew}" if sys.platform == "darwin" else f"{sudo}apt-get install {apt}"
    return Unavailable("dev.program_missing", f"{what} is not installed. Install it with: {line}")
