"""Where uvloop differs from the standard loop."""

import subprocess
import sys

ON_MACOS = """
import asyncio, os, sys
from kithnet.processes.children import Child
from kithnet.processes.spawn import spawn

real, sys.platform = sys.platform, "darwin"
from kithnet.loop import run
sys.platform = real

async def main():
    transport = await spawn(child := Child(), ["cat"], cwd=".", env={"PATH": os.defpath})
    assert os.getpgid(transport.get_pid()) == transport.get_pid()
    child.give(b"said")
    assert (await child.stdout.read(), await child.finish()) == (b"said", (0, ""))
    transport.close()
    print(type(asyncio.get_running_loop()).time is asyncio.BaseEventLoop.time)

run(main())
"""


def test_on_macos_the_loop_keeps_pythons_clock_and_starts_programs(tmp_path):
    assert subprocess.check_output([sys.executable, "-c", ON_MACOS], cwd=tmp_path, text=True) == "True\n"
