"""Who filed each task, and how many one caller may file."""

import sqlite3
import time
from collections.abc import Iterable
from typing import NamedTuple

from kithnet.errors import Refused
from kithnet.messages.ledger import ANSWERABLE_SECONDS
from kithnet.store import Store
from kithnet.tasks.document import Status
from kithnet.tasks.folder import TaskFolder

MAX_OPEN_PER_CALLER = 100
# A caller may close its own tasks, so the cap on open ones alone would not keep it from filling the disk.
MAX_PER_DAY = 500


class Filing(NamedTuple):
    name: str
    device: str
    origin: str | None
    requester: str
    ref: str
    author: int | None
    depth: int
    at: float


class Filings:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def of(self, project_id: int) -> dict[str, Filing]:
        rows = await self._store.execute(f"SELECT {', '.join(Filing._fields)} FROM tasks WHERE project = ?", project_id)
        return {row[0]: Filing._make(row) for row in rows}

    async def add(self, project_id: int, filing: Filing, *, forgetting: list[str]) -> None:
        def store(connection: sqlite3.Connection) -> None:
            gone = [(project_id, name) for name in forgetting]
            connection.executemany("DELETE FROM tasks WHERE project = ? AND name = ?", gone)
            connection.execute("INSERT INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", (project_id, *filing))

        await self._store.transact(store)


def check_caps(folder: TaskFolder, theirs: list[Filing]) -> None:
    """Blocks."""
    yesterday = time.time() - 86400
    if sum(filing.at > yesterday for filing in theirs) >= MAX_PER_DAY:
        raise Refused(f"You have filed {MAX_PER_DAY} tasks here in a day, which is the limit.")
    if len(theirs) < MAX_OPEN_PER_CALLER:
        return
    names = {filing.name for filing in theirs}.intersection(folder.names())
    if sum(folder.header(name).status != Status.DONE for name in names) >= MAX_OPEN_PER_CALLER:
        raise Refused(
            f"You have {MAX_OPEN_PER_CALLER} unfinished tasks here, which is the limit.",
            "Wait for some to be done, or close those that are no longer needed with update_task.",
        )


def long_gone(folder: TaskFolder, filings: Iterable[Filing]) -> list[str]:
    """Blocks. A newer task's file may only be on another branch for now."""
    oldest = time.time() - ANSWERABLE_SECONDS
    return [filing.name for filing in filings if filing.at < oldest and not folder.has(filing.name)]
