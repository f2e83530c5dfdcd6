"""The web connector: what a call costs beside the SDK's own server, and what turning it on costs the hub."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator
from functools import partial

from benchmarks import inputs
from benchmarks.clients import Web
from benchmarks.harness import Part, main
from benchmarks.hubs import cpu_seconds, machines, processes, pss_mib
from benchmarks.rows import RATE, Figure, Row, ms
from benchmarks.timing import in_turns, medians, per_second, since
from tests.support.waiting import eventually
from tests.web.proxy import is_open, unused_ports

PLAIN = "the SDK's `MCPServer`"
IDLE_SECONDS = 10
# The least that the SDK's documentation would have one write: no token, no grant, no log.
PLAIN_SERVER = """
import pathlib, sys
from mcp.server.mcpserver import MCPServer

server = MCPServer("plain", log_level="ERROR")

@server.tool(structured_output=False)
async def read_file(project: str, path: str) -> str:
    return pathlib.Path(path).read_text()

server.run("streamable-http", port=int(sys.argv[1]), json_response=True, stateless_http=True)
"""


async def _read(client: Web) -> None:
    assert "import" in await client.call("read_file", project="api", path="events.py")


async def web() -> AsyncIterator[Row]:
    with machines("desk") as (desk,):
        folder, hub = desk.project("api", {"events.py": inputs.code(11_000)}), processes(desk)
        off, began = pss_mib(hub), time.perf_counter()
        clients = [Web.connector(desk, "bench")]
        yield Row("turning the web on", [Figure(since(began)), Figure(pss_mib(hub) - off, "MiB more")])

        await asyncio.sleep(2)
        before = cpu_seconds(hub)
        await asyncio.sleep(IDLE_SECONDS)
        yield Row("idle share of a core", [Figure((cpu_seconds(hub) - before) / IDLE_SECONDS * 100, "%")])

        desk.share("api", "bench", "read")
        (port,) = unused_ports(1)
        command = sys.executable, "-c", PLAIN_SERVER, str(port)
        plain = await asyncio.create_subprocess_exec(*command, cwd=folder, env=desk.env)
        eventually(lambda: is_open(port))
        clients.append(Web(port, "none"))
        reads = [partial(_read, client) for client in clients]
        ours, theirs = await medians(*reads, rounds=300, warm_up=20)
        yield Row("`read_file` over HTTP, 11 KB", ms(ours), [Figure(theirs, name=PLAIN)])
        ours, theirs = await in_turns(*(partial(per_second, read, 700) for read in reads), rounds=3)
        yield Row("the same, 16 in flight", [Figure(ours, RATE)], [Figure(theirs, RATE, PLAIN)])
        await asyncio.gather(*(client.aclose() for client in clients))
        plain.kill()
        await plain.wait()


PART = Part("web", [web])

if __name__ == "__main__":
    main(PART)
