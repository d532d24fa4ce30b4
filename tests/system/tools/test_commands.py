import subprocess
import sys

import pytest


@pytest.fixture
def turnlog(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "turnlog_cli", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    return run


def test_check_lists_the_mistakes_of_files_and_of_imports(turnlog, tmp_path):
    (tmp_path / "a.yaml").write_text("agents:\n  helper: {instructions: Hi}\nsteps: [helpr]\n")
    (tmp_path / "b.yaml").write_text("agents:\n  helper: {instructions: Hi, tools: ['tools:act']}\nsteps: [helper]\n")
    (tmp_path / "tools.py").write_text("def act(): ...\nimport not_installed\n")
    checked = turnlog("check", ".")
    assert checked.returncode == 1
    first, second = checked.stderr.splitlines()
    assert first == "a.yaml:3: There is no agent 'helpr'. Did you mean 'helper'?"
    assert second.startswith(f"{tmp_path}/tools.py:2: The import failed")


def test_check_names_modules_that_end_their_process_at_import(turnlog, tmp_path):
    uses = ["crashes:one", "crashes:two", "sound:act", "exits:act"]
    (tmp_path / "a.yaml").write_text(f"agents:\n  helper: {{instructions: Hi, tools: {uses}}}\nsteps: [helper]\n")
    (tmp_path / "crashes.py").write_text("import ctypes\nctypes.string_at(0)\ndef one(): ...\ndef two(): ...\n")
    (tmp_path / "sound.py").write_text("def act(): ...\n")
    (tmp_path / "exits.py").write_text("import os\nos._exit(0)\ndef act(): ...\n")
    checked = turnlog("check", ".")
    assert (checked.returncode, checked.stdout) == (1, "")
    crashes, exits = [line for line in checked.stderr.splitlines() if line.startswith(str(tmp_path))]
    assert crashes.startswith(f"{tmp_path}/crashes.py:1: The import did not finish (it was killed by SIGSEGV)")
    assert exits.startswith(f"{tmp_path}/exits.py:1: The import did not finish (it exited with status 0)")


def test_check_fails_where_there_is_no_workflow(turnlog):
    checked = turnlog("check", ".")
    assert (checked.returncode, "holds no NAME.yaml" in checked.stderr) == (1, True)
