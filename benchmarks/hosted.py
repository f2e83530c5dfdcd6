"""A hosted tool on another device, beside two supergateways in front of the same server."""

import asyncio
import contextlib
import shlex
import subprocess
import sys
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

from benchmarks import bare_relay, echo_server
from benchmarks.clients import Mcp
from benchmarks.harness import Part, main
from benchmarks.hubs import machines
from benchmarks.peers import FASTMCP, GATEWAY, fastmcp_python, supergateway
from benchmarks.rows import RATE, Faster, Figure, Row
from benchmarks.timing import Operation, in_turns, medians, per_second, timed
from tests.support.machines import Machine

PORT = 8000  # In the harness's own network namespace.
LARGE = 10_000_000


async def _serve(desk: Machine, port: int, *command: object) -> None:
    """It carries `desk`'s mark, and so ends with it."""
    quiet = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    await asyncio.create_subprocess_exec(*map(str, command), env=desk.env, **quiet)
    async with asyncio.timeout(30):
        while True:
            try:
                (await asyncio.open_connection("127.0.0.1", port))[1].close()
                return
            except OSError:
                await asyncio.sleep(0.05)


async def _gateway_client(desk: Machine, laptop: Machine) -> Mcp:
    gateway = [supergateway(), "--logLevel", "none"]
    serving = ["--stdio", shlex.join(echo_server.COMMAND), "--outputTransport", "streamableHttp", "--stateful"]
    await _serve(desk, PORT, *gateway, *serving, "--port", PORT)
    return await Mcp.spawn([*gateway, "--streamableHttp", f"http://127.0.0.1:{PORT}/mcp"], env=laptop.env)


async def _fastmcp_client(desk: Machine, laptop: Machine) -> Mcp:
    proxy = [fastmcp_python(), "-P", Path(__file__).with_name("fastmcp_proxy.py"), PORT + 1]
    await _serve(desk, PORT + 1, *proxy, *echo_server.COMMAND)
    return await Mcp.spawn(proxy, env=laptop.env)


async def _floor(laptop: Machine, gateway: Operation) -> Row:
    """As many processes as Kithnet has on the way, with no encryption, grant or log, and no look at a message."""
    relay = [sys.executable, "-IS", bare_relay.__file__]
    async with contextlib.aclosing(await Mcp.spawn([*relay * 3, *echo_server.COMMAND], env=laptop.env)) as bare:
        ours, theirs = await medians(partial(bare.call, "echo", text="hello"), gateway, rounds=500)
    return Row("the floor of that", [Figure(ours, name="bare relays")], [Figure(theirs, name=GATEWAY)])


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
        await medians(*small, rounds=1000)  # Node needs that many to compile.
        # Both are shown: call by call, what one side does after its reply is charged to the other's next call.
        taken = await in_turns(*(partial(_hundred, each) for each in small), rounds=10)
        yield _row("a hosted call, in turns of 100", taken, 2)
        yield _row("a hosted call, in turns of one", await medians(*small, rounds=500), 2)
        yield await _floor(laptop, small[1])
        taken = await in_turns(*(partial(per_second, each, 1000) for each in small), rounds=5)
        yield _row("hosted calls, 16 in flight", taken, 2, RATE)
        async with contextlib.aclosing(await _fastmcp_client(desk, laptop)) as fastmcp:
            large.append(partial(fastmcp.call, "big", size=LARGE))
            for call in large:
                assert len(await call()) > 0.99 * LARGE
            *taken, theirs = await medians(*large, rounds=5, warm_up=0)
        yield _row("a hosted result of 10 MB", taken, 5, "ms", Figure(theirs, name=FASTMCP))
        taken = await in_turns(*(partial(_beside_large, *each) for each in clients.items()), rounds=3)
        yield _row("the slowest small call beside that", taken, None)
        for client in clients:
            await client.aclose()


PART = Part("hosted", [hosted], [supergateway, fastmcp_python])

if __name__ == "__main__":
    main(PART)
