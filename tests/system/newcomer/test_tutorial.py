"""docs/tutorial.md, from top to bottom. test_compose.py has its last section."""

import os
import pty
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.doc_examples import DOCS, example, examples
from tests.system.dev.user import Dev, user_environment

PAGE = "tutorial.md"


def code(heading, language="sh"):
    return example(PAGE, heading, language).code


def append(file, text):
    file.write_text(f"{file.read_text()}\n\n{text}")


def terminal(script, folder, typed="", **variables):
    """What the script printed. It must succeed."""
    keyboard, stdin = pty.openpty()
    os.write(keyboard, typed.encode())
    options = {"cwd": folder, "env": user_environment(folder, **variables), "stdin": stdin, "timeout": 600}
    done = subprocess.run(["bash", "-ec", script], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
    os.close(keyboard)
    os.close(stdin)
    assert done.returncode == 0, done.stdout.decode()
    return done.stdout.decode()


def follow(home, programs):
    project = home / "shop"
    # The plugins of turnlog's own tests are slow to load, and a newcomer has none.
    variables = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    assert "1 passed" in terminal(code("Start a project"), home, **variables)

    turnlog, command, *arguments = shlex.split(code("Serve it"))
    assert command == "dev"
    with Dev(project, *arguments, turnlog=[programs / turnlog]) as dev:
        variables["TURNLOG_URL"] = dev.ready().url
        assert f"turnlog chat --url {dev.url} --workflow shop\n" in dev.output
        assert [each["name"] for each in dev.http.get("/api/workflows").json()] == ["shop", "travel", "blog", "panel"]
        hint, _, result = terminal(code("Talk to it"), project, **variables).partition("The call gave:")
        assert "call find_order {" in hint and "shipped" not in hint and "shipped" in result

        heading, workflow = "Add a tool that needs approval", project / "workflow.yaml"
        append(project / "tools.py", code(heading, "python"))
        workflow.write_text(re.sub(r" *tools: .*\n", code(heading, "yaml"), workflow.read_text()))
        dev.says("Workflows reloaded.")
        printed = terminal(code(heading), project, typed="y\n", **variables)
        assert re.search("shop: no mistakes.*Approve.*Refunded: A field guide", printed, re.DOTALL), printed

    append(project / "test_shop.py", code("Test it", "python"))
    assert "2 passed" in terminal(code("Test it"), project, **variables)


def test_with_this_turnlog(tmp_path):
    follow(tmp_path, Path(sys.executable).parent)


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_with_its_own_install(tmp_path):
    (tmp_path / "turnlog").symlink_to(DOCS.parent)
    terminal(code("Install"), tmp_path, **{**os.environ, "HOME": str(tmp_path)})
    (tmp_path / "turnlog").unlink()
    follow(tmp_path, tmp_path / ".venv/bin")


def test_no_section_with_an_example_is_left_out():
    tested = ["Install", "Start a project", "Serve it", "Talk to it", "Add a tool that needs approval", "Test it"]
    assert list(dict.fromkeys(each.heading for each in examples(PAGE))) == [*tested, "Deploy it"]
