"""Finds the command that was typed and imports only its module."""

import gc
import importlib
import sys
from types import ModuleType

COMMANDS = {
    "dev": ("dev.command", "Run everything on this machine."),
    "chat": ("chat", "Talk to a workflow in the terminal."),
    "init": ("init.command", "Start a project: a workflow, its test and its deployment."),
    "check": ("check", "Validate a workflow file or folder."),
    "migrate": ("migrate", "Bring the database schema and the NATS streams up to date."),
    "gateway": ("gateway", "Run a gateway."),
    "orchestrator": ("orchestrator", "Run an orchestrator."),
    "worker": ("worker", "Run a worker."),
    "keys": ("keys", "Create, list and revoke API keys."),
    "webhooks": ("webhooks", "Add, list and remove webhooks, and see their deliveries."),
    "status": ("status", "Show queue depth and workers for each agent."),
    "turns": ("turns", "List turns, with their age and what they await."),
    "cancel": ("cancel", "End a conversation's unfinished turn."),
    "log": ("log", "Show, export and import the event log; print prompts."),
    "usage": ("usage", "Sum up model calls, tokens and cost."),
    "rerun": ("rerun.command", "Run recorded turns on changed workflow files."),
    "replay": ("replay", "Rebuild or check the projections from the log."),
    "erase": ("erase", "Erase everything of an owner or an end user."),
}
_NOT_FOR_SERVICES = {
    "gateway": ("rich", "greenlet", "aiohttp"),
    "orchestrator": ("rich", "greenlet", "uvicorn", "aiohttp"),
    "worker": ("rich", "greenlet", "uvicorn"),
}
"""Other libraries load these if they can, for features that few use or none: 5 to 12 MB in each service."""


def _overview() -> str:
    lines = [f"  {name:<14}{summary}" for name, (_, summary) in COMMANDS.items()]
    return "\n".join(["Usage: turnlog COMMAND [--help]", "", *lines])


def _import(module: str) -> ModuleType:
    """Imports make many objects and little garbage, so the collector leaves them alone, also at exit."""
    gc.disable()
    unwanted = _NOT_FOR_SERVICES.get(module, ())
    sys.modules.update(dict.fromkeys(unwanted))  # type: ignore[arg-type]  # Importing a name that is None here fails.
    try:
        return importlib.import_module(f"turnlog_cli.{module}")
    finally:
        for name in unwanted:
            del sys.modules[name]
        gc.freeze()
        gc.enable()


def _run(name: str, arguments: list[str]) -> None:
    from dotenv import load_dotenv

    from turnlog.domain.errors import TurnlogError
    from turnlog_cli.terminal import printable

    try:
        load_dotenv(".env", encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        sys.exit(f"turnlog: .env cannot be read as UTF-8 text: {error}")
    try:
        _import(COMMANDS[name][0]).app(arguments, prog_name=f"turnlog {name}")
    except TurnlogError as error:
        sys.exit(f"turnlog: {printable(error.error)}")


def main() -> None:
    name, *arguments = sys.argv[1:] or ["--help"]
    if name in COMMANDS:
        _run(name, arguments)
    elif name in ("--help", "-h"):
        print(_overview())
    elif name == "--version":
        from importlib.metadata import version

        print(version("turnlog"))
    else:
        print(f"turnlog: there is no command {name!r}.\n\n{_overview()}", file=sys.stderr)
        sys.exit(2)
