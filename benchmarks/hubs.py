"""Throwaway hubs, and what their processes use."""

import contextlib
import json
import shlex
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import psutil

from benchmarks.clients import Mcp
from tests.support.machines import Machine, script

UNLIMITED_WAKES = {"wakes_per_hour": 10**6, "wakes_per_day": 10**6}


@contextlib.contextmanager
def machines(*names: str, **settings: object) -> Iterator[list[Machine]]:
    """Running hubs, the first paired with each of the others as their user's own."""
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as cleanup:
        made = []
        for name in names:
            made.append(machine := Machine(Path(folder, name), name, **settings))
            cleanup.callback(machine.close)
            machine.start()
        for other in made[1:]:
            made[0].pair(other, mine=True)
        yield made


def instant_claude(machine: Machine, answer: str = "Yes.", work: str = "") -> None:
    """Put a shell script in Claude Code's place. It runs `work`, which may look at `$prompt`, and answers."""
    result = {"type": "result", "subtype": "success", "is_error": False, "result": answer, "total_cost_usd": 0.0001}
    steps = ['[ "$1" = --version ] && echo 2.1.358 && exit', "read -r prompt", work]
    script(machine.folder / "claude", "\n".join([*steps, f"printf '%s\\n' {shlex.quote(json.dumps(result))}"]))


def processes(machine: Machine, sessions: Iterable[Mcp] = ()) -> list[psutil.Process]:
    hub = psutil.Process(machine.pid)
    return [hub, *hub.children(), *(psutil.Process(session.process.pid) for session in sessions)]


def pss_mib(measured: Iterable[psutil.Process]) -> float:
    return sum(process.memory_full_info().pss for process in measured) / 2**20


def cpu_seconds(measured: Iterable[psutil.Process]) -> float:
    # Linux's clock for another process's CPU time, which unlike /proc counts to the nanosecond.
    return sum(time.clock_gettime((~process.pid << 3) | 2) for process in measured)
