"""Bearer and refresh tokens. Only their digests are stored: 256 random bits need no salt and no slow hash."""

import hashlib
import secrets
import sqlite3
import time
from collections.abc import Callable
from typing import Literal, NamedTuple, TypeVar

from kithnet.connectors import Connectors
from kithnet.store import Store

T = TypeVar("T")
ACCESS_SECONDS = 3600
REFRESH_SECONDS = 30 * 86400
KEPT_PER_CONNECTOR = 2000
Kind = Literal["access", "refresh", "spent"]
_LIVE = "coalesce(expires_at > ?, TRUE)"


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Held(NamedTuple):
    """`spent` is a refresh token that has been exchanged."""

    connector: str
    client: str | None
    kind: Kind
    resource: str | None
    used_at: float | None
    expires_at: float | None


class Pair(NamedTuple):
    access: str
    refresh: str


class Tokens:
    """What was found is remembered until the next write, so all writes to a connector's tokens must go through here."""

    def __init__(self, store: Store, connectors: Connectors) -> None:
        self._store = store
        self._connectors = connectors
        self._found: dict[str, Held] = {}

    async def find(self, token: str) -> Held | None:
        wanted = digest(token)
        held = self._found.get(wanted) or await self._read(wanted)
        live = held and (held.expires_at is None or held.expires_at > time.time())
        return held if held and live and self._connectors.get(held.connector) else None

    async def holders(self, resource: str | None) -> set[str]:
        sql = f"SELECT connector FROM web_tokens WHERE kind != 'spent' AND {_LIVE} AND coalesce(resource = ?, TRUE)"
        return {key for (key,) in await self._store.execute(sql, time.time(), resource)}

    async def lasting(self, connector: str) -> str:
        token = _new()
        await self._store.execute(
            "INSERT INTO web_tokens VALUES (?, ?, 'access', NULL, NULL)", digest(token), connector
        )
        return token

    async def issue(self, connector: str, client: str, resource: str, *, spending: str | None = None) -> Pair | None:
        """None if the connector is no longer that client's, or the refresh token was spent meanwhile."""
        pair, now = Pair(_new(), _new()), time.time()

        def store(connection: sqlite3.Connection) -> Pair | None:
            run = connection.execute
            if not run("SELECT 1 FROM connectors WHERE key = ? AND client = ?", (connector, client)).fetchone():
                return None
            spend = "UPDATE web_tokens SET kind = 'spent' WHERE digest = ? AND kind = 'refresh'"
            if spending is not None and not run(spend, (digest(spending),)).rowcount:
                return None
            for kind, token, seconds in zip(Pair._fields, pair, (ACCESS_SECONDS, REFRESH_SECONDS), strict=True):
                row = digest(token), connector, kind, resource, now + seconds
                run("INSERT INTO web_tokens VALUES (?, ?, ?, ?, ?)", row)
            run(
                "DELETE FROM web_tokens WHERE expires_at < ? OR rowid IN "
                "(SELECT rowid FROM web_tokens WHERE connector = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
                (now, connector, KEPT_PER_CONNECTOR),
            )
            return pair

        return await self._write(store)

    async def end(self, connector: str) -> None:
        await self._execute("DELETE FROM web_tokens WHERE connector = ?", connector)

    async def reassign(self, connector: str, *, client: str | None, returns_to: str | None) -> None:
        """Hand the connector to a new holder. The last one's tokens end."""
        sql = "UPDATE connectors SET client = ?, returns_to = ?, used_at = NULL WHERE key = ?"
        await self._execute(sql, client, returns_to, connector)
        await self.end(connector)

    async def note_use(self, connector: str) -> None:
        await self._execute("UPDATE connectors SET used_at = ? WHERE key = ?", time.time(), connector)

    async def _read(self, wanted: str) -> Held | None:
        def read(connection: sqlite3.Connection) -> Held | None:
            sql = (
                f"SELECT {', '.join(Held._fields)} FROM web_tokens JOIN connectors ON key = connector WHERE digest = ?"
            )
            row = connection.execute(sql, (wanted,)).fetchone()
            return Held(*row) if row else None

        def remember(held: Held | None) -> None:
            if held:
                self._found[wanted] = held

        return await self._store.transact(read, then=remember)

    async def _execute(self, sql: str, *parameters: object) -> None:
        await self._write(lambda connection: connection.execute(sql, parameters).close())

    async def _write(self, work: Callable[[sqlite3.Connection], T]) -> T:
        return await self._store.transact(work, then=lambda _: self._found.clear())


def _new() -> str:
    return f"kithnet_{secrets.token_urlsafe(32)}"  # The prefix is for secret scanners.
