"""The services of `turnlog dev`: starting them, reloading workflows, and stopping."""

import signal
import time

from turnlog.domain.errors import Invalid, TurnlogError, Unavailable
from turnlog_cli.dev.environment import without_database, without_provider_keys
from turnlog_cli.dev.migrated import MigrationMark
from turnlog_cli.dev.screen import say
from turnlog_cli.dev.servers import free_port
from turnlog_cli.dev.service import Service
from turnlog_cli.dev.sources import Files, Sources
from turnlog_cli.dev.supervisor import Supervisor

_START_SECONDS = 120
_SIGNAL_GAP_SECONDS = 0.1  # Two signals at once would arrive as one.
_STOP_SECONDS = 3


class Stack:
    def __init__(self, supervisor: Supervisor, addresses: dict[str, str], sources: Sources | None) -> None:
        self._supervisor, self._addresses, self._sources = supervisor, addresses, sources
        self._services: list[Service] = []
        self._workers: list[Service] = []
        self._demo_settings: dict[str, str] = {}

    def start(self, port: int, workers: int, demo: bool, migrated: MigrationMark) -> None:
        """Starting is mostly Python imports, so everything that can start at once does."""
        check = self._check(self._sources.valid) if self._sources else None
        migrate = None if migrated.current else self._launch("migrate", ["turnlog_cli", "migrate"])
        if demo:
            self._launch_demo()
        self._workers = [self._launch_worker() for _ in range(workers)]
        if migrate:
            self._await_success(migrate)
            migrated.set()
        command = ["turnlog_cli", "gateway", "--host", "127.0.0.1", "--port", str(port), "--no-auth"]
        self._gateway = self._launch("gateway", command)
        self._launch("orchestrator", ["turnlog_cli", "orchestrator"])
        if check:
            self._await_success(check)
        self._await_ready(self._services)

    def serve(self) -> None:
        while True:
            self._supervisor.wait(lambda: False, 0.2, every=0.25)
            self._forget([old for old in self._services if old.retiring and not old.alive])
            if self._sources and (files := self._sources.change()) is not None:
                self._take_up(self._sources, files)

    def stop(self) -> None:
        """The demo model goes last, or the calls that workers are handing back would be recorded as failures."""
        self._forget([service for service in self._services if not service.ready()])
        first = [service for service in self._services if service.name != "demo model"]
        for service in first:
            service.child.process.terminate()
        time.sleep(_SIGNAL_GAP_SECONDS)
        for service in first:
            service.child.process.terminate()  # The second signal: hand back what is unfinished.
        deadline = time.monotonic() + _STOP_SECONDS
        while any(service.alive for service in first) and time.monotonic() < deadline:
            time.sleep(0.01)
        self._forget(self._services)

    def _take_up(self, sources: Sources, files: Files) -> None:
        """A change that another overtakes is dropped without a word: its mistakes may be gone."""
        say("The files have changed. Reloading...")
        try:
            if check := self._check(files):
                self._await_success(check)
            if not sources.overtaken(files):
                self._reload(sources, files)
        except TurnlogError as error:
            if not sources.overtaken(files):
                say(f"{error.error}\nStill serving the earlier workflows, but tools may fail until you correct this.")

    def _reload(self, sources: Sources, files: Files) -> None:
        before, sources.valid = sources.valid, files
        fresh = [self._launch_worker() for _ in self._workers]
        try:
            self._await_ready(fresh)
        except TurnlogError:
            sources.valid = before
            self._forget(fresh)
            raise
        if sources.overtaken(files):  # The gateway would read files that nothing has checked.
            sources.valid = before
            self._retire(fresh)
            return
        self._retire(self._workers)
        self._workers = fresh
        # Last, so that no turn starts on a new definition while only old workers take its jobs.
        if self._gateway.environment["TURNLOG_WORKFLOWS"] == str(sources.folder):
            self._gateway.child.process.send_signal(signal.SIGHUP)
        else:
            self._gateway.child.stop(signal.SIGTERM, _STOP_SECONDS)
            self._gateway.start()
            self._supervisor.wait(self._gateway.ready, _STOP_SECONDS)
        say("Workflows reloaded.")

    def _retire(self, workers: list[Service]) -> None:
        for worker in workers:
            self._supervisor.release(worker)
            worker.retiring = True
            worker.child.process.terminate()

    def _check(self, files: Files) -> Service | None:
        """`turnlog check` refuses a folder with no workflow, but here one can come later."""
        if not self._sources or all(path.suffix == ".py" for path in files):
            return None
        return self._launch("check", ["turnlog_cli", "check", str(self._sources.folder)])

    def _launch_demo(self) -> None:
        port = free_port()
        self._launch("demo model", ["turnlog_cli.dev.demo", "--port", str(port)], port)
        self._demo_settings = {
            "TURNLOG_PROVIDER": "demo",
            "TURNLOG_PROVIDER_DEMO_BASE_URL": f"http://127.0.0.1:{port}/v1",
            "TURNLOG_PROVIDER_DEMO_MODEL": "demo",
            "TURNLOG_PROVIDER_DEMO_PRICES": '{"*": {"input": 0, "output": 0}}',
            "TURNLOG_MODEL": "",
            "TURNLOG_ROUTER_MODEL": "",
        }

    def _launch_worker(self) -> Service:
        return self._launch("worker", ["turnlog_cli", "worker"])

    def _launch(self, name: str, command: list[str], port: int | None = None) -> Service:
        def environment() -> dict[str, str]:
            settings = {
                **self._addresses,
                "TURNLOG_WORKFLOWS": str(self._sources.last_valid()) if self._sources else "",
            }
            if name in ("worker", "check"):  # They run the user's tool code.
                return without_database({**settings, **self._demo_settings, "TURNLOG_UNDER_DEV": "1"})
            return without_provider_keys(settings)

        self._services.append(Service(name, command, port, environment))
        return self._services[-1]

    def _await_success(self, job: Service) -> None:
        ended = self._supervisor.wait(lambda: not job.alive, _START_SECONDS)
        self._forget([job])
        if not ended:
            raise Unavailable("dev.job_stuck", f"`turnlog {job.name}` did not end within {_START_SECONDS} s.")
        if job.child.process.returncode:
            raise Invalid("dev.job_failed", job.last_words() or f"`turnlog {job.name}` failed.")

    def _await_ready(self, services: list[Service]) -> None:
        waiting = list(services)

        def settled() -> bool:
            waiting[:] = [service for service in waiting if not service.ready()]
            return not waiting or not all(service.alive for service in waiting)

        self._supervisor.wait(settled, _START_SECONDS)
        if waiting:
            failed = min(waiting, key=lambda service: service.alive)
            raise Unavailable("dev.service_failed", f"The {failed.name} did not start.\n{failed.last_words()}")
        for service in services:
            service.show()
            self._supervisor.keep(service)

    def _forget(self, services: list[Service]) -> None:
        for service in services:
            service.kill()
        self._services = [service for service in self._services if service not in services]
