"""`get_changes`: the branch, recent commits and uncommitted work, of visible files only."""

import asyncio
import itertools
import posixpath

from pydantic import BaseModel

from kithnet.budget import RESULT_CHARACTERS, cut_at_line, fair_shares, fitting
from kithnet.code.diffs import CUT, added_diffs, tracked_diffs
from kithnet.core import Core
from kithnet.errors import NotFound
from kithnet.grants import Permission
from kithnet.operations.table import FilePath, Front, ProjectRequest, ProjectResult, Visit, operation
from kithnet.text import one_line, shown
from kithnet.visible.git import run_git
from kithnet.visible.status import Revision, Status, statuses
from kithnet.visible.tree import Tree

RECENT_COMMITS = 10
MAX_DIFFED_FILES = 60
LIST_CHARACTERS = 6000
DIFF_CHARACTERS = RESULT_CHARACTERS - LIST_CHARACTERS - 2000


class GetChanges(ProjectRequest):
    """Show a project's branch, recent commits and uncommitted diff, new files included."""

    path: FilePath = "."

    def subject(self) -> str:
        return self.path


class History(BaseModel):
    folder: str
    revision: Revision
    commits: list[str]


class Changes(ProjectResult):
    repositories: list[History]
    files: list[str]
    diff: str
    cut: bool

    def body(self) -> str:
        parts = []
        for history in self.repositories:
            heading = f"In {history.folder}, branch" if history.folder else "Branch"
            parts.append("\n".join([f"{heading} {history.revision}", *history.commits]))
        parts.append("\n".join(["Uncommitted:", *self.files]) if self.files else "No uncommitted changes.")
        return "\n\n".join([*parts, self.diff]).rstrip("\n")

    def note(self) -> str:
        return "Cut to fit. Give path for one file or folder, or use read_file." if self.cut else ""


class Changed:
    def __init__(self, core: Core) -> None:
        self._trees = core.trees
        self._children = core.children

    @operation(Front.SESSION, needs=Permission.READ)
    async def get_changes(self, visit: Visit, request: GetChanges) -> Changes:
        tree = self._trees.at(visit.root)
        histories, changed = await asyncio.to_thread(_survey, tree, request.path)
        diffs = []
        for (status, is_new), group in itertools.groupby(
            changed[:MAX_DIFFED_FILES], lambda each: (each[0], each[1] == "A")
        ):
            paths = [path for *_, path in group]
            if is_new:
                diffs += await asyncio.to_thread(added_diffs, tree, paths)
            else:
                diffs += await tracked_diffs(self._children, tree, status, paths)
        shares = fair_shares(list(map(len, diffs)), DIFF_CHARACTERS)
        kept = [
            diff if len(diff) <= share else cut_at_line(diff, share) + CUT
            for diff, share in zip(diffs, shares, strict=True)
        ]
        files = fitting((f"{mark} {shown(path)}" for _, mark, path in changed), LIST_CHARACTERS)
        cut = any(diff.endswith(CUT) for diff in kept) or len(changed) > min(len(files), MAX_DIFFED_FILES)
        if omitted := len(changed) - len(files):
            files.append(f"… and {omitted:,} more")
        return Changes(repositories=histories, files=files, diff="".join(kept), cut=cut)


def _survey(tree: Tree, asked: str) -> tuple[list[History], list[tuple[Status, str, str]]]:
    found = tree.lookup(asked)
    scope = found.path if found else posixpath.normpath(asked)
    if found is None and not tree.would_show(scope):
        tree.find(asked)

    def in_scope(path: str) -> bool:
        return not scope or path == scope or path.startswith(scope.rstrip("/") + "/")

    every = list(statuses(tree, tree.listing()))
    if not every:
        raise NotFound("The project is not in a git repository, so it has no changes to show.")
    changed = [
        (status, mark, path)
        for status in every
        for mark, paths in (("M", status.modified), ("D", status.deleted), ("A", status.untracked))
        for path in paths
        if in_scope(path)
    ]
    if found is None and not changed:
        tree.find(asked)
    holder = [status for status in every if scope.startswith(status.folder)][-1:]
    concerned = [status for status in every if status in holder or any(each[0] is status for each in changed)]
    return [_history(tree, status, scope) for status in (concerned or every)[:RECENT_COMMITS]], changed


def _history(tree: Tree, status: Status, scope: str) -> History:
    commits: list[str] = []
    if status.revision.commit:
        folder = tree.root / status.folder
        within = scope.removeprefix(status.folder) if scope.startswith(status.folder) else ""
        paths = [within or "."] if within or folder != status.repository.top else []
        command = ["log", f"-{RECENT_COMMITS}", "-z", "--no-color", "--encoding=UTF-8", "--format=%h %as %an: %s"]
        output = run_git([*command, status.revision.commit, "--", *paths], folder, status.repository.environment())
        commits = [one_line(commit, 160) for commit in output.decode(errors="replace").split("\0") if commit]
    return History(folder=shown(status.folder), revision=status.revision, commits=commits)
