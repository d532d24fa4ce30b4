"""What `turnlog init` writes, and what it leaves alone."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.support.forking import run_turnlog

ROOT = Path(__file__).parents[3]


@pytest.fixture
def init(tmp_path):
    return lambda folder: run_turnlog(["init", folder], {"PATH": os.environ["PATH"]}, tmp_path)


def contents(folder):
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def write(folder, *names):
    folder.mkdir()
    for name in names:
        (folder / name).write_text("mine")


def test_the_workflow_names_its_schema_and_the_next_steps_name_the_workflow(init, tmp_path):
    printed = init("my flows/My-shop").stdout
    assert "  cd 'my flows/My-shop'\n  turnlog dev --workflows . " in printed and "--workflow My-shop" in printed
    files = contents(tmp_path / "my flows/My-shop")
    assert b"$schema=workflow.schema.json" in files["workflow.yaml"]
    assert files["workflow.schema.json"] == (ROOT / "docs/workflow.schema.json").read_bytes()
    assert b"image: my-shop:local" in files["docker-compose.yml"]


@pytest.mark.parametrize("mine", ["tools.py", "workflow.yml", "other.yaml"])
def test_nothing_is_written_beside_another_workflow(init, tmp_path, mine):
    write(tmp_path / "shop", mine)
    refused = init("shop")
    assert (refused.returncode, f"already has {mine}" in refused.stderr) == (1, True)
    assert contents(tmp_path / "shop") == {mine: b"mine"}


def test_the_users_other_files_are_kept_and_no_dockerfile_relies_on_them(init, tmp_path):
    mine = [".gitignore", ".dockerignore", "test_shop.py"]
    write(tmp_path / "shop", *mine)
    printed = init("shop").stdout
    assert "Kept your .gitignore" in printed and "you have your own .dockerignore" in printed
    files = contents(tmp_path / "shop")
    assert [files[name] for name in mine] == [b"mine"] * 3
    assert "workflow.yaml" in files and "Dockerfile" not in files


def test_a_folder_that_cannot_name_a_workflow_is_not_made(init, tmp_path):
    assert "'my shop' cannot" in init("my shop").stderr
    assert list(tmp_path.iterdir()) == []


def unpacked(wheel):
    """Without what differs between two builders, and the README, which an editable install does not keep current."""
    info = "-".join(wheel.name.split("-")[:2]) + ".dist-info"
    with ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    del files[f"{info}/WHEEL"]
    hashes = {line for line in files[f"{info}/RECORD"].splitlines() if not line.startswith(info.encode())}
    needs = {line for line in files[f"{info}/METADATA"].splitlines() if line.startswith(b"Requires-")}
    return files | {f"{info}/RECORD": hashes, f"{info}/METADATA": needs}


def test_the_wheel_holds_every_source_file_and_a_project_requires_the_same_wheel(init, tmp_path):
    """It is built from only what .dockerignore lets through, as in the repository's image."""
    context = tmp_path / "context"
    context.mkdir()
    for name in (line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")):
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, context / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, context)
    subprocess.run([sys.executable, "-m", "hatchling", "build", "--target", "wheel"], cwd=context, check=True)
    [wheel] = context.glob("dist/*.whl")
    built = unpacked(wheel)

    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    folders = [context / package for package in build["targets"]["wheel"]["packages"]]
    sources = {f"{folder.name}/{name}" for folder in folders for name in contents(folder)}
    assert sources - built.keys() == set() and "turnlog_gateway/web/index.html" in sources

    init("shop")
    lines = (tmp_path / "shop/requirements.txt").read_text().splitlines()
    assert [line for line in lines if line and not line.startswith("#")] == [f"./vendor/{wheel.name}"]
    vendored = unpacked(tmp_path / "shop/vendor" / wheel.name)
    assert [name for name in built | vendored if built.get(name) != vendored.get(name)] == []


def test_git_takes_no_secret_or_backup_from_a_project_or_a_clone(init, tmp_path):
    init("shop")
    secrets = [".env", ".env.production", "tools/.env.local", "tls.key", "tls.pem", "turnlog.sql"]
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path, check=True)
    for rules in (tmp_path / "shop/.gitignore", ROOT / ".gitignore"):
        command = ["git", "-c", f"core.excludesFile={rules}", "check-ignore", ".env.example", *secrets]
        assert subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout.split() == secrets
