"""`turnlog chat`, in a pipe and on a terminal."""

import os
import re
import select
import signal
import subprocess
from contextlib import suppress

import pytest

from tests.support.api import Conversation
from tests.support.model import Cut, Status, Tools
from tests.support.stack import TURNLOG
from tests.support.waiting import eventually

HOSTILE = "\x1b]0;title\x07[red]red[/red] :smile:"


class Terminal:
    def __init__(self, arguments, environment, cwd):
        self._ours, theirs = os.openpty()
        ends = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        self.process = subprocess.Popen([*TURNLOG, "chat", *arguments], env=environment, cwd=cwd, **ends)
        os.close(theirs)
        self.raw, self._seen = b"", 0

    def expect(self, pattern):
        """Wait for it to show, after what was last expected."""

        def shown():
            with suppress(OSError):
                while select.select([self._ours], [], [], 0)[0] and (data := os.read(self._ours, 65536)):
                    self.raw += data
            return re.compile(pattern.encode()).search(self.raw, self._seen)

        match = eventually(shown)
        self._seen = match.end()
        return match[match.lastindex or 0].decode()

    def type(self, text):
        os.write(self._ours, text.encode())

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)
        print(self.raw)


@pytest.fixture
def settings(stack, model):
    return {"TURNLOG_URL": stack.gateway.url, "TURNLOG_API_KEY": stack.key, "TERM": "xterm", "LANG": "C.UTF-8"}


@pytest.fixture
def piped(stack, settings):
    return lambda *arguments, input="": stack.cli("chat", *arguments, input=input, **settings)


@pytest.fixture
def terminal(settings, tmp_path, request):
    def start(*arguments):
        request.addfinalizer((started := Terminal(arguments, settings, tmp_path)).close)
        return started

    return start


def test_a_pipe_gets_only_the_answer(piped, model):
    model.on("writer", Cut("Rome is"), f"Paris {HOSTILE}")
    done = piped("--workflow", "trip", input="\ufeffTwo\r\nlines\r\n")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == "Paris \ufffd]0;title\ufffd[red]red[/red] :smile:\n"
    assert model.calls[0].text == "Two\nlines"


def test_a_wait_for_the_provider_is_shown_in_a_pipe_and_on_a_terminal(piped, terminal, model):
    model.on("writer", Status(503, "no capacity"), "Paris", Status(503, "no capacity"), "Oslo")
    done = piped("Rome", "--workflow", "trip")
    assert (done.returncode, done.stdout) == (0, "Paris\n")
    assert "writer waits for the provider" in done.stderr and "no capacity" in done.stderr
    shown = terminal("Rome", "--workflow", "trip")
    shown.expect("writer waits for the provider")
    shown.expect("Oslo")


def test_a_failed_turn_is_named_on_standard_error(piped, model):
    model.on("writer", Status(400, "bad temperature"))
    done = piped("Rome", "--workflow", "trip")
    assert (done.returncode, done.stdout) == (1, "")
    assert "bad temperature" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "blank"),
        (["hi", "--workflow", "nope"], "no workflow 'nope'"),
        (["hi", "--conversation", "nope"], "no conversation 'nope'"),
        (["hi", "--url", "nowhere"], "must look like"),
    ],
)
def test_bad_input_gets_one_line(piped, arguments, cause):
    done = piped(*arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert cause in done.stderr


def test_an_approval_that_a_pipe_left_waiting_is_decided_on_a_terminal(piped, terminal, model):
    model.on("clerk", Tools(("refund", {"order": "A1"})), Tools(("refund", {"order": "A2"})), "All done.")
    left = piped("Refund", "--workflow", "shop")
    assert (left.returncode, left.stdout) == (3, "")

    chat = terminal(*left.stderr.split()[-2:])
    chat.expect(r"(?s)A1.*Approve\?")
    chat.type("y\n")
    chat.expect(r"(?s)A2.*Approve\?")
    chat.type("n\nOne is enough.\n")
    chat.expect(r"(?s)All done\..*> ")
    chat.type("\x04")

    assert chat.process.wait(30) == 0
    assert "refunded A1" in model.calls[-1].text
    assert "One is enough." in model.calls[-1].text


def test_each_running_agent_shows_its_text_as_text(terminal, model):
    held = model.hold("left", HOSTILE), model.hold("right", "Thinking")
    chat = terminal("go", "--workflow", "wide")
    chat.expect(r"(?s)left \d[^\n]*\[red\]red\[/red\] :smile:.*right \d[^\n]*Thinking")
    for call in held:
        call.release()
    chat.expect(r"(?s)Thinkingdone!.*Check it\.")
    assert chat.process.wait(30) == 0
    assert b"\x1b]" not in chat.raw


def test_ctrl_c_cancels_the_turn_and_the_chat_goes_on(terminal, model, api):
    held = model.hold("writer", "Day 1.\nDay")
    chat = terminal("--workflow", "trip")
    chat.expect(r"(?s)Plans \[bold\]trips.*> ")
    chat.type("Rome\n")
    chat.expect(r"Day 1\.")

    chat.process.send_signal(signal.SIGINT)

    chat.expect("(?s)ended as cancelled.*> ")
    eventually(lambda: held.disconnected)
    chat.type("Oslo\n")
    chat.expect("(?s)writer 2.*> ")
    chat.type("\x04")
    history = Conversation(api, chat.expect(r"--conversation (\S{36})")).read()["history"]
    assert [message["content"] for message in history] == ["Oslo", "writer 2"]
