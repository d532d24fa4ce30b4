"""`turnlog init`: start a project."""

import os
import re
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from turnlog.domain.errors import Invalid
from turnlog.workflow.fields import NAME_PATTERN, NAME_RULE
from turnlog_cli.init.project import Files, deployment_files, development_files, workflow_files
from turnlog_cli.terminal import command_line, printable

app = command_line()


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="Its name is the workflow's name.")]) -> None:
    """Write a workflow with a tool and a test, and a Dockerfile and Compose file for it. Nothing is overwritten."""
    name = Path(os.path.abspath(folder)).name
    if not re.fullmatch(NAME_PATTERN, name):
        raise Invalid("init.bad_name", f"The folder names the workflow, and {name!r} cannot. {NAME_RULE}")
    files = workflow_files()
    _refuse_other_workflows(folder, files)
    notes = []

    files |= development_files(name)
    for file in _existing(folder, files):
        del files[file]
        notes.append(f"Kept your {file}." + (" See that it lists .env." if file == ".gitignore" else ""))

    # All or none: with the user's own .dockerignore, our Dockerfile could copy .env into the image.
    deployment = deployment_files(name)
    if taken := _existing(folder, deployment):
        notes.append(f"Wrote no requirements, Dockerfile or Compose file, since you have your own {', '.join(taken)}.")
    else:
        files |= deployment

    _write(folder, files)
    lines = [f"Wrote in {folder}:", "", *(f"  {file}" for file in files), "", *notes, "Next:", ""]
    print(printable("\n".join([*lines, *_next_steps(folder, name)])))


def _existing(folder: Path, files: Iterable[str]) -> list[str]:
    return [file for file in files if os.path.lexists(folder / file)]


def _refuse_other_workflows(folder: Path, files: Files) -> None:
    if taken := _existing(folder, [*files, "workflow.yml"]):
        raise Invalid("init.exists", f"{folder} already has {', '.join(taken)}. Choose another folder.")
    # A workflow.yaml would turn the folder's other YAML files from workflows into data.
    if others := sorted(file.name for file in folder.glob("[!._]*.y*ml")):
        raise Invalid(
            "init.exists", f"{folder} already has {others[0]}. Choose a new folder, such as {folder}/support."
        )


def _write(folder: Path, files: Files) -> None:
    try:
        for file in files:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
        for file, content in files.items():
            with (folder / file).open("xb") as target:
                target.write(content)
    except OSError as error:
        raise Invalid("init.unwritable", f"{error.filename} cannot be written: {error.strerror}.") from None


def _next_steps(folder: Path, name: str) -> list[str]:
    steps = {
        "turnlog dev --workflows .": "serve it, and reload it as you edit",
        f"turnlog chat --workflow {name}": "talk to it, from another terminal",
        "turnlog check .": "find mistakes",
        "pytest .": "test it, if you have pytest",
    }
    width = max(map(len, steps))
    enter = [] if folder.samefile(".") else [f"  cd {shlex.quote(str(folder))}"]
    return [*enter, *(f"  {command:<{width}}  # {purpose}" for command, purpose in steps.items())]
