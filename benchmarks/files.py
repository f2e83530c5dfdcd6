"""Reading, finding and searching beside the peers, on a large tree of real code and on a small one; and jobs there."""

import asyncio
import os
import statistics
import time
from collections.abc import AsyncIterator
from functools import partial

from benchmarks import inputs
from benchmarks.clients import Caller, Mcp, kithnet, output
from benchmarks.harness import Part, main
from benchmarks.hubs import instant_claude, machines
from benchmarks.peers import FILESYSTEM, filesystem_client, server_filesystem
from benchmarks.rows import Faster, Figure, Limit, Row, ms
from benchmarks.timing import Operation, medians, since, timed
from tests.support.machines import Machine

LITERAL, REGEX, GLOB = "get_running_loop", r"def \w+_handler\(", "*queue*.py"
SAMPLE = "queue_sample.py"
SMALL, LARGE = 300, int(os.environ.get("KITHNET_BENCHMARK_FILES", "33000"))


async def _finds(operation: Operation, wanted: str) -> None:
    assert wanted in (text := str(await operation())), text[:500]


async def _jobs(session: Caller, project: str) -> list[float]:
    """To the handle, and to the result."""
    taken = []
    for _ in range(3):
        began = time.perf_counter()
        started, handle = await session.call("run_claude_code", project=project, prompt="Go"), since(began)
        await session.outcome(started)
        taken.append((handle, since(began)))
    return [statistics.median(samples) for samples in zip(*taken, strict=True)]


async def _rows(desk: Machine, laptop: Machine, count: int) -> AsyncIterator[Row]:
    name, size, large = f"tree-{count}", f"{count:,} files", count == LARGE
    extra = {SAMPLE: inputs.code(11_000), "events.py": inputs.code(80_000)}
    folder = inputs.project(desk, name, count, extra)
    local, remote, peer = await Mcp.shim(desk), await Mcp.shim(laptop), await filesystem_client(desk, folder)
    ripgrep = partial(output, desk, "rg", cwd=folder)

    def both(tool: str, **arguments: object) -> list[Operation]:
        return [partial(each.call, tool, project=name, **arguments) for each in (local, remote)]

    async def race(wanted: str, *operations: Operation, rounds: int) -> list[float]:
        checked = (partial(_finds, operation, wanted) for operation in operations)
        return await medians(*checked, rounds=rounds, warm_up=max(1, rounds // 10))

    def row(work: str, ours: list[float], peers: list[Figure], target: Faster) -> Row:
        return Row(f"{work}, {size}", ms(*ours), peers, target if large else None, charted=large)

    finding = both("find_files", pattern=GLOB)
    yield Row(f"the first `find_files`, {size}", ms(await timed(finding[0])))
    theirs = partial(peer.call, "search_files", path=str(folder), pattern=f"**/{GLOB}")
    *ours, slow, quick = await race(SAMPLE, *finding, theirs, partial(ripgrep, "--files", "-g", GLOB, "."), rounds=5)
    yield row("`find_files`", ours, [Figure(slow, name=FILESYSTEM), Figure(quick, name="ripgrep")], Faster(30))
    for kind, pattern, flags in (("literal", LITERAL, ["-F"]), ("regex", REGEX, [])):
        searching = both("search_code", pattern=pattern, regex=not flags)
        *ours, quick = await race(".py:", *searching, partial(ripgrep, "-n", "-i", *flags, pattern, "."), rounds=9)
        yield row(f"`search_code`, {kind}", ours, [Figure(quick, name="ripgrep")], Faster(1 / 1.5))
    if large:
        theirs = partial(peer.call, "read_text_file", path=str(folder / SAMPLE))
        *ours, slow = await race("import", *both("read_file", path=SAMPLE), theirs, rounds=1000)
        yield Row("`read_file`, 11 KB", ms(ours[0]), [Figure(slow, name=FILESYSTEM)], Faster(1), charted=True)
        yield Row("the same from another device, which the peer cannot do", ms(ours[1]))
        command = partial(kithnet, desk, "search", LITERAL, "--in", name)
        yield Row(f"`kithnet search`, {size}", ms(*await race(".py:", command, rounds=5)))
    desk.share(name, "mine", "run")
    handle, whole = await _jobs(remote, name)
    yield Row(f"a job's handle from another device, {size}", ms(handle), target=Limit(10))
    yield Row(f"a whole job, with its worktree, {size}", ms(whole))
    await asyncio.gather(local.aclose(), remote.aclose(), peer.aclose())


async def files() -> AsyncIterator[Row]:
    with machines("desk", "laptop") as (desk, laptop):
        instant_claude(desk)
        for count in (LARGE, SMALL):
            async for row in _rows(desk, laptop, count):
                yield row


PART = Part("files", [files], [server_filesystem])

if __name__ == "__main__":
    main(PART)
