"""A hosted tool on another device, beside two supergateways in front of the same server."""

import asyncio
import shlex
import subprocess
from collections.abc import AsyncIterator
from functools import partial

from benchmarks import echo_server
from benchmarks.clients import Mcp
from benchmarks.harness import Part, main
from benchmarks.hubs import machines
from benchmarks.peers import GATEWAY, supergateway
from benchmarks.rows import RATE, Faster, Figure, Row
from benchmarks.timing import Operation, in_turns, medians, per_second, timed
from tests.support.machines import Machine

PORT = 8000  # In the harness's own network namespace.
LARGE = 10_000_000


async def _gateway_client(desk: Machine, laptop: Machine) -> Mcp:
    """The serving half carries `desk`'s mark, and so ends with it."""
    server = shlex.join(echo_server.COMMAND)
    serving = ["--stdio", server, "--outputTransport", "streamableHttp", "--port", str(PORT), "--stateful"]
    await asyncio.create_subprocess_exec(
        supergateway(), *serving, "--logLevel", "none", env=desk.env, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
    )
    async with asyncio.timeout(30):
        while True:
            try:
                (await asyncio.open_connection("127.0.0.1", PORT))[1].close()
                break
            except OSError:
                await asyncio.sleep(0.05)
    calling = ["--streamableHttp", f"http://127.0.0.1:{PORT}/mcp", "--logLevel", "none"]
    return await Mcp.spawn([supergateway(), *calling], env=laptop.env)


async def _beside_large(client: Mcp, prefix: str) -> float:
    """The slowest of the small calls that are made, one after another, while a large result is fetched."""
    large, slowest = asyncio.create_task(client.call(f"{prefix}big", size=LARGE)), 0.0
    while not large.done():
        slowest = max(slowest, await timed(partial(client.call, f"{prefix}echo", text="hello")))
    await large
    return slowest


async def _hundred(operation: Operation) -> float:
    return (await medians(operation, rounds=100))[0]


def _row(work: str, taken: list[float], times: float | None, unit: str = "ms", *others: Figure) -> Row:
    ours, theirs = taken
    target = None if times is None else Faster(times)
    return Row(work, [Figure(ours, unit)], [Figure(theirs, unit, GATEWAY), *others], target, charted=bool(target))


async def hosted() -> AsyncIterator[Row]:
    with machines("desk", "laptop") as (desk, laptop):
        desk.call("add_server", name="bench", command=echo_server.COMMAND)
        desk.call("share_server", server="bench", caller="mine")
        clients = {await Mcp.shim(laptop): "bench_", await _gateway_client(desk, laptop): ""}

        def calls(tool: str, **arguments: object) -> list[Operation]:
            return [partial(client.call, prefix + tool, **arguments) for client, prefix in clients.items()]

        small, large = calls("echo", text="hello"), calls("big", size=LARGE)
        for call in large:
            assert len(await call()) > 0.99 * LARGE
        await medians(*small, rounds=1000)  # Node needs that many to compile.
        # Both are shown: call by call, what one side does after its reply is charged to the other's next call.
        taken = await in_turns(*(partial(_hundred, each) for each in small), rounds=10)
        yield _row("a hosted call, in turns of 100", taken, 2)
        yield _row("a hosted call, in turns of one", await medians(*small, rounds=500), 2)
        taken = await in_turns(*(partial(per_second, each, 1000) for each in small), rounds=5)
        yield _row("hosted calls, 16 in flight", taken, 2, RATE)
        fastmcp = Figure(191, name="fastmcp, tuned", recorded=True)
        yield _row("a hosted result of 10 MB", await medians(*large, rounds=5, warm_up=0), 5, "ms", fastmcp)
        taken = await in_turns(*(partial(_beside_large, *each) for each in clients.items()), rounds=3)
        yield _row("the slowest small call beside that", taken, None)
        for client in clients:
            await client.aclose()


PART = Part("hosted", [hosted], [supergateway])

if __name__ == "__main__":
    main(PART)
