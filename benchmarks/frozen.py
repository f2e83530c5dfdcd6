"""What a session costs with the installers' shim. Build first: `python -m installer`."""

import sys
from collections.abc import AsyncIterator

from benchmarks.harness import Part, measure
from benchmarks.hubs import machines
from benchmarks.peers import server_filesystem
from benchmarks.rows import Faster, Row
from benchmarks.sessions import spawning, weighing
from installer.layout import work_folder


async def frozen() -> AsyncIterator[Row]:
    with machines("desk", programs=work_folder(sys.platform) / "bundle") as (desk,):
        api = desk.project("api")
        for rows in (weighing(desk, api, 8), spawning(desk, api, Faster(3))):
            async for row in rows:
                yield row


if __name__ == "__main__":
    measure(Part("frozen", [frozen], [server_filesystem]))
