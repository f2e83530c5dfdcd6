"""Mail that has arrived on this device. What is unread is indexed in memory; bodies stay in the store."""

import sqlite3
import time
import weakref
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from kithnet.connectors import is_connector
from kithnet.errors import Refused
from kithnet.sessions import NO_PROJECT, Session
from kithnet.store import Store

MAX_UNREAD = 1000
LIFE_SECONDS = 7 * 86400
# Twice a message's life, so that its id is remembered for as long as its sender may try again.
KEPT_SECONDS = 2 * LIFE_SECONDS
HERE = ""

Kind = Literal["message", "task", "job", "notice"]
State = Literal["queued", "away", "notified", "held", "read"]
Alongside = Callable[[sqlite3.Connection], object]


def home_of(sender: str | None) -> str:
    """The device that keeps a sender's mail. A web connector's is kept here."""
    return HERE if sender is None or is_connector(sender) else sender


class Box(NamedTuple):
    """A session's inbox, or a project's, which goes to whichever of its sessions reads first."""

    of: Literal["session", "project"]
    id: int


@dataclass(eq=False, slots=True, kw_only=True)
class Letter:
    id: str
    box: Box
    kind: Kind
    device: str  # The sender's fingerprint, or HERE.
    origin: str | None  # The sender's project.
    sender: str  # Its address as seen from this device.
    author: int | None = None  # The session that sent it, if that is on this device.
    depth: int = 0  # How many messages led to this one with no person in between.
    size: int = 0
    at: float = field(default_factory=time.time)
    expires_at: float
    seq: int = 0
    held: bool = False
    handed_out: bool = False  # In a reply that may yet fail to reach its client.


_STORED = ("id", "kind", "device", "origin", "sender", "author", "depth", "size", "at", "expires_at")
_COLUMNS = f"seq, box, box_id, {', '.join(_STORED)}"
_INSERT = f"INSERT OR IGNORE INTO mail (box, box_id, body, {', '.join(_STORED)}) VALUES (?, ?, ?{', ?' * len(_STORED)})"


class Inboxes:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._unread: dict[Box, dict[int, Letter]] = {}
        self._arriving: weakref.WeakValueDictionary[Box, set[Letter]] = weakref.WeakValueDictionary()
        self.announce: Callable[[Letter], Awaitable[State]]

    async def load(self) -> None:
        for row in await self._store.execute(f"SELECT {_COLUMNS} FROM mail WHERE reader IS NULL ORDER BY seq"):
            self._index(_letter(row))
        await self.expire()

    async def put(self, letter: Letter, body: str, alongside: Alongside | None = None) -> State:
        """Store a letter, then announce it. One that came before under the same id is only acknowledged."""
        box, letter.size = letter.box, len(body)
        arriving = self._arriving.setdefault(box, set())
        full = len(self._unread.get(box, ())) + len(arriving) >= MAX_UNREAD

        def store(connection: sqlite3.Connection) -> State | None:
            if full and letter.kind != "notice":
                inserted = None
            else:
                inserted = connection.execute(_INSERT, (*box, body, *(getattr(letter, name) for name in _STORED)))
            if inserted is None or not inserted.rowcount:
                known = "SELECT reader FROM mail WHERE device = ? AND id = ?"
                if (before := connection.execute(known, (letter.device, letter.id)).fetchone()) is None:
                    raise Refused(f"That inbox has {MAX_UNREAD:,} unread messages, which is the limit.")
                return "queued" if before[0] is None else "read"
            letter.seq = inserted.lastrowid or 0
            if alongside:
                alongside(connection)
            return None

        def stored(repeat: State | None) -> None:
            arriving.discard(letter)
            if repeat is None:
                self._index(letter)

        arriving.add(letter)
        try:
            repeat = await self._store.transact(store, then=stored)
        finally:
            arriving.discard(letter)
        return repeat or await self.announce(letter)

    def unread(self, session: Session) -> list[Letter]:
        """In the order of arrival."""
        letters = list(self._unread.get(Box("session", session.id), {}).values())
        if session.project_id != NO_PROJECT and (shared := self._unread.get(Box("project", session.project_id))):
            letters += [letter for letter in shared.values() if letter.author != session.id]
            letters.sort(key=lambda letter: letter.seq)
        now = time.time()
        return [letter for letter in letters if not letter.handed_out and letter.expires_at > now]

    def everything_unread(self) -> list[Letter]:
        return [letter for letters in self._unread.values() for letter in letters.values()]

    async def bodies(self, letters: Iterable[Letter]) -> dict[int, str]:
        numbers = ",".join(str(letter.seq) for letter in letters)
        return dict(await self._store.execute(f"SELECT seq, body FROM mail WHERE seq IN ({numbers})"))

    async def mark_read(self, letters: list[Letter], session: Session, alongside: Alongside) -> None:
        numbers = ",".join(str(letter.seq) for letter in letters)

        def mark(connection: sqlite3.Connection) -> None:
            connection.execute(f"UPDATE mail SET reader = ? WHERE seq IN ({numbers})", (session.id,))
            alongside(connection)

        await self._store.transact(mark, then=lambda _: self._drop(letters))

    async def history(self, session: Session, count: int) -> list[Letter]:
        """What the session has read, the latest first."""
        sql = f"SELECT {_COLUMNS} FROM mail WHERE reader = ? ORDER BY seq DESC LIMIT ?"
        return list(map(_letter, await self._store.execute(sql, session.id, count)))

    async def find(self, session: Session, letter_id: str) -> Letter | None:
        """A letter that the session has had, or may have."""
        rows = await self._store.execute(f"SELECT {_COLUMNS}, reader FROM mail WHERE id = ? ORDER BY seq", letter_id)
        boxes = Box("session", session.id), Box("project", session.project_id)
        mine = (row for row in rows if row["reader"] == session.id or (row["box"], row["box_id"]) in boxes)
        return next(map(_letter, mine), None)

    async def expire(self) -> None:
        now = time.time()
        self._drop([letter for letter in self.everything_unread() if letter.expires_at <= now])
        await self._store.execute("DELETE FROM mail WHERE at < ?", now - KEPT_SECONDS)

    def _index(self, letter: Letter) -> None:
        self._unread.setdefault(letter.box, {})[letter.seq] = letter

    def _drop(self, letters: list[Letter]) -> None:
        for letter in letters:
            if (box := self._unread.get(letter.box)) and box.pop(letter.seq, None) and not box:
                del self._unread[letter.box]


def _letter(row: sqlite3.Row) -> Letter:
    return Letter(seq=row["seq"], box=Box(row["box"], row["box_id"]), **{name: row[name] for name in _STORED})
