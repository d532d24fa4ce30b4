"""The files of a new project."""

import re
from importlib.resources import files
from io import BytesIO

from ruamel.yaml import YAML

from turnlog.workflow.editor_schema import editor_schema
from turnlog_cli.init.wheel import installed_wheel

Files = dict[str, bytes]


def workflow_files() -> Files:
    return {
        "workflow.yaml": _starter("workflow.yaml"),
        "tools.py": _starter("tools.py"),
        "workflow.schema.json": editor_schema().encode(),
    }


def development_files(name: str) -> Files:
    # pytest refuses two test modules of one name, and a folder of workflows may hold several projects.
    return {
        f"test_{name.replace('-', '_')}.py": _starter("test_workflow.py"),
        ".gitignore": _starter("gitignore"),
        ".env.example": _starter("env.example"),
    }


def deployment_files(name: str) -> Files:
    wheel_name, wheel = installed_wheel()
    return {
        "requirements.txt": _starter("requirements.txt", wheel=wheel_name),
        f"vendor/{wheel_name}": wheel,
        "Dockerfile": _starter("Dockerfile", name=name),
        ".dockerignore": _starter("dockerignore"),
        "docker-compose.yml": _compose_file(name),
    }


def _starter(file: str, **blanks: str) -> bytes:
    content = (files("turnlog_cli.init") / "starter" / file).read_bytes()
    for blank, value in blanks.items():
        content = content.replace(f"<{blank}>".encode(), value.encode())
    return content


def _compose_file(name: str) -> bytes:
    """The repository's own, to which the starter links, but with the workflow in the image and not mounted."""
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 200
    yaml.indent(sequence=4, offset=2)
    compose = yaml.load(_starter("docker-compose.yml"))
    # Docker's names are lower case, with single separators inside.
    docker_name = "-".join(re.findall("[a-z0-9]+", name.lower()))
    compose["name"] = docker_name
    compose["x-image"]["image"] = f"{docker_name}:local"
    compose["x-service"]["volumes"] = []
    compose["x-common"]["TURNLOG_WORKFLOWS"] = f"/app/{name}"
    compose["x-common"]["TURNLOG_BUNDLED"] = "${TURNLOG_BUNDLED:-false}"
    written = BytesIO()
    yaml.dump(compose, written)
    return written.getvalue()
