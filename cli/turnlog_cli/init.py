"""`turnlog init`: start a workflow folder."""

import os
import re
import shlex
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from turnlog.domain.errors import Invalid
from turnlog.workflow.editor_schema import editor_schema
from turnlog.workflow.fields import NAME_PATTERN, NAME_RULE
from turnlog_cli.terminal import command_line, printable

app = command_line()


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="Its name is the workflow's name.")]) -> None:
    """Write a small working workflow with one tool. Nothing is overwritten."""
    name = Path(os.path.abspath(folder)).name
    if not re.fullmatch(NAME_PATTERN, name):
        raise Invalid("init.bad_name", f"The folder names the workflow, and {name!r} cannot. {NAME_RULE}")
    starter = files("turnlog_cli") / "starter"
    contents = {file: (starter / file).read_bytes() for file in ("workflow.yaml", "tools.py")}
    contents["workflow.schema.json"] = editor_schema().encode()
    if taken := [file for file in (*contents, "workflow.yml") if os.path.lexists(folder / file)]:
        raise Invalid("init.exists", f"{folder} already has {', '.join(taken)}. Choose another folder.")
    # A workflow.yaml would turn the folder's other YAML files from workflows into data.
    if others := sorted(file.name for file in folder.glob("[!._]*.y*ml")):
        raise Invalid(
            "init.exists", f"{folder} already has {others[0]}. Choose a new folder, such as {folder}/support."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for file, content in contents.items():
            with (folder / file).open("xb") as target:
                target.write(content)
    except OSError as error:
        raise Invalid("init.unwritable", f"{error.filename} cannot be written: {error.strerror}.") from None
    path = shlex.quote(str(folder))
    steps = {
        f"turnlog dev --workflows {path}": "serve it, and reload it as you edit",
        f"turnlog chat --workflow {name}": "talk to it, from another terminal",
        f"turnlog check {path}": "find mistakes",
    }
    width = max(map(len, steps))
    lines = [f"  {command:<{width}}  # {purpose}" for command, purpose in steps.items()]
    print(printable("\n".join([f"Wrote {', '.join(contents)} in {folder}. Next:", "", *lines])))
