"""What comes back for one call: any progress, then its outcome."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Awaited(Generic[T]):
    """Only the latest `backlog` updates are kept, so that a slow reader holds up nobody."""

    __slots__ = ("_arrived", "_outcome", "_updates", "settled")

    def __init__(self, *, backlog: int) -> None:
        self.settled = False
        self._outcome: T
        self._updates: deque[object] = deque(maxlen=backlog)
        self._arrived: asyncio.Future[None] | None = None

    def progress(self, update: object) -> None:
        self._updates.append(update)
        self._wake()

    def settle(self, outcome: T) -> None:
        """The first outcome stands."""
        if not self.settled:
            self.settled, self._outcome = True, outcome
            self._wake()

    async def outcome(self, report: Callable[[object], Awaitable[None]]) -> T:
        while self._updates or not self.settled:
            if self._updates:
                await report(self._updates.popleft())
            else:
                self._arrived = asyncio.get_running_loop().create_future()
                await self._arrived
        return self._outcome

    def _wake(self) -> None:
        if self._arrived and not self._arrived.done():
            self._arrived.set_result(None)
