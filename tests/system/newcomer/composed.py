"""A Compose file's services as processes, since the tests have no Docker engine.

Commands and environments are those of `docker compose config`. Only what a container would have to itself is
replaced: host names and ports become loopback ones, and its folders become folders of the test.
"""

import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import asyncpg

from tests.support.forking import run_turnlog
from tests.support.postgres import Postgres
from tests.support.stack import Service
from tests.support.waiting import eventually
from turnlog_cli.dev.servers import free_port
from turnlog_cli.dev.servers.programs import nats_program

PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
SERVICES = ("gateway", "orchestrator", "agent-worker")


@cache
def compose_command():
    """None if version 2 or later is not installed."""
    for program, *arguments in (["docker", "compose"], ["docker-compose"]):
        if found := shutil.which(program, path=PATH):
            version = subprocess.run([found, *arguments, "version"], capture_output=True, text=True)
            if version.stdout.startswith("Docker Compose"):
                return [found, *arguments]
    return None


def read_config(folder):
    """It sees the folder's .env, and none of the tester's variables."""
    environment = {name: os.environ[name] for name in ("PATH", "HOME", "DOCKER_CONFIG") if name in os.environ}
    command = [*compose_command(), "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


class Composed:
    """`image` maps the folders that the image holds to folders here."""

    def __init__(self, project, directory, image):
        read = read_config(project)
        assert read.returncode == 0, read.stderr
        self.config = json.loads(read.stdout)
        self.services = self.config["services"]
        self._directory, self._image = directory, image
        self._ports = {name: free_port() for name in (*SERVICES, "migrate", "nats")}
        [published] = self.services["gateway"]["ports"]
        self.url = self._local("gateway", f"http://{published['host_ip']}:{published['target']}")

    def __enter__(self):
        with ExitStack() as self._exit:
            self._start_postgres()
            self._start_nats()
            migrated = self.run("migrate", self.services["migrate"]["command"])
            assert migrated.returncode == 0, migrated.stderr
            for service in [self._launch(name) for name in SERVICES]:
                service.ready()
            self._exit = self._exit.pop_all()
        return self

    def __exit__(self, *_):
        self._exit.close()

    def environment(self, name):
        variables = self.services[name]["environment"]
        return {key: self._local(name, value) for key, value in variables.items() if value is not None} | {"PATH": PATH}

    def run(self, name, arguments):
        return run_turnlog(arguments, self.environment(name), self._directory)

    def is_healthy(self, name):
        _, *command = (self._local(name, part) for part in self.services[name]["healthcheck"]["test"])
        return subprocess.run(command, env=self.environment(name)).returncode == 0

    def _local(self, name, text):
        mounted = {volume["target"]: volume["source"] for volume in self.services[name].get("volumes", ())}
        if folder := (self._image | mounted).get(text):
            return str(folder)
        places = {"0.0.0.0": "127.0.0.1", "@nats:4222": f"@127.0.0.1:{self._ports['nats']}"}
        text = re.sub(r"\b8000\b", str(self._ports[name]), text)
        if "@postgres/" in text:
            assert self.services[name]["networks"].keys() & self.services["postgres"]["networks"].keys()
            places["@postgres/"] = f"@127.0.0.1:{self._postgres.port}/"
        for inside, here in places.items():
            text = text.replace(inside, here)
        return text

    def _launch(self, name):
        arguments = [self._local(name, part) for part in self.services[name]["command"]]
        service = Service(arguments, self.environment(name), self._directory / f"{name}.log").launch()
        self._exit.callback(service.kill)
        return service

    def _start_postgres(self):
        """Postgres's image makes this user, and a database of the same name."""
        self._postgres = self._exit.enter_context(Postgres(self._directory / "postgres"))
        settings = self.services["postgres"]["environment"]

        async def set_up():
            connection = await asyncpg.connect(self._postgres.url)
            await connection.execute(f"CREATE DATABASE {settings['POSTGRES_USER']}")
            await connection.execute(
                f"ALTER ROLE {settings['POSTGRES_USER']} PASSWORD '{settings['POSTGRES_PASSWORD']}'"
            )
            await connection.close()

        asyncio.run(set_up())

    def _start_nats(self):
        service, file, log = self.services["nats"], self._directory / "nats.conf", self._directory / "nats.log"
        [config], [volume] = service["configs"], service["volumes"]
        content = self.config["configs"][config["source"]]["content"]
        content = content.replace(volume["target"], f'"{self._directory}/nats"').replace(":8222", f":{free_port()}")
        file.write_text(content)
        arguments = [file if part == config["target"] else part for part in service["command"]]
        address = ["--addr", "127.0.0.1", "--port", str(self._ports["nats"])]
        with log.open("w") as output:
            server = self._exit.enter_context(subprocess.Popen([nats_program(), *arguments, *address], stderr=output))
        self._exit.callback(server.kill)
        eventually(lambda: "Server is ready" in log.read_text() or server.poll() is not None)
        assert server.poll() is None, log.read_text()
