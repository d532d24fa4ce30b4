"""`turnlog check`: find the mistakes in a workflow file or folder."""

import asyncio
import logging
import sys
from pathlib import Path
from typing import Annotated

import structlog
import typer

from turnlog.domain.errors import Invalid
from turnlog.toolbox.toolbox import Toolbox
from turnlog.workflow.loading.catalog import Workflow, read_workflows
from turnlog_cli.terminal import command_line, printable

app = command_line()


async def _import_mistakes(workflows: dict[str, Workflow]) -> list[str]:
    # A tool process that dies is reported as a mistake, so its log line would say it twice.
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
    try:
        async with Toolbox(workflows):
            return []
    except Invalid as error:
        return [error.error]


@app.command()
def check(path: Annotated[Path, typer.Argument(help="A workflow file, or a folder.")] = Path()) -> None:
    """Report every mistake with its file, line and remedy. Tools are imported; no tool or MCP server is called."""
    workflows, mistakes = read_workflows(path)
    if not workflows and not mistakes:
        raise Invalid("workflow.none", f"{path} holds no NAME.yaml or NAME/workflow.yaml. Start with `turnlog init`.")
    lines = [*map(str, sorted(set(mistakes))), *asyncio.run(_import_mistakes(workflows))]
    if lines:
        print(printable("\n".join(lines)), file=sys.stderr)
        raise typer.Exit(1)
    for name, workflow in workflows.items():
        print(f"{name}: no mistakes (version {workflow.definition.version})")
