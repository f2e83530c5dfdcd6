"""What this device's sessions have sent, and what has become of it."""

import asyncio
import contextlib
import secrets
import sqlite3
import time
from dataclasses import dataclass, field
from typing import Literal, Self

from kithnet.core import Core
from kithnet.devices import Device
from kithnet.messages.inboxes import HERE, KEPT_SECONDS, LIFE_SECONDS, Box, Inboxes, Letter
from kithnet.operations.table import Call
from kithnet.text import one_line

BATCH = 64
# On the link a small message can pass one that is sent in chunks, so a large one travels alone.
ALONE_CHARACTERS = 10_000
# Tasks and jobs are answered long after they were sent.
ANSWERABLE_SECONDS = 365 * 86400
ItemKind = Literal["message", "task", "job", "quiet"]
_UNREAD = "('waiting', 'queued', 'away', 'notified', 'held')"


def new_id() -> str:
    return secrets.token_hex(6)


@dataclass(kw_only=True, slots=True)
class Item:
    """`state` is `waiting` until the other device has it. A `quiet` item's fate is told to nobody."""

    id: str = field(default_factory=new_id)
    kind: ItemKind
    session: int
    project: int
    device: str
    recipient: str
    summary: str = ""
    state: str = "waiting"
    origin: str | None = None
    operation: str | None = None
    arguments: str | None = None
    at: float = field(default_factory=time.time)

    @classmethod
    def of(cls, kind: ItemKind, call: Call, device: Device | None, recipient: str, summary: str) -> Self:
        session = call.own_session()
        return cls(
            kind=kind,
            session=session.id,
            project=session.project_id,
            device=device.fingerprint if device else HERE,
            recipient=recipient,
            summary=one_line(summary, 64),
            origin=call.caller.origin,
        )

    def insert(self, connection: sqlite3.Connection) -> None:
        connection.execute(_INSERT, [getattr(self, name) for name in _FIELDS])


_FIELDS = tuple(Item.__dataclass_fields__)
_INSERT = f"INSERT INTO sent ({', '.join(_FIELDS)}) VALUES ({', '.join('?' * len(_FIELDS))})"
_SELECT = f"SELECT {', '.join(_FIELDS)} FROM sent"


class Ledger:
    def __init__(self, core: Core, inboxes: Inboxes) -> None:
        self._core = core
        self._inboxes = inboxes
        core.devices.changed.listen(self._give_up_on_unpaired)

    async def record(self, item: Item) -> None:
        """Note what was sent by another way, so that its answer finds the sender."""
        await self._core.store.transact(item.insert)

    async def find(self, item_id: str, device: str) -> Item | None:
        return await self._first("id = ? AND device = ?", item_id, device)

    async def find_anywhere(self, item_id: str) -> Item | None:
        return await self._first("id = ?", item_id)

    async def unconfirmed(self, device: str, summary: str) -> Item | None:
        return await self._first("device = ? AND state = 'unconfirmed' AND summary = ?", device, summary)

    async def latest(self, session_id: int, count: int) -> list[Item]:
        return await self._select("session = ? AND kind = 'message' ORDER BY seq DESC LIMIT ?", session_id, count)

    def box_for_news(self, item: Item) -> Box:
        """News of a task or job matters to the project, also when the session that asked has closed."""
        session = self._core.sessions.get(item.session)
        closed = session is None or (item.kind != "message" and session.presence is None)
        to_project = closed and self._core.projects.get(item.project)
        return Box("project", item.project) if to_project else Box("session", item.session)

    def note_state(self, item_id: str, state: str) -> None:
        """Without waiting: should this be lost, the state that stays is still true, if less telling."""
        sql = "UPDATE sent SET state = ? WHERE id = ? AND state IN ('queued', 'unconfirmed')"
        self._core.background.spawn(self._core.store.execute(sql, state, item_id))

    async def count_answer(self, item: Item, *, most: int) -> bool:
        """False once it has had that many."""
        sql = "UPDATE sent SET answers = answers + 1 WHERE id = ? AND answers < ?"
        return await self._core.store.transact(lambda connection: connection.execute(sql, (item.id, most)).rowcount > 0)

    async def expire(self) -> None:
        now = time.time()
        overdue = await self._select(f"state IN {_UNREAD} AND at < ?", now - LIFE_SECONDS)
        await self._close(overdue, "expired", "expired after 7 days, with no word that it was read.")
        await self._core.store.execute(
            "DELETE FROM sent WHERE at < ? AND (kind NOT IN ('task', 'job') OR at < ?)",
            *(now - KEPT_SECONDS, now - ANSWERABLE_SECONDS),
        )

    async def tell(self, item: Item, fate: str) -> None:
        """Before the item's state changes, and under an id made from its own: told once, crash or not."""
        if item.kind != "quiet":
            notice = Letter(
                id=f"n{item.id}",
                box=self.box_for_news(item),
                kind="notice",
                device=HERE,
                origin=None,
                sender="Kithnet",
                expires_at=time.time() + LIFE_SECONDS,
            )
            await self._inboxes.put(notice, f'Your {item.kind} {item.id} to {item.recipient} ("{item.summary}") {fate}')

    async def _give_up_on_unpaired(self) -> None:
        stranded = "state = 'waiting' AND device NOT IN (SELECT fingerprint FROM devices)"
        await self._close(await self._select(stranded), "refused", "was not delivered: its device was unpaired.")

    async def _close(self, items: list[Item], state: str, fate: str) -> None:
        async def close(item: Item) -> None:
            await self.tell(item, fate)
            await self._core.store.execute("UPDATE sent SET state = ?, arguments = NULL WHERE id = ?", state, item.id)

        await asyncio.gather(*map(close, items))

    async def _first(self, where: str, *parameters: object) -> Item | None:
        return next(iter(await self._select(where, *parameters)), None)

    async def _select(self, where: str, *parameters: object) -> list[Item]:
        without_arguments = _SELECT.replace("arguments", "NULL AS arguments")
        return [
            Item(**row) for row in await self._core.store.execute(f"{without_arguments} WHERE {where}", *parameters)
        ]


def next_batch(connection: sqlite3.Connection, device: str) -> tuple[list[Item], bool]:
    """The first items that are waiting, and whether more follow."""
    batch: list[Item] = []
    with contextlib.closing(
        connection.execute(f"{_SELECT} WHERE device = ? AND state = 'waiting' ORDER BY seq", (device,))
    ) as rows:
        for row in rows:
            item = Item(**row)
            large = (len(each.arguments or "") > ALONE_CHARACTERS for each in (item, *batch[:1]))
            if len(batch) == BATCH or (batch and any(large)):
                return batch, True
            batch.append(item)
    return batch, False
