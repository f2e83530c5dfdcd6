"""Questions and messages."""

import asyncio
import itertools
import time
from collections.abc import AsyncIterator
from functools import partial

from benchmarks import inputs
from benchmarks.clients import Mcp
from benchmarks.harness import Part, main
from benchmarks.hubs import UNLIMITED_WAKES, instant_claude, machines
from benchmarks.peers import claude_peers, cross_project
from benchmarks.rows import RATE, Faster, Figure, Limit, Row, ms
from benchmarks.timing import in_turns, medians, per_second
from tests.support.machines import Machine


async def questions() -> AsyncIterator[Row]:
    with machines("desk", "laptop") as (desk, laptop):
        desk.project("api", {"CLAUDE.md": inputs.prose(2000)})
        instant_claude(desk)
        session = await Mcp.shim(laptop)
        asked = await medians(partial(session.call, "ask_cross_project", project="api", question="Is it?"), rounds=90)
        yield Row("a question to another device", ms(*asked), [cross_project(6.8)], Faster(1), charted=True)
        await session.aclose()


async def _notice_ms(sender: Mcp, machine: Machine) -> float:
    notices: asyncio.Queue[float] = asyncio.Queue()

    async def inbox(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await reader.read()
        notices.put_nowait(time.perf_counter())
        writer.close()

    async def sample() -> float:
        assert notices.empty(), "A notice came that no message of this sample caused."
        began = time.perf_counter()
        await sender.call("send_message", to="api/reader", message="The schema has changed.")
        taken = (await notices.get() - began) * 1000
        await receiver.call("check_messages")
        await asyncio.sleep(0.01)
        return taken

    path = str(machine.folder / "inbox")
    async with await asyncio.start_unix_server(inbox, path):
        env = {"CLAUDE_CODE_MESSAGING_SOCKET": path, "KITHNET_SESSION_NAME": "reader"}
        receiver = await Mcp.shim(machine, machine.folder / "api", env)
        await receiver.call("check_messages")
        (median,) = await in_turns(sample, rounds=200)
        await receiver.aclose()
    return median


async def _sends_per_second(sender: Mcp, projects: list[str]) -> Figure:
    boxes, note = itertools.cycle(projects), inputs.prose(200)
    return Figure(await per_second(lambda: sender.call("send_message", to=next(boxes), message=note), 7000), RATE)


async def messages() -> AsyncIterator[Row]:
    with machines("desk", "laptop", **UNLIMITED_WAKES) as (desk, laptop):
        desk.project("api")
        for where, machine, limit in (("the same device", desk, 3), ("another device", laptop, 5)):
            sender = await Mcp.shim(machine)
            work, taken = f"a message to its wake-up notice, on {where}", await _notice_ms(sender, desk)
            yield Row(work, ms(taken), [claude_peers(502)], Limit(limit), charted=True)
            rate = await _sends_per_second(sender, [desk.project(f"{machine.name}{n}").name for n in range(8)])
            beside = ([claude_peers(2041, RATE)], Limit(2500)) if machine is desk else ()
            yield Row(f"stored sends, 16 in flight, on {where}", [rate], *beside)
            await sender.aclose()


async def crowd() -> AsyncIterator[Row]:
    with machines("desk", **UNLIMITED_WAKES) as (desk,):
        folders = [desk.project(f"p{number}") for number in range(10)]
        sessions = [await Mcp.shim(desk, folders[number % 10]) for number in range(200)]
        await asyncio.gather(*(session.call("check_messages") for session in sessions))
        taken = await medians(
            partial(sessions[0].call, "list_peers"),
            partial(sessions[0].call, "send_message", to="p1/1", message="Hello"),
            partial(sessions[0].call, "send_message", scope="machine", message="Hello"),
            rounds=9,
        )
        yield Row("200 sessions in 10 projects: `list_peers`; a send; a broadcast", ms(*taken))
        await asyncio.gather(*(session.aclose() for session in sessions))


PART = Part("talk", [questions, messages, crowd])

if __name__ == "__main__":
    main(PART)
