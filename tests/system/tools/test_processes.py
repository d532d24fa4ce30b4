"""How a tool process starts, what it is given, and what a worker can ask about it."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from msgspec.structs import replace

from tests.support.effects import FAULTY_TOOLS, has_ended
from tests.support.toolboxes import write_workflow
from tests.support.waiting import eventually
from turnlog.domain.digests import tool_set_digest
from turnlog.domain.errors import Unavailable
from turnlog.domain.jobs import McpServer, ModelCall, ToolRun
from turnlog.domain.messages import ToolCall
from turnlog.tool import ToolContext
from turnlog.toolbox.toolbox import Toolbox
from turnlog.workflow.loading.catalog import load_catalog

PID = "import os\ndef pid(): return os.getpid()"
SERVER = str(Path(__file__).with_name("shop_server.py"))


def run_of(name, **arguments):
    return ToolRun(f"tools:{name}", name, arguments, ToolContext())


async def test_it_gets_the_environment_without_postgres_and_nats(tool_processes, monkeypatch, tmp_path):
    withheld = ["TURNLOG_DATABASE_URL", "TURNLOG_NATS_URL", "TURNLOG_NATS_CREDS", "POSTGRES_PASSWORD", "NATS_PASSWORD"]
    for name in [*withheld, "SHOP_TOKEN"]:
        monkeypatch.setenv(name, "secret")
    (tmp_path / ".env").write_text("TURNLOG_NATS_URL=secret")
    monkeypatch.chdir(tmp_path)
    box = await tool_processes(FAULTY_TOOLS, "environment")

    environment = json.loads((await box.call("environment")).text)

    assert [name for name, value in environment.items() if value == "secret"] == ["SHOP_TOKEN"]


def test_it_imports_little():
    heavy = {"structlog", "jsonschema", "mcp", "jinja2", "pydantic_settings", "nats", "openai", "uvloop", "psutil"}
    script = "import sys, turnlog.toolbox.processes.child; print(*sys.modules)"
    assert not heavy & set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


async def test_users_folders_start_at_once_and_bundled_ones_on_first_use(tmp_path):
    def pids():
        return {child.pid for child in psutil.Process().children() if "turnlog.toolbox" in " ".join(child.cmdline())}

    catalog = load_catalog(None) | {"own": write_workflow(tmp_path, PID, ["pid"])}
    async with Toolbox(catalog) as toolbox:
        [own] = pids()
        assert (await toolbox.tools("own").run(run_of("pid"))).text == str(own)
        for name in ("travel", "blog"):
            assert not await toolbox.lacks(name, ModelCall((), tools=tuple(catalog[name].functions)))
        assert len(pids()) == 3
    assert not pids()


async def test_it_outlasts_stop_signals_but_what_a_tool_starts_does_not(tool_processes):
    source = """
    import multiprocessing, os, subprocess, time
    def pid(): return os.getpid()
    def _sleep(started):
        started.set()
        time.sleep(1000)
    def stop_helpers():
        forking = multiprocessing.get_context("fork")
        fork = forking.Process(target=_sleep, args=[started := forking.Event()])
        fork.start()
        started.wait()
        program = subprocess.Popen(["sleep", "1000"])
        fork.terminate(), program.terminate(), fork.join()
        return [fork.exitcode, program.wait()]
    """
    box = await tool_processes(source, "pid", "stop_helpers")
    pid = int((await box.call("pid")).text)
    for number in (signal.SIGINT, signal.SIGTERM):
        os.killpg(pid, number)

    assert (await box.call("stop_helpers")).text == "[-15,-15]"
    assert (await box.call("pid")).text == str(pid)


async def test_a_slow_import_is_no_part_of_a_time_out(tool_processes):
    box = await tool_processes("", files={"slow.py": "import time\ntime.sleep(3)\ndef act(): return 'done'"})
    assert (await box.tools.run(ToolRun("slow:act", "act", {}, ToolContext(), timeout=2))).text == "done"


async def test_a_new_process_reads_the_files_again_and_survives_what_they_have_become(tool_processes):
    box = await tool_processes("import os\ndef act(): os._exit(1)", "act")
    assert (await box.specs())[0].description == ""
    assert (await box.call("act")).is_error
    (box.folder / "tools.py").write_text("import os\nos.abort()")
    with pytest.raises(Unavailable, match="SIGABRT"):
        await box.specs()

    (box.folder / "tools.py").write_text("def act(): 'New.'")

    assert (await box.specs())[0].description == "New."


async def test_it_holds_the_mcp_clients_and_ends_their_servers(tool_processes):
    box = await tool_processes(PID, "pid", "mcp:shop", mcp={"shop": McpServer(command=(sys.executable, SERVER))})
    [whoami] = [spec.name for spec in await box.specs() if "whoami" in spec.name]
    server = json.loads((await box.call(whoami)).text)["pid"]
    assert str(psutil.Process(server).ppid()) == (await box.call("pid")).text
    assert "count" in (await box.check("refund", {"amount": 1, "count": "many"})).problem

    await box.tools.close()

    assert has_ended(server)


async def test_a_server_that_hangs_ends_with_a_killed_process_and_so_does_what_it_started(tool_processes):
    hung = McpServer(command=("sh", "-c", "sleep 60 & echo $$ $! > pids.new; mv pids.new pids; wait"))
    box = await tool_processes(PID, "pid", "mcp:hung", mcp={"hung": hung})
    listing = asyncio.create_task(box.specs())
    await asyncio.to_thread(eventually, (box.folder / "pids").exists)
    pids = [int(pid) for pid in (box.folder / "pids").read_text().split()]
    listing.cancel()

    os.kill(int((await box.tools.run(run_of("pid"))).text), signal.SIGKILL)

    await asyncio.to_thread(eventually, lambda: all(map(has_ended, pids)), 10)


async def test_a_server_that_ends_leaves_no_process_behind(tool_processes):
    box = await tool_processes(PID, "pid", "mcp:shop", mcp={"shop": McpServer(command=(sys.executable, SERVER))})
    process = psutil.Process(int((await box.call("pid")).text))
    assert process.children()

    assert (await box.call("crash")).is_error

    await asyncio.to_thread(eventually, lambda: not process.children(), 10)


async def test_a_checked_call_waits_for_a_busy_process_and_is_not_validated_again(tool_processes):
    box = await tool_processes("import asyncio\nasync def wait(seconds: int): await asyncio.sleep(seconds)", "wait")
    tools = box.toolbox.tools("flow")
    specs = await tools.specs(ModelCall((), tools=("tools:wait",)))
    await tools.check(specs, [ToolCall("1", "wait", '{"seconds": 1}')])
    unfit_by_now = replace(run_of("wait", seconds="never"), checked_with=tool_set_digest(specs))

    async def waits_for_the_process():
        asking = asyncio.create_task(tools.lacks(unfit_by_now))
        await asyncio.sleep(0)
        has_waited = not asking.done()
        assert not await asking
        return has_waited

    assert not await waits_for_the_process()
    calls = [asyncio.create_task(tools.run(run_of("wait", seconds=1000))) for _ in range(20)]
    assert await waits_for_the_process()
    for call in calls:
        call.cancel()


async def test_a_worker_knows_which_work_it_lacks_a_function_for(tool_processes):
    source = "from typing import Literal\ndef pay(currency: Literal['EUR'], note: str = ''): ...\ndef unnamed(): ..."
    toolbox = (await tool_processes(source, "pay", "mcp:shop")).toolbox
    has = [
        ModelCall(()),
        ModelCall((), tools=("tools:pay", "tools:unnamed", "mcp:shop")),
        run_of("pay", currency="EUR"),
        run_of("unnamed"),
        ToolRun("mcp:shop", "anything", {}, ToolContext()),
    ]
    lacks = [
        ModelCall((), tools=("tools:pay", "tools:refund")),
        ModelCall((), tools=("new_module:refund",)),
        run_of("refund"),
        run_of("pay"),
        run_of("pay", currency="CHF"),
        run_of("pay", currency="EUR", urgent=True),
    ]

    assert toolbox.functions == ["flow.tools:pay"]
    assert [work for work in has + lacks if await toolbox.lacks("flow", work)] == lacks
    assert await toolbox.lacks("removed", run_of("pay", currency="EUR"))
    assert "There is no function 'refund'" in (await toolbox.tools("flow").run(run_of("refund"))).exception


async def test_arguments_and_results_may_spell_out_a_nul(tool_processes):
    box = await tool_processes("def echo(text: str): return text", "echo")
    async with asyncio.timeout(20):
        assert (await box.call("echo", {"text": r"JSON writes it \u0000"})).text == r"JSON writes it \u0000"
        assert (await box.call("echo", {"text": "a\0"})).text == "a\ufffd"
