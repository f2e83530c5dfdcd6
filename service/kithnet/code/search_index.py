"""The scratch repository that `git grep` is given. Its indexes list exactly the files to search.

So git searches no hidden file and never reads the project's own configuration, and plain folders and
nested repositories need no care. Everything here blocks.
"""

import bisect
import contextlib
import itertools
import os
import secrets
import threading
import weakref
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from kithnet.code.excerpt import SNIFFED_BYTES, is_binary
from kithnet.code.matching import by_glob
from kithnet.errors import KithnetError
from kithnet.paths import Home
from kithnet.visible.git import git_environment, run_git
from kithnet.visible.tree import Folder, Found, Listing, Tree

# Git reads a file whole before it looks at it, so a large one is looked at here first.
LARGE_BYTES = 1 << 20
MAX_SEARCHED_BYTES = 256 << 20
MAX_SHARDS = min(8, os.cpu_count() or 1)
SHARD_BYTES = 16 << 20  # Less is not worth a process.
OPENING_BYTES = 16 << 10  # Opening a file takes about as long as searching this much.
SELECTIONS_KEPT = 4
_EMPTY_BLOB = b"100644 e69de29bb2d1d6434b8b29ae775ad8c2e48c5391\t"


class Shard:
    """An index file, which is deleted once nothing refers to it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        weakref.finalize(self, path.unlink, missing_ok=True)


class Plan(NamedTuple):
    perl_regex: bool  # Not every git is built with it.
    shards: list[Shard]  # In the order of their paths.
    no_files: bool  # The glob left none.
    too_large: int


@dataclass
class _Known:
    """Sizes are as old as their folder's scan. They steer the work, and never decide a result."""

    listing: Listing | None = None
    sizes: dict[Folder, list[int]] = field(default_factory=dict)
    large: set[str] = field(default_factory=set)
    selections: deque[tuple[list[str], list[Shard]]] = field(default_factory=lambda: deque(maxlen=SELECTIONS_KEPT))
    lock: threading.Lock = field(default_factory=threading.Lock)

    def measure(self, tree: Tree, listing: Listing) -> None:
        if listing is not self.listing:
            self.sizes = {
                folder: self.sizes.get(folder) or [_size(tree.prefix + path) for path in folder.files]
                for folder in listing.folders
            }
            self.listing = listing
            self.large = {path for path, size in self.size_by_path().items() if size > LARGE_BYTES}

    def size_by_path(self) -> dict[str, int]:
        assert self.listing
        return dict(zip(self.listing.files, itertools.chain.from_iterable(self.sizes.values()), strict=True))


class SearchIndex:
    def __init__(self, home: Home) -> None:
        self._git_dir = Path(home.scratch, "search.git")
        self._perl_regex: bool | None = None
        self._known: weakref.WeakKeyDictionary[Tree, _Known] = weakref.WeakKeyDictionary()
        self._lock = threading.Lock()

    def plan(self, tree: Tree, listing: Listing, glob: str) -> Plan:
        with self._lock:
            if self._perl_regex is None or not (self._git_dir / "HEAD").exists():
                self._perl_regex = None  # So that a repository that is left half made is made again.
                self._make_repository()
                self._perl_regex = self._has_perl_regex()
            perl_regex, known = self._perl_regex, self._known.setdefault(tree, _Known())
        chosen = by_glob(listing.files, listing.folded_files, glob) if glob else listing.files
        with known.lock:
            known.measure(tree, listing)
            large = known.large.intersection(chosen) if glob else known.large
            binary = {path for path in large if not _is_text(tree, path)}
            too_large = {path for path in large - binary if _size(tree.prefix + path) > MAX_SEARCHED_BYTES}
            left_out = binary | too_large
            paths = [path for path in chosen if path not in left_out] if left_out else chosen
            return Plan(perl_regex, self._shards(tree, known, paths), bool(glob) and not chosen, len(too_large))

    def environment(self, root: Path, index: Path) -> dict[str, str]:
        config = {"core.protectNTFS": "false", "core.protectHFS": "false"}  # Nothing is ever checked out.
        own = {"GIT_INDEX_FILE": str(index), "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}
        return git_environment(self._git_dir, root, config) | own

    def _shards(self, tree: Tree, known: _Known, paths: list[str]) -> list[Shard]:
        for selected, shards in known.selections:
            if selected == paths and all(shard.path.exists() for shard in shards):
                return shards
        # In git's order, each entry is appended; in any other, git shifts the rest for every one.
        ordered, sizes = sorted(paths, key=os.fsencode), known.size_by_path()
        work = [0, *itertools.accumulate(sizes[path] + OPENING_BYTES for path in ordered)]
        count = min(MAX_SHARDS, work[-1] // SHARD_BYTES + 1)
        borders = [bisect.bisect_left(work, work[-1] * number // count) for number in range(count + 1)]
        shards = [self._write(tree, ordered[start:end]) for start, end in itertools.pairwise(borders) if start < end]
        # Even with no file, git is run, so that a regex that is not valid is always said to be so.
        known.selections.appendleft((paths, shards or [self._write(tree, [])]))
        return known.selections[0][1]

    def _write(self, tree: Tree, paths: list[str]) -> Shard:
        shard = Shard(self._git_dir / f"index-{secrets.token_hex(8)}")
        entries = b"".join([_EMPTY_BLOB + os.fsencode(path) + b"\0" for path in paths])
        command = ["update-index", "--force-write-index", "-z", "--index-info"]
        run_git(command, tree.root, self.environment(tree.root, shard.path), entries)
        return shard

    def _make_repository(self) -> None:
        for folder in ("objects", "refs", "info"):
            (self._git_dir / folder).mkdir(mode=0o700, parents=True, exist_ok=True)
        (self._git_dir / "HEAD").write_bytes(b"ref: refs/heads/main\n")
        # Overrides `-diff` in a project's .gitattributes, which would have a lock file skipped as binary.
        (self._git_dir / "info" / "attributes").write_bytes(b"* !diff\n")

    def _has_perl_regex(self) -> bool:
        environment = self.environment(self._git_dir, self._git_dir / "no-index")
        # A pattern with no special character would be searched as plain text, by any git.
        return bool(run_git(["grep", "--no-index", "-P", "r.f", "HEAD"], self._git_dir, environment, may_fail=True))


def _size(path: str) -> int:
    try:
        return os.lstat(path).st_size
    except OSError:
        return 0


def _is_text(tree: Tree, path: str) -> bool:
    with contextlib.suppress(KithnetError), tree.open(Found(path, None)) as file:
        return not is_binary(file.read(SNIFFED_BYTES))
    return False
