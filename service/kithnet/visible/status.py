"""What git says has changed in a project, for visible files only. Everything here blocks."""

import os
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import BaseModel, Field

from kithnet.names import composed, fold
from kithnet.text import one_line, shown
from kithnet.visible.git import Repository, Tracked, run_git
from kithnet.visible.rules import KITHNET_IGNORE, folders_above
from kithnet.visible.stamps import Watch
from kithnet.visible.tree import Folder, Listing, Tree

_STATUS = ["status", "--porcelain=v2", "--branch", "-z", "--no-renames", "--no-ahead-behind"]
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10}
_untracked: weakref.WeakKeyDictionary[Listing, dict[Repository, tuple[Tracked, list[str]]]] = (
    weakref.WeakKeyDictionary()
)


class Revision(BaseModel):
    """`branch` is empty on a detached HEAD, and `commit` before the first one."""

    branch: str = Field(max_length=300)
    commit: str = Field(pattern=r"^[0-9a-f]{0,64}$")
    dirty: bool | None  # None if git could not say.

    def __str__(self) -> str:
        if self.dirty is None:
            return "git status failed"
        where = f"{one_line(self.branch) or 'detached'} {self.commit[:7] or 'with no commits'}"
        return f"{where}, {'dirty' if self.dirty else 'clean'}"


class Report(NamedTuple):
    """Git's word on one repository's tracked files, visible or not. Paths are relative to the project."""

    repository: Repository
    branch: str
    commit: str
    changed: dict[str, bool]  # Whether each is in the last commit.
    watch: Watch  # Of HEAD, the index and the configuration.


@dataclass(frozen=True, eq=False)
class Status:
    """One repository of a project. Paths are relative to the project."""

    repository: Repository
    folder: str  # Where the repository lies in the project; empty if it is or surrounds the project.
    revision: Revision
    modified: list[str]
    deleted: list[str]
    untracked: list[str]  # Not in the last commit, whether staged or not.
    watch: Watch


def statuses(tree: Tree, listing: Listing, known: Report | None = None) -> Iterator[Status]:
    """The outermost repository first. `known` spares asking git about one of them again."""
    for repository, folders in listing.by_repository.items():
        if repository.checkout:
            report = known if known and known.repository is repository else report_on(tree, folders[0])
            yield _status(tree, listing, folders, report)


def report_on(tree: Tree, top: Folder) -> Report:
    """`top` is the project's highest folder in a repository."""
    repository, above, watch = top.rules.repository, _place_in_repository(tree, top), Watch()
    assert repository.checkout
    watch.include(repository.config().watch)
    command = [*_STATUS, "--untracked-files=no", "--ignore-submodules=all", "--", above or "."]
    head: dict[str, str] = {}
    changed = {}
    for record in os.fsdecode(run_git(command, repository.top, repository.environment())).split("\0"):
        if record.startswith("# "):
            key, _, head[key] = record[2:].partition(" ")
        elif record[:1] in _FIELDS_BEFORE_PATH:
            fields = record.split(" ", _FIELDS_BEFORE_PATH[record[0]])
            mode_in_commit = fields[3 if record[0] == "1" else 4]
            changed[top.path + fields[-1].removeprefix(above)] = mode_in_commit != "000000"
    branch, commit = head.get("branch.head", ""), head.get("branch.oid", "")
    for file in repository.checkout.state_files(branch):
        watch.add(str(file))
    branch = "" if branch == "(detached)" else shown(branch)[:300]
    return Report(repository, branch, "" if commit == "(initial)" else commit, changed, watch)


def _place_in_repository(tree: Tree, top: Folder) -> str:
    """Empty, but for a project that lies inside a larger repository."""
    return (tree.prefix + top.path)[top.rules.top :]


def _status(tree: Tree, listing: Listing, folders: list[Folder], report: Report) -> Status:
    changed = report.changed
    visible = changed.keys() & [*listing.files, *listing.linked_files] if changed else set()
    # With a `.kithnetignore` gone too, nothing says which of the files deleted beside it were hidden.
    unruled = tuple(
        path[: -len(KITHNET_IGNORE)]
        for path in changed
        if fold(path.rpartition("/")[2]) == KITHNET_IGNORE and not os.path.lexists(tree.prefix + path)
    )
    # To git a path also means everything below it, as when a file has taken a folder's place.
    parents = folders_above(changed)
    new = {path for path in visible if not changed[path] or path in parents}
    new.update(_untracked_files(tree, listing, folders))
    gone = (path for path in changed.keys() - visible - parents if changed[path] and not path.startswith(unruled))
    modified, deleted = sorted(visible - new), sorted(filter(tree.would_show, gone))
    revision = Revision(branch=report.branch, commit=report.commit, dirty=bool(modified or deleted or new))
    return Status(report.repository, folders[0].path, revision, modified, deleted, sorted(new), report.watch)


def _untracked_files(tree: Tree, listing: Listing, folders: list[Folder]) -> list[str]:
    repository, above = folders[0].rules.repository, _place_in_repository(tree, folders[0])
    tracked, known = repository.tracked(), _untracked.setdefault(listing, {})
    if repository not in known or known[repository][0] is not tracked:
        in_index, start = set(map(composed, tracked.paths)), len(folders[0].path)
        files = (path for folder in folders for path in (*folder.files, *tree.linked_files(folder)))
        known[repository] = tracked, [path for path in files if composed(above + path[start:]) not in in_index]
    return known[repository][1]
