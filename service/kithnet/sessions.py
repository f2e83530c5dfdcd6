"""The AI sessions on this device. A session is stored, so that its address outlives every process."""

import contextlib
import itertools
import secrets
import sqlite3
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from kithnet.errors import Invalid, KithnetError, Unavailable
from kithnet.names import distinct, fold, project_name
from kithnet.projects import Projects
from kithnet.store import Store

MAX_LIVE = 200
KEPT_SECONDS = 30 * 86400
NO_PROJECT, NO_PROJECT_NAME = 0, "_"


class Marks(NamedTuple):
    """Signs by which a returning session is known."""

    shim: str  # Outlasts a restart of the hub.
    process: str  # The client's: outlasts a restart of the shim.
    conversation: str  # Outlasts a resume, where the client tells it.
    given_name: str


@dataclass(eq=False)
class Presence:
    """What is true of a session only while it is connected."""

    client: str
    folder: Path
    root: Path | None  # Its project's folder, or its worktree.
    can_wake: bool
    push: Callable[[str], Awaitable[bool]]  # Sends a notice; true if the client is known to have it.
    active_at: float = field(default_factory=time.time)


@dataclass(eq=False)
class Session:
    id: int
    project_id: int
    number: int
    name: str = ""
    summary: str = ""
    marks: Marks = field(default=Marks("", "", "", ""))
    presence: Presence | None = None
    fixed: bool = False  # Not a client's on this machine: none may take it over, and it keeps its name.


class Sessions:
    def __init__(self, store: Store, projects: Projects) -> None:
        self._store = store
        self._projects = projects
        # The person at the command line, who can send messages and be answered.
        self.owner = Session(0, NO_PROJECT, 0, "owner", fixed=True)
        self._sessions = {self.owner.id: self.owner}
        self._live: dict[Session, Presence | None] = {}  # With the presence that it was last stored with.
        self.on_arrival: list[Callable[[Session], None]] = []

    async def load(self) -> None:
        await self.expire()
        for row in await self._store.execute("SELECT * FROM sessions ORDER BY seen_at"):
            marks = Marks(*(row[column] for column in Marks._fields))
            self._sessions[row["id"]] = Session(
                row["id"], row["project"], row["number"], row["name"], row["summary"], marks
            )

    async def expire(self) -> None:
        """One that stays open is stored anew each day, so that a crash does not make it seem long away."""
        now, live = time.time(), [session.id for session in self._live]

        def delete(connection: sqlite3.Connection) -> list[int]:
            renewals = [(now, each, now - 86400) for each in live]
            connection.executemany("UPDATE sessions SET seen_at = ? WHERE id = ? AND seen_at < ?", renewals)
            old = connection.execute("SELECT id FROM sessions WHERE seen_at < ?", (now - KEPT_SECONDS,)).fetchall()
            connection.executemany("DELETE FROM sessions WHERE id = ?", old)
            return [row["id"] for row in old]

        def forget(ids: list[int]) -> None:
            for session_id in set(ids).difference(session.id for session in self._live):
                self._sessions.pop(session_id, None)

        await self._store.transact(delete, then=forget)

    def seat(self, session_id: int, name: str) -> Session:
        """The session of a caller that has no connection to be known by. It only ever polls."""
        return self._sessions.setdefault(session_id, Session(session_id, NO_PROJECT, 0, name, fixed=True))

    def unseat(self, session: Session) -> None:
        self._sessions.pop(session.id, None)

    def live(self) -> Iterator[Session]:
        return iter(list(self._live))

    def get(self, session_id: int) -> Session | None:
        return self._sessions.get(session_id)

    def find(self, project_id: int, name_or_number: str) -> Session | None:
        wanted = fold(name_or_number)
        return next((each for each in self._of(project_id) if wanted in (str(each.number), fold(each.name))), None)

    def address(self, session: Session) -> str:
        project = self._projects.get(session.project_id)
        return f"{project.name if project else NO_PROJECT_NAME}/{session.name or session.number}"

    def attach(self, marks: Marks, project_id: int, presence: Presence) -> Session:
        session = self._recognise(marks, project_id)
        if session not in self._live and len(self._live) >= MAX_LIVE:
            raise Unavailable(f"{MAX_LIVE} sessions are open on this device, which is the limit for messaging.")
        if session is None:
            session = Session(secrets.randbits(62) + 1, project_id, self._free_number(project_id))
            self._sessions[session.id] = session
        if marks.given_name and marks.given_name != session.marks.given_name:
            session.name = distinct(session_name(marks.given_name), self._names_taken(session))
        session.marks, session.presence = marks, presence
        self._live[session] = None
        return session

    async def detach(self, session: Session, presence: Presence) -> None:
        if session.presence is presence:  # Else its client has started another shim already.
            session.presence = None
            del self._live[session]
            with contextlib.suppress(KithnetError):
                await self._save(session)

    async def place(self, session: Session, project_id: int) -> None:
        """Store a session that has attached, or whose folder has changed project. Its mail goes with it."""
        if session.project_id != project_id:
            session.number, session.project_id = self._free_number(project_id), project_id
            session.name = session.name and distinct(session.name, self._names_taken(session))
        elif self._live.get(session) is session.presence:
            return
        await self._save(session)
        if session.presence:
            self._live[session] = session.presence
            for listener in self.on_arrival:
                listener(session)

    async def describe(self, session: Session, summary: str, name: str | None) -> None:
        if session.fixed:
            if name not in (None, session.name):
                raise Invalid("This session's name cannot be changed.", "Leave out name.")
            session.summary = summary
            return
        if name is not None:
            if session_name(name) != name:
                raise Invalid("A session's name is letters, digits, dots and dashes, and not just a number.")
            holder = self.find(session.project_id, name)
            if holder and holder is not session:
                if holder.presence or holder.fixed:
                    raise Invalid(f'Another session here is named "{holder.name}".', "Choose another name.")
                holder.name = ""
                await self._save(holder)
            session.name = name
        session.summary = summary
        await self._save(session)

    def _recognise(self, marks: Marks, project_id: int) -> Session | None:
        here = [each for each in reversed(self._of(project_id)) if not each.fixed]
        away = [each for each in here if each.presence is None]
        same_client = marks.process, marks.conversation, marks.given_name
        likeliest_first = itertools.chain(
            (each for each in self._sessions.values() if marks.shim and each.marks.shim == marks.shim),
            (each for each in away if marks.given_name and fold(each.name) == fold(session_name(marks.given_name))),
            (each for each in here if marks.conversation and each.marks[1:] == same_client),
            (each for each in away if marks.conversation and each.marks.conversation == marks.conversation),
            (each for each in away if marks.process and each.marks[1:] == same_client),
        )
        return next(likeliest_first, None)

    def _of(self, project_id: int) -> list[Session]:
        return [session for session in self._sessions.values() if session.project_id == project_id]

    def _names_taken(self, session: Session) -> list[str]:
        return [each.name for each in self._of(session.project_id) if each is not session]

    def _free_number(self, project_id: int) -> int:
        taken = {session.number for session in self._of(project_id)}
        return next(number for number in itertools.count(1) if number not in taken)

    async def _save(self, session: Session) -> None:
        await self._store.execute(
            "INSERT OR REPLACE INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(session.id, session.project_id, session.number, session.name, session.summary),
            *(*session.marks, time.time()),
        )


def session_name(text: str) -> str:
    name = project_name(text)
    return f"s{name}" if name.isdigit() else name
