"""Running parts from the command line."""

import argparse
import asyncio
import os
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass

from benchmarks import page
from benchmarks.rows import GridRow, Row, table

INSIDE = "KITHNET_BENCHMARKS_ISOLATED"


@dataclass(frozen=True)
class Part:
    """One table. `peers` install what it compares with, which they cannot once the network is gone."""

    name: str
    benchmarks: Sequence[Callable[[], AsyncIterator[Row | GridRow]]]
    peers: Sequence[Callable[[], object]] = ()


def measure(*parts: Part) -> dict[str, list[Row | GridRow]]:
    """Print each table, from a network namespace with only loopback: some peers listen on every interface."""
    for part in parts:
        for install in part.peers:
            install()
    if INSIDE not in os.environ:
        as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
        inside = ["sh", "-c", 'ip link set lo up && exec "$@"', "-", sys.executable, *sys.orig_argv[1:]]
        sys.exit(subprocess.call(["unshare", *as_root, "--net", *inside], env={**os.environ, INSIDE: "1"}))
    return {part.name: asyncio.run(_rows(part)) for part in parts}


async def _rows(part: Part) -> list[Row | GridRow]:
    began = time.monotonic()
    rows = [row for benchmark in part.benchmarks async for row in benchmark()]
    print(f"{part.name}, in {time.monotonic() - began:.0f} s\n\n{table(rows)}\n", flush=True)
    return rows


def main(part: Part) -> None:
    parser = argparse.ArgumentParser(prog=f"python -m benchmarks.{part.name}")
    parser.add_argument("--write", action="store_true", help="also put the table in docs/performance.md")
    write = parser.parse_args().write
    rows = measure(part)[part.name]
    if write:
        page.rewrite({part.name: table(rows)})
