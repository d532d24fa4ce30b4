import asyncio
import sys

from tests.support.blocking_tools import HANGS, SOURCE


async def test_hung_tools_do_not_hold_up_exit(tmp_path):
    (tmp_path / "tools.py").write_text(SOURCE)
    (tmp_path / "flow.yaml").write_text("reply: Hello.")
    script = f"""
import asyncio, pathlib, sys
from turnlog.domain.jobs import ToolRun
from turnlog.tool import ToolContext
from turnlog.workflow.loading.catalog import read_workflows
from turnlog.toolbox.toolbox import Toolbox

async def main():
    async with Toolbox(read_workflows(pathlib.Path())[0]) as box:
        run = lambda name, **arguments: box.tools("flow").run(ToolRun("tools:" + name, name, arguments, ToolContext()))
        hung = []
        for name in {HANGS}:  # One by one: a call that has begun on a loop waits while another blocks it.
            hung.append(asyncio.create_task(run(name)))
            print((await run("await_entered", calls=1)).text)

asyncio.run(main())
"""
    child = await asyncio.create_subprocess_exec(sys.executable, "-c", script, cwd=tmp_path, stdout=-1, stderr=-2)
    try:
        output, _ = await asyncio.wait_for(child.communicate(), 90)
    finally:
        if child.returncode is None:
            child.kill()
    assert (child.returncode, output) == (0, b"true\n" * len(HANGS))
