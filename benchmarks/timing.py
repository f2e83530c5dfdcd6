"""Taking samples in turns, so that a busy moment slows all that are compared alike."""

import asyncio
import math
import statistics
import time
from collections.abc import Awaitable, Callable
from functools import partial

Operation = Callable[[], Awaitable[object]]
Sampler = Callable[[], Awaitable[float]]
FEWEST_ROUNDS = 3


def since(began: float) -> float:
    """Milliseconds from a reading of `time.perf_counter`."""
    return (time.perf_counter() - began) * 1000


async def timed(operation: Operation) -> float:
    began = time.perf_counter()
    await operation()
    return since(began)


async def in_turns(*samplers: Sampler, rounds: int, seconds: float = math.inf) -> list[float]:
    """The median of each. Once `seconds` have gone by, fewer rounds will do."""
    deadline = time.monotonic() + seconds
    taken: list[list[float]] = []
    while len(taken) < rounds and (len(taken) < FEWEST_ROUNDS or time.monotonic() < deadline):
        taken.append([await sampler() for sampler in samplers])
    return [statistics.median(samples) for samples in zip(*taken, strict=True)]


async def medians(*operations: Operation, rounds: int, warm_up: int = 2) -> list[float]:
    samplers = [partial(timed, operation) for operation in operations]
    await in_turns(*samplers, rounds=warm_up)
    return await in_turns(*samplers, rounds=rounds)


async def per_second(operation: Operation, count: int, *, in_flight: int = 16) -> float:
    tickets = iter(range(count))

    async def work() -> None:
        for _ in tickets:
            await operation()

    return count / await timed(lambda: asyncio.gather(*(work() for _ in range(in_flight)))) * 1000
