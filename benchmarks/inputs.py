"""Real code and real prose, in any amount: this Python's library, packages and manual."""

import contextlib
import functools
import os
import re
import sqlite3
import sysconfig
import time
from pathlib import Path
from pydoc_data.topics import topics

from tests.support.machines import Machine
from tests.support.repos import git, repository, write

DAY = 86400


@functools.cache
def _sources() -> list[tuple[str, Path]]:
    found = []
    for name in ("stdlib", "purelib"):
        top = sysconfig.get_path(name)
        for folder, folders, files in os.walk(top):
            folders[:] = sorted(set(folders) - {"__pycache__", "site-packages"})
            for file in sorted(files):
                path = Path(folder, file)
                if not file.startswith(".") and path.is_file() and path.stat().st_size < 100_000:
                    found.append((f"{name}/{path.relative_to(top)}", path))
    return found


def project(machine: Machine, name: str, count: int, extra: dict[str, str]) -> Path:
    """An added repository of `count` files, and the `extra` ones."""
    folder, sources, yesterday = machine.folder / name, _sources(), time.time() - DAY
    stride = max(1, len(sources) // count)
    copies = (divmod(number * stride, len(sources)) for number in range(count))
    files = {f"{copy}/{sources[index][0]}": sources[index][1].read_bytes() for copy, index in copies} | extra
    write(folder, files)
    # At every status, git reads anew each file that is no older than its index.
    for path in files:
        os.utime(folder / path, (yesterday, yesterday))
    # A large commit sets off a repack, which must be over before anything is timed.
    git(folder, "init", "-q", "-b", "main")
    git(folder, "config", "gc.autoDetach", "false")
    machine.call("add", path=str(repository(folder, {})))
    return folder


def code(size: int) -> str:
    """Python of nearly `size` characters, which ends where a definition does."""
    modules = sorted(Path(sysconfig.get_path("stdlib"), "asyncio").glob("[a-z]*.py"))
    text = "".join(module.read_text(encoding="utf-8") for module in modules)
    return re.match(r".*[^:\n]\n(?=\n+ *def )", text[:size], re.DOTALL)[0]


def prose(size: int) -> str:
    return "".join(topics[name] for name in ("types", "compound", "specialnames"))[:size].strip()


def fill_log(machine: Machine, count: int, project_names: list[str]) -> None:
    rows = [
        (time.time() - age, project_names[age % len(project_names)], f"What does module {age} do?")
        for age in range(count, 0, -1)
    ]
    with contextlib.closing(sqlite3.connect(machine.home.database)) as store, store:
        store.executemany(
            "INSERT INTO activity VALUES (NULL, ?, 'call', 'web@laptop', 'ask', ?, ?, 'ok', 900, 0.01)", rows
        )
