"""What a session costs: its start, its memory, an idle hub, and finding a device."""

import asyncio
import json
import statistics
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

from benchmarks.clients import Mcp, kithnet
from benchmarks.harness import Part, main
from benchmarks.hubs import cpu_seconds, machines, processes, pss_mib
from benchmarks.peers import FILESYSTEM, claude_peers, cross_project, filesystem_client, server_filesystem
from benchmarks.rows import Faster, Figure, Limit, Row, ms
from benchmarks.timing import medians
from tests.support.machines import Machine
from tests.support.waiting import eventually

IDLE_SECONDS = 20
MEMORY_PEER, MEMORY_LIMIT = claude_peers(188, "MiB"), Limit(130)


async def spawning(desk: Machine, api: Path, target: Faster) -> AsyncIterator[Row]:
    opened: list[Mcp] = []

    async def ours() -> None:
        opened.append(await Mcp.shim(desk, api))

    async def theirs() -> None:
        opened.append(await filesystem_client(desk, api))

    shim, peer = await medians(ours, theirs, rounds=15)
    peers = [Figure(peer, name=FILESYSTEM), claude_peers(159)]
    yield Row("spawn to `tools/list`, hub running", ms(shim), peers, target, charted=True)
    size, peer = (len(json.dumps(each.tools, separators=(",", ":"))) for each in opened[:2])
    work = f"the list of {len(opened[0].tools['tools'])} tools"
    yield Row(work, [Figure(size, "bytes")], [Figure(peer, "bytes", FILESYSTEM)], Limit(10_000), charted=True)
    await asyncio.gather(*(client.aclose() for client in opened))


async def ten_sessions(desk: Machine, api: Path) -> list[Mcp]:
    sessions = [await Mcp.shim(desk, api) for _ in range(10)]
    await asyncio.gather(*(session.call("read_file", project="api", path="README.md") for session in sessions))
    return sessions


async def weighing(desk: Machine, api: Path, each_mib: float) -> AsyncIterator[Row]:
    sessions = await ten_sessions(desk, api)
    ten = pss_mib(processes(desk, sessions))
    yield Row("ten sessions and the hub, PSS", [Figure(ten, "MiB")], [MEMORY_PEER], MEMORY_LIMIT)
    sessions += await ten_sessions(desk, api)
    added = (pss_mib(processes(desk, sessions)) - ten) / 10
    yield Row("each added session, PSS", [Figure(added, "MiB")], target=Limit(each_mib), charted=True)
    await asyncio.gather(*(session.aclose() for session in sessions))


async def alone() -> AsyncIterator[Row]:
    with machines("desk", discovery="true") as (desk,):
        api = desk.project("api")
        for rows in (weighing(desk, api, 5.5), spawning(desk, api, Faster(5))):
            async for row in rows:
                yield row
        commands = ("status", "--help")
        taken = await medians(*(partial(kithnet, desk, command) for command in commands), rounds=9)
        for command, median in zip(commands, taken, strict=True):
            yield Row(f"`kithnet {command}`", ms(median), target=Limit(150))


async def paired() -> AsyncIterator[Row]:
    with machines("desk", "laptop", discovery="true") as (desk, laptop):
        sessions = await ten_sessions(desk, desk.project("api"))
        measured = processes(desk, sessions)
        await asyncio.sleep(8)
        before = cpu_seconds(measured)
        await asyncio.sleep(IDLE_SECONDS)
        idle = Figure((cpu_seconds(measured) - before) / IDLE_SECONDS * 100, "%")
        peers = [cross_project(0.33, "%"), claude_peers(1.36, "%")]
        yield Row("idle share of a core: ten sessions and a linked device", [idle], peers, Limit(0.1), charted=True)
        laptop.kill()  # It would share the cost of the libraries.
        memory = Figure(pss_mib(measured), "MiB")
        yield Row("ten sessions and a paired hub, PSS", [memory], [MEMORY_PEER], MEMORY_LIMIT, charted=True)
        await asyncio.gather(*(session.aclose() for session in sessions))
        found = statistics.median(_found_ms(desk, laptop.restart() if turn else laptop.start()) for turn in range(5))
        peers = [Figure(790, name="the best peer", recorded=True)]
        yield Row("a device at a new address, found and linked", ms(found), peers, Limit(250), charted=True)


def _found_ms(desk: Machine, laptop: Machine) -> float:
    """From a device's opening a new port to its being linked again: found, dialled and authenticated."""
    laptop.await_link(desk)
    listening = [each for each in laptop.activity(kind="hub") if "listening" in each["detail"]][-1]["at"]
    linked = eventually(
        lambda: [
            each["at"]
            for each in laptop.activity(kind="connection")
            if each["at"] > listening - 0.05 and each["detail"].startswith("connected")
        ]
    )
    return (max(desk.activity(kind="discovery")[-1]["at"], linked[-1]) - listening) * 1000


PART = Part("sessions", [alone, paired], [server_filesystem])

if __name__ == "__main__":
    main(PART)
