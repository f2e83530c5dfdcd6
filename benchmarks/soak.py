"""Fifty sessions make mixed calls on two hubs, which must not grow: python -m benchmarks.soak [MINUTES [PAUSE]]

PAUSE is the mean number of seconds between one session's calls.
"""

import asyncio
import itertools
import random
import sys
import time
from collections.abc import AsyncIterator
from functools import partial
from typing import NamedTuple

import psutil

from benchmarks.clients import Mcp
from benchmarks.harness import Part, measure
from benchmarks.hubs import UNLIMITED_WAKES, instant_claude, machines
from benchmarks.rows import Figure, Limit, Row
from tests.support.machines import Machine

SESSIONS = 50
CALLS_PER_SHIM = 60  # Sessions come and go, as what one leaves behind is the likeliest leak.
PERIODS = 5  # The first fills the caches, and growth is counted from its end.
SETTLE_SECONDS = 2.0
ALLOWED_MB = 5.0  # SQLite's page cache fills slowly, and so does the allocator's.
FILES = {f"module{number}.py": f"def work{number}():\n    return {number}\n" * 50 for number in range(20)}


class Footprint(NamedTuple):
    megabytes: float
    descriptors: int
    processes: int

    @classmethod
    def of(cls, hub: psutil.Process) -> "Footprint":
        return cls(hub.memory_info().rss / 1e6, hub.num_fds(), len(hub.children(recursive=True)))


class User:
    def __init__(self, machine: Machine, number: int) -> None:
        self.calls = 0
        self._machine = machine
        self._chance = random.Random(number)
        self._session: Mcp | None = None

    async def work(self, seconds: float, pause: float) -> None:
        end = time.monotonic() + seconds
        self._session = self._session or await self._open()
        while (wait := self._chance.uniform(0, 2 * pause)) < end - time.monotonic():
            await asyncio.sleep(wait)
            if self._chance.randrange(CALLS_PER_SHIM) == 0:
                await self._session.aclose()
                self._session = await self._open()
            tool, arguments = self._choose()
            await self._session.call(tool, **arguments)
            self.calls += 1

    async def close(self) -> None:
        if self._session:
            await self._session.aclose()

    async def _open(self) -> Mcp:
        return await Mcp.shim(self._machine, self._machine.folder / f"{self._machine.name}-app")

    def _choose(self) -> tuple[str, dict[str, str]]:
        project, path = self._chance.choice(["desk-app", "laptop-app"]), self._chance.choice(list(FILES))
        return self._chance.choice(
            [
                ("read_file", {"project": project, "path": path}),
                ("get_file_outline", {"project": project, "path": path}),
                ("list_directory", {"project": project}),
                ("search_code", {"project": project, "pattern": "work7"}),
                ("ask_cross_project", {"project": project, "question": "Is it so?"}),
                ("send_message", {"to": project, "message": "The schema has changed."}),
                ("check_messages", {}),
                ("list_peers", {}),
                ("list_projects", {}),
            ]
        )


async def soak(minutes: float = 10, pause: float = 2) -> AsyncIterator[Row]:
    with machines("desk", "laptop", **UNLIMITED_WAKES) as both:
        for machine in both:
            machine.project(f"{machine.name}-app", FILES)
            instant_claude(machine)
        hubs = {machine.name: psutil.Process(machine.pid) for machine in both}
        users = [User(machine, number) for number, machine in zip(range(SESSIONS), itertools.cycle(both))]
        samples: dict[str, list[Footprint]] = {name: [] for name in hubs}
        for _ in range(PERIODS):
            await asyncio.gather(*(user.work(minutes * 60 / PERIODS, pause) for user in users))
            await asyncio.sleep(SETTLE_SECONDS)
            for name, hub in hubs.items():
                samples[name].append(Footprint.of(hub))
        for user in users:
            await user.close()
    yield Row(f"calls by {SESSIONS} sessions in {minutes:g} minutes", [Figure(sum(user.calls for user in users), "")])
    for name, taken in samples.items():
        for what, series, allowed in zip(Footprint._fields, zip(*taken, strict=True), (ALLOWED_MB, 0, 0), strict=True):
            yield Row(f"{name}'s hub: {what}, period by period", [Figure(each, "") for each in series])
            yield Row("their growth", [Figure(series[-1] - series[0], "")], target=Limit(allowed))


if __name__ == "__main__":
    measure(Part("soak", [partial(soak, *map(float, sys.argv[1:]))]))
