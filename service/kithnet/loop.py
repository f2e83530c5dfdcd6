"""The hub's event loop: uvloop on Linux, since the standard loop is half the work of a small call.

Windows has no uvloop. On macOS its clock goes on while the machine sleeps, and `time.monotonic` does not: zeroconf,
which takes the two for one, would keep a core busy for good, and a job would time out as the lid is opened.
"""

import sys

if sys.platform == "linux":
    from kithnet.uv import run
else:
    from asyncio import run

__all__ = ["run"]
