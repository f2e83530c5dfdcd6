"""A project's tasks folder. Everything here blocks."""

import contextlib
import itertools
import os
import re
import stat
import weakref
from collections.abc import Container, Iterator
from datetime import datetime
from pathlib import Path

from kithnet.errors import Invalid, KithnetError, Refused
from kithnet.files import write_atomically
from kithnet.names import fold
from kithnet.tasks.document import HEADER_CHARACTERS, Header, Status, read_header
from kithnet.text import shown
from kithnet.visible.rules import folder_path
from kithnet.visible.stamps import Watch
from kithnet.visible.tree import Tree

PLACE = ".agent/tasks"
MAX_FILE_BYTES = 8 << 20
SLUG_BYTES = 60
_headers: weakref.WeakKeyDictionary[Tree, dict[str, tuple[Watch, Header]]] = weakref.WeakKeyDictionary()


class TaskFolder:
    """Unlike every other tool, this sees git-ignored files: a folder that Kithnet makes ignores itself."""

    def __init__(self, tree: Tree) -> None:
        self._path = Path(os.path.realpath(tree.root / PLACE))
        self._prefix = folder_path(self._path)
        parts = self._path.relative_to(tree.root).parts if self._path.is_relative_to(tree.root) else ()
        if not parts or tree.forbids(parts, is_folder=True):
            raise Refused(f"The project's {PLACE} is hidden, or is a link to somewhere that tasks may not go.")
        # Those of the nearest visible folder, found once: `tree.forbids` would check the way there for each file.
        found = (tree.lookup("/".join(parts[:depth])) for depth in range(len(parts), 0, -1))
        self._rules = next((each.folder for each in found if each and each.folder), tree.top()).rules
        self._headers = _headers.setdefault(tree, {})

    def names(self) -> list[str]:
        names = []
        with _explained(), contextlib.suppress(FileNotFoundError), os.scandir(self._path) as entries:
            files = (entry.name for entry in entries if entry.is_file(follow_symlinks=False))
            tasks = (name for name in files if fold(name).endswith(".md") and fold(name) != "readme.md")
            names = sorted(name for name in tasks if not name.startswith(".") and not self._forbidden(name))
        for name in set(self._headers).difference(names):
            self._headers.pop(name, None)
        return names

    def has(self, name: str) -> bool:
        return os.path.lexists(self._prefix + name)

    def header(self, name: str) -> Header:
        if (known := self._headers.get(name)) and known[0].unchanged():
            return known[1]
        watch = Watch()
        watch.add(self._prefix + name)
        try:
            header = read_header(readable(self.read(name, 4 * HEADER_CHARACTERS)))
        except KithnetError as error:
            return Header("", Status.OPEN, "normal", f"[{error.message}]")
        self._headers[name] = watch, header
        return header

    def free_name(self, title: str, now: datetime, reserved: Container[str]) -> str:
        slug = "_".join(re.findall(r"[^\W_]+", fold(title))).encode()[:SLUG_BYTES].decode(errors="ignore")
        stem = f"task_{now:%Y%m%d_%H%M%S}_{slug.strip('_') or 'untitled'}"
        names = (f"{stem}{f'_{number}' * (number > 1)}.md" for number in itertools.count(1))
        return next(name for name in names if name not in reserved and not self.has(name))

    def create(self, name: str, text: str) -> bool:
        """False if it is there already: nothing is ever overwritten."""
        if self.has(name):
            return False
        if self._forbidden(name):
            raise Refused("The project's .kithnetignore would hide that task.")
        with _explained():
            if not self._path.exists():
                self._path.mkdir(parents=True)
                (self._path / ".gitignore").write_bytes(b"*\n")
            write_atomically(self._path / name, text.encode(), mode=0o644)
        return True

    def read(self, name: str, limit: int = MAX_FILE_BYTES) -> str:
        """Bytes that are not UTF-8 are kept as surrogates, so that `replace` can put them back."""
        with _explained(), open(self._prefix + name, "rb") as file:
            if limit == MAX_FILE_BYTES and os.fstat(file.fileno()).st_size > limit:
                raise Invalid(f"{shown(name)} is over the limit of {limit >> 20} MB for a task.")
            content = file.read(limit)
        # UTF-16 shows by the end of its first line. A NUL further on may be a caller's, in a note.
        if re.match(rb"(?!# )[^\n\0]*+\n?\0", content):
            raise Invalid(f"{shown(name)} is not UTF-8 text.", "Its owner can save it again as UTF-8.")
        return content.decode(errors="surrogateescape")

    def replace(self, name: str, text: str) -> None:
        content = text.encode(errors="surrogateescape")
        if len(content) > MAX_FILE_BYTES:
            raise Invalid(f"That note would take the task over its limit of {MAX_FILE_BYTES >> 20} MB.")
        with _explained():
            write_atomically(self._path / name, content, mode=stat.S_IMODE((self._path / name).stat().st_mode))

    def _forbidden(self, name: str) -> bool:
        return self._rules.forbids(self._prefix, name, False)


def readable(text: str) -> str:
    return text.encode(errors="surrogateescape").decode("utf-8-sig", "replace").replace("\r\n", "\n")


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise KithnetError(f"The project's {PLACE} cannot be used: {error.strerror}.") from error
