"""turnlog as users get it, on throwaway loopback servers: three services, default settings, keys, fsync."""

import json
import os
import resource
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import aiohttp
import httpx2
import psutil

from tests.support.stack import Stack
from tests.support.waiting import eventually
from turnlog_cli.dev.servers import free_port

HERE = Path(__file__).parent


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def model_server(chunks, gap_ms, script="model_server.py"):
    port = free_port()
    command = [sys.executable, HERE / script, str(port), "--chunks", str(chunks), "--gap-ms", str(gap_ms)]
    with subprocess.Popen(command) as process:
        try:
            eventually(lambda: _listens(port))
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


@contextmanager
def deployment(chunks=200, gap_ms=0, workflows=None, model_script="model_server.py"):
    """A stack whose model is `model_script`, at `stack.model_url`."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    files = {"bench.yaml": (HERE / "workflows/bench.yaml").read_text(), **(workflows or {})}
    with tempfile.TemporaryDirectory() as directory, model_server(chunks, gap_ms, model_script) as url:
        model = {"OPENAI_BASE_URL": f"{url}/v1", "TURNLOG_MODEL": "agent", "TURNLOG_ROUTER_MODEL": "router"}
        with Stack(Path(directory), files, model) as stack:
            stack.model_url, stack.chunks = url, chunks
            yield stack


def model_stats(stack):
    return httpx2.get(f"{stack.model_url}/stats", trust_env=False).json()


def pids(stack):
    """Of the services that are alive, then of Postgres and NATS."""
    return [*(service.process.pid for service in stack.services if service.alive), stack.postgres.pid, stack.nats.pid]


def with_children(pids):
    roots = [psutil.Process(pid) for pid in pids]
    return [process for root in roots for process in (root, *root.children(recursive=True))]


def service_processes(stack):
    """The services, and the processes that run the workers' tools."""
    return with_children(pids(stack)[:-2])


def services_mb(stack):
    return sum(process.memory_full_info().pss for process in service_processes(stack)) / 2**20


def drive(stack, **options):
    """The figures of drive.py, given its options."""
    command = [sys.executable, HERE / "drive.py", stack.gateway.url, "--pids", ",".join(map(str, pids(stack)))]
    command += [f"--{name}={value}" for name, value in {"chunks": stack.chunks, **options}.items()]
    return json.loads(subprocess.check_output(command, env=os.environ | {"TURNLOG_API_KEY": stack.key}))


def cpu_ms(stack):
    """What the services, Postgres and NATS have used so far."""
    return 1000 * sum(sum(process.cpu_times()[:4]) for process in with_children(pids(stack)))


def client(stack, key=None):
    """An HTTP session for many requests at once."""
    connector, timeout = aiohttp.TCPConnector(limit=0), aiohttp.ClientTimeout(None)
    return aiohttp.ClientSession(
        headers={"X-Api-Key": key or stack.key}, connector=connector, timeout=timeout, raise_for_status=True
    )
