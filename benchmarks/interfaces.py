"""Times each interface on a small and a large input, with a model that answers at once.

python -m benchmarks.interfaces
"""

import subprocess
import tempfile
import uuid
from pathlib import Path

import httpx2

from benchmarks.scale import median_ms
from benchmarks.seed_logs import seed
from tests.support.api import Conversation, ok
from tests.support.model import Tools
from tests.support.stack import TURNLOG, Stack
from tests.support.waiting import eventually
from turnlog_cli.dev.servers import free_port


def _parallel(count):
    names = [f"a{n}" for n in range(count)]
    agents = ", ".join(f"{name}: {{instructions: {name}}}" for name in names)
    return f"agents: {{{agents}}}\nsteps: [{{parallel: [{', '.join(names)}]}}]\nresult: a0\n"


WORKFLOWS = {
    "chat.yaml": "agents: {a: {instructions: a}}\nsteps: [a]\nproduces: reply\n",
    "wide2.yaml": _parallel(2),
    "wide20.yaml": _parallel(20),
    "looper/workflow.yaml": """
        agents: {a: {instructions: a, tools: ["tools:echo"]}}
        steps: [a]
        limits: {tool_rounds: 99}
    """,
    "looper/tools.py": 'def echo(text: str) -> str:\n    """Echo."""\n    return text\n',
}
SMALL, LARGE = "word " * 20, "word " * 20_000


def row(title, sizes, action, times=15):
    figures = [f"{label}: {median_ms(lambda size=size: action(size), times):,.1f} ms" for label, size in sizes.items()]
    print(f"| {title} | {' | '.join(figures)} |", flush=True)


def turns(stack):
    api, model, texts = stack.api, stack.model, {"100 B": SMALL, "100 kB": LARGE}

    def echoed(path, body):
        def action(text):
            model.default = text
            calls = len(model.calls)
            api.post(path(), json=body(text)).raise_for_status()
            assert len(model.calls) == calls + 1

        return action

    def said(text):
        return [{"id": "1", "role": "user", "content": text}]

    def run_input(text):
        return {"threadId": str(uuid.uuid4()), "runId": "1", "messages": said(text), "tools": [], "context": []}

    def ui_chat(text):
        message = {"id": "1", "role": "user", "parts": [{"type": "text", "text": text}]}
        return {"id": str(uuid.uuid4()), "messages": [message]}

    def tool_call(text):
        called = {"name": "chat", "arguments": {"message": text}}
        return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": called}

    for title, end in (("Blocking POST", "messages"), ("SSE", "messages/stream")):
        paths = iter([f"{api.conversation('chat').path}/{end}" for _ in range(30)])
        row(f"{title}, message and answer", texts, echoed(paths.__next__, lambda text: {"message": text}))
    for title, stream in (("Chat Completions", False), ("Chat Completions, streamed", True)):
        body = {"model": "chat", "stream": stream}
        row(
            title,
            texts,
            echoed(lambda: "/v1/chat/completions", lambda text, body=body: body | {"messages": said(text)}),
        )
    row("AG-UI", texts, echoed(lambda: "/agui/chat", run_input))
    row("AI SDK", texts, echoed(lambda: "/ai-sdk/chat", ui_chat))
    api.headers["Accept"] = "application/json, text/event-stream"
    row("MCP", texts, echoed(lambda: "/mcp", tool_call))

    def run(workflow):
        turn = ok(api.post("/api/runs", json={"workflow": workflow, "message": "go"}))
        assert turn["success"], turn["error"]
        return turn

    def tool_loop(rounds):
        model.on("a", *[Tools(("echo", {"text": SMALL}))] * rounds)
        return run("looper")

    model.default = SMALL
    row("Parallel agents", {"2": "wide2", "20": "wide20"}, run)
    row("Tool loop", {"1 round": 1, "50 rounds": 50}, tool_loop)

    def resume(turn):
        with Conversation(api, turn["conversationId"]).follow(turn["turnId"], "3.0") as events:
            assert list(events)[-1].name == "complete"

    row("Resuming an ended turn", {"1 round": tool_loop(1), "50 rounds": tool_loop(50)}, resume)


def stored(stack):
    lengths = {"5 turns": 5, "500 turns": 500}
    ids = {label: stack.with_database(lambda db, n=n: seed(db, "acme", 1, n))[0] for label, n in lengths.items()}
    row("Reading a conversation", ids, lambda id_: ok(stack.api.get(f"/api/conversations/{id_}")))
    row("A page of turns", ids, lambda id_: ok(stack.api.get(f"/api/conversations/{id_}/turns")))
    row("Fork", ids, lambda id_: ok(stack.api.post(f"/api/conversations/{id_}/fork"), 201), times=5)
    row("`turnlog log export`", ids, lambda id_: stack.cli("log", "export", id_).check_returncode(), times=3)
    row("`turnlog replay`", ids, lambda id_: stack.cli("replay", id_).check_returncode(), times=3)


def _is_ready(url):
    try:
        return all(
            workflow["ready"] for workflow in httpx2.get(f"{url}/api/workflows", trust_env=False, verify=False).json()
        )
    except httpx2.TransportError:
        return False


def commands(directory):
    row(
        "`turnlog --help`",
        {"overview": [], "`chat`": ["chat"]},
        lambda name: subprocess.check_output([*TURNLOG, *name, "--help"]),
    )
    started = []

    def dev():
        port = free_port()
        command = [*TURNLOG, "dev", "--data", directory / "dev", "--port", str(port)]
        started.append(
            subprocess.Popen(command, cwd=directory, env={"PATH": "/usr/bin:/bin"}, stdout=subprocess.DEVNULL)
        )
        eventually(lambda: _is_ready(f"http://127.0.0.1:{port}"))

    figures = []
    for label in ("first start", "later"):
        try:
            figures.append(f"{label}: {median_ms(dev, 1):,.0f} ms")
        finally:
            started[-1].terminate()
            started[-1].wait()
    print(f"| `turnlog dev`, until it can take a turn | {' | '.join(figures)} |")


def main():
    with tempfile.TemporaryDirectory() as directory:
        with Stack(Path(directory), WORKFLOWS) as stack:
            turns(stack)
            stored(stack)
        commands(Path(directory))


if __name__ == "__main__":
    main()
