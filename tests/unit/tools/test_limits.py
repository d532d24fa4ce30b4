import asyncio
import time

from tests.support.harnesses import write_files
from turnlog.toolbox.processes.memory import cgroup_limits
from turnlog.toolbox.processes.stall_clock import StallProofLoop


def test_a_stall_does_not_use_up_a_time_out():
    async def stalled():
        async with asyncio.timeout(1):
            time.sleep(1.5)
            await asyncio.sleep(0.01)
        return "done"

    with asyncio.Runner(loop_factory=StallProofLoop) as runner:
        assert runner.run(stalled()) == "done"


def test_memory_limits_are_found_in_a_cgroup_and_above_it(tmp_path):
    files = {
        "memberships": "4:memory:/not/mounted\n1:cpu:/\n0::/slice/service\n",
        "memory/memory.limit_in_bytes": "100\n",
        "slice/service/memory.max": "max\n",
        "slice/memory.max": "200\n",
    }
    write_files(tmp_path, files)
    assert list(cgroup_limits(tmp_path / "memberships", tmp_path)) == [100, 200]
    assert list(cgroup_limits(tmp_path / "none", tmp_path)) == []
