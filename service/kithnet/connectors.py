"""The web clients that the owner has let in. Each is a caller, like someone else's device."""

import secrets
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import ClassVar

from kithnet.background import Signal
from kithnet.errors import Invalid, NotFound
from kithnet.names import fold
from kithnet.store import Store
from kithnet.text import one_line

MAX_CONNECTORS = 50
_PREFIX = "web:"


def is_connector(key: str | None) -> bool:
    return key is not None and key.startswith(_PREFIX)


@dataclass(frozen=True)
class Connector:
    """`key` stands wherever a device's fingerprint would. It is never given out twice."""

    key: str
    label: str
    session: int
    mine: ClassVar[bool] = False


class Connectors:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._connectors: dict[str, Connector] = {}
        self.changed = Signal()
        # Called when a connector's tokens have ended because it goes to a new holder.
        self.on_handover: list[Callable[[Connector], object]] = []

    async def load(self) -> None:
        rows = await self._store.execute("SELECT key, label, session FROM connectors ORDER BY label")
        self._connectors = {row["key"]: Connector(*row) for row in rows}

    def __iter__(self) -> Iterator[Connector]:
        return iter(self._connectors.values())

    def get(self, key: str) -> Connector | None:
        return self._connectors.get(key)

    def find(self, label: str) -> Connector | None:
        return next((each for each in self if fold(each.label) == fold(label)), None)

    def named(self, label: str) -> Connector:
        if connector := self.find(label):
            return connector
        known = ", ".join(each.label for each in self) or "none"
        raise NotFound(f'No web connector is named "{one_line(label, 80)}".', f"Connectors: {known}")

    async def add(self, label: str) -> Connector:
        if len(self._connectors) >= MAX_CONNECTORS:
            raise Invalid(
                f"There are {MAX_CONNECTORS} web connectors, which is the limit.", "First run: kithnet web revoke NAME"
            )
        added = Connector(_PREFIX + secrets.token_hex(12), label, secrets.randbits(62) + 1)
        sql = "INSERT INTO connectors (key, label, session, created_at) VALUES (?, ?, ?, ?)"
        await self._change(sql, added.key, added.label, added.session, time.time())
        return added

    async def remove(self, connector: Connector) -> None:
        """With its tokens and grants."""
        await self._change("DELETE FROM connectors WHERE key = ?", connector.key)

    async def _change(self, sql: str, *parameters: object) -> None:
        await self._store.execute(sql, *parameters)
        await self.load()
        await self.changed.emit()
