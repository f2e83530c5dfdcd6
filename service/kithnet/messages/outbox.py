"""The courier, which carries what was sent to other devices.

The store is the queue: an item leaves it only when the other device has stored it, and goes again
under the same id until then.
"""

import asyncio
import json
import sqlite3
from typing import Any, get_args

from kithnet.core import Core
from kithnet.devices import Device
from kithnet.errors import KithnetError, Paused, Refused, Unavailable
from kithnet.messages.inboxes import State
from kithnet.messages.ledger import Item, Ledger, next_batch

MAX_WAITING = 10_000
OUTCOME_SECONDS = 3.0
RETRY_SECONDS = 2.0


class Outbox:
    def __init__(self, core: Core, ledger: Ledger) -> None:
        self._core = core
        self._ledger = ledger
        self._couriers: dict[str, asyncio.Task[None]] = {}
        self._more: set[str] = set()
        self._outcomes: dict[str, asyncio.Future[Any]] = {}
        core.links.changed.listen(self._dispatch_all)

    async def send(self, item: Item, device: Device) -> Any:
        """Store an item and return the device's result; None if it has to wait. A refusal is raised."""

        def enqueue(connection: sqlite3.Connection) -> None:
            sql = "SELECT 1 FROM sent WHERE device = ? AND state = 'waiting' LIMIT 1 OFFSET ?"
            if offline and connection.execute(sql, (item.device, MAX_WAITING - 1)).fetchone():
                raise Refused(f"{MAX_WAITING:,} messages are waiting for {device.label}, which is the limit.")
            item.insert(connection)

        offline = self._core.links.known_offline(device)
        if self._core.links.online(device) and self._core.offers.of(device).paused:
            raise Paused(f"{device.label} is paused.", "Its owner can run: kithnet resume")
        outcome = self._outcomes[item.id] = asyncio.get_running_loop().create_future()
        try:
            await self._core.store.transact(enqueue, then=lambda _: self.dispatch(item.device))
            if not offline:
                await asyncio.wait([outcome], timeout=OUTCOME_SECONDS)
        finally:
            del self._outcomes[item.id]
        if outcome.done() and isinstance(outcome.result(), KithnetError):
            raise outcome.result()
        return outcome.result() if outcome.done() else None

    def dispatch(self, fingerprint: str) -> None:
        self._more.add(fingerprint)
        if fingerprint not in self._couriers or self._couriers[fingerprint].done():
            self._couriers[fingerprint] = self._core.background.spawn(self._carry(fingerprint))

    async def _dispatch_all(self) -> None:
        for device in filter(self._core.links.online, self._core.devices):
            self.dispatch(device.fingerprint)

    async def _carry(self, fingerprint: str) -> None:
        while (
            fingerprint in self._more
            and (device := self._core.devices.get(fingerprint))
            and self._core.links.online(device)
        ):
            self._more.discard(fingerprint)
            try:
                batch, more = await self._core.store.transact(lambda connection: next_batch(connection, fingerprint))
                if more:
                    self._more.add(fingerprint)
                if batch and self._core.offers.of(device).paused:
                    raise Unavailable("What was promised waits for the pause to end.")
                if batch:
                    await self._deliver(device, batch)
            except Unavailable:  # The link, or either side's disk.
                self._more.add(fingerprint)
                if self._core.links.online(device):
                    await asyncio.sleep(RETRY_SECONDS)

    async def _deliver(self, device: Device, batch: list[Item]) -> None:
        async def one(item: Item) -> Any:
            try:
                arguments = json.loads(item.arguments or "{}")
                return await self._core.links.call(device, item.operation or "", arguments, origin=item.origin)
            except KithnetError as error:
                return error

        results = await asyncio.gather(*map(one, batch))
        states = []
        for item, result in zip(batch, results, strict=True):
            if isinstance(result, Unavailable) or (isinstance(result, Paused) and item.id not in self._outcomes):
                continue
            if (outcome := self._outcomes.get(item.id)) and not outcome.done():
                outcome.set_result(result)
            elif isinstance(result, KithnetError):
                await self._ledger.tell(item, f"was refused. {result}")
            states.append((_state(item, result), item.id))
        sql = "UPDATE sent SET state = ?, arguments = NULL WHERE id = ? AND state = 'waiting'"
        await self._core.store.transact(lambda connection: connection.executemany(sql, states).close())
        if len(states) < len(batch):
            raise Unavailable("Some of the batch did not arrive.")


def _state(item: Item, result: object) -> str:
    if isinstance(result, KithnetError):
        return "refused"
    return reported_state(result) if item.kind == "message" else "delivered"


def reported_state(result: object) -> State:
    """What another device says of a message that it has taken."""
    state = result.get("state") if isinstance(result, dict) else None
    return next((known for known in get_args(State) if known == state), "queued")
