"""The hub's event loop: uvloop where there is one, since the standard loop is half the work of a small call."""

import sys

if sys.platform == "win32":
    from asyncio import run
else:
    from uvloop import run

__all__ = ["run"]
