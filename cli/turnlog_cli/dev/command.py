"""`turnlog dev`: everything on this machine."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer

from turnlog.domain.errors import Conflict, Invalid
from turnlog.settings import WorkflowSettings
from turnlog_cli.dev.environment import addresses
from turnlog_cli.dev.migrated import MigrationMark
from turnlog_cli.dev.private import private_folder, try_lock
from turnlog_cli.dev.running import announced, default_data
from turnlog_cli.dev.screen import banner, say
from turnlog_cli.dev.servers import Nats, Postgres
from turnlog_cli.dev.servers.ports import check_port
from turnlog_cli.dev.sources import Sources
from turnlog_cli.dev.stack import Stack
from turnlog_cli.dev.supervisor import Stopped, Supervisor
from turnlog_cli.terminal import command_line
from turnlog_worker.model.providers import Providers

app = command_line()


@app.command()
def dev(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The gateway's port, on loopback.")] = 8000,
    data: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where data is kept. [default: TURNLOG_DATA, or ~/.local/share/turnlog]"),
    ] = None,
    workflows: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Your workflows, served beside the bundled ones and reloaded.")
    ] = None,
    workers: Annotated[int, typer.Option(min=1, max=64, help="Worker processes.")] = 1,
    ephemeral: Annotated[bool, typer.Option("--ephemeral", help="Start empty, and keep nothing.")] = False,
) -> None:
    """Run private Postgres and NATS servers, the gateway, an orchestrator and workers. No API key is needed."""
    if ephemeral and data:
        raise Invalid("dev.options", "--ephemeral keeps no data, so it cannot be used with --data.")
    workflows = workflows or WorkflowSettings.read().workflows
    if workflows and not os.path.isdir(workflows := Path(os.path.abspath(workflows.expanduser()))):
        raise Invalid("dev.workflows", f"{workflows} is not a folder. `turnlog init DIR` starts a project.")
    model = _configured_model()
    supervisor = Supervisor()
    with suppress(Stopped), ExitStack() as running:
        if ephemeral:
            data = Path(running.enter_context(tempfile.TemporaryDirectory(prefix="turnlog-")))
        data = (data or default_data()).expanduser()
        with _blaming("--data", f"Data cannot be kept in {data}"):
            data = running.enter_context(_claimed(data))
            with _blaming("--port", f"Port {port} cannot be used"):
                check_port(port)
            say("Starting turnlog...")
            postgres, nats = Postgres(data / "postgres"), Nats(data / "nats")
            for server in (nats, postgres):
                supervisor.keep(running.enter_context(server))
            servers = addresses(postgres.url, nats.url)
            running.enter_context(announced(data, servers))
            copies = running.enter_context(_scratch(data / "last-valid-workflows"))
        stack = Stack(supervisor, servers, Sources(workflows, copies) if workflows else None)
        running.callback(stack.stop)
        stack.start(port, workers, demo=model is None, migrated=MigrationMark(postgres))
        say(banner(port, model, workflows, data, ephemeral))
        stack.serve()


def _configured_model() -> str | None:
    provider = Providers.from_environment(os.environ).get(None)
    if provider is None:
        return None
    return f"{provider.model or 'none chosen (set TURNLOG_MODEL)'} from {provider.name} at {provider.address}"


@contextmanager
def _blaming(option: str, problem: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"{error.strerror} ({error.filename})" if error.filename else error.strerror or error
        raise Invalid("dev.options", f"{problem}: {cause}. Choose another with {option}.") from None


@contextmanager
def _claimed(data: Path) -> Iterator[Path]:
    data = private_folder(data)
    if (lock := try_lock(data)) is None:
        raise Conflict(
            "dev.data_in_use",
            f"Another `turnlog dev` is using {data}. Stop it, or start this one with --data DIR or --ephemeral.",
        )
    try:
        yield data
    finally:
        os.close(lock)


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    try:
        yield private_folder(folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
