"""A job's own copy of a project. Everything here blocks."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from kithnet.errors import Invalid, KithnetError
from kithnet.files import remove_tree
from kithnet.jobs.record import Place
from kithnet.jobs.snapshots import Difference, Git, checkout_of, difference, prefix_of, visible_paths, write_tree
from kithnet.paths import Home
from kithnet.visible.checkouts import checkout_at
from kithnet.visible.git import Repository
from kithnet.visible.secret_names import is_clutter
from kithnet.visible.tree import Tree

_NO_SIGNING = ("commit-tree", "--no-gpg-sign")
# What running tests and linters leaves behind, which is nobody's work.
_LITTER = (".pyc", ".coverage", ".eslintcache", ".tsbuildinfo", ".egg-info", ".hypothesis")
_GITLINK = "160000"


def not_a_repository() -> Invalid:
    return Invalid("The project is not a git repository, so a job cannot have a worktree.", "Run it with in_place.")


def worktree_folder(home: Home, place: Place) -> Path:
    return Path(os.path.realpath(home.path("jobs", place.key)))


class Worktree:
    """Holds only the visible files. Between jobs the work is committed to its branch, and the folder goes."""

    def __init__(self, home: Home, project: Tree, place: Place) -> None:
        if (checkout := checkout_of(project)) is None:
            raise not_a_repository()
        self._home = Path(home.folder)
        self._project = project
        self._place = place
        self._owners = Git(Repository(checkout.top, checkout))
        self._top = worktree_folder(home, place)
        # There while the folder is being filled or emptied. Such a folder is never taken for work.
        self._partial = self._top.with_name(f"{place.key}.partial")
        self._prefix = prefix_of(project)
        self._branch = f"kithnet/{place.key}"
        self.folder = self._top / self._prefix
        self.branch: str | None = None

    def tree(self) -> Tree:
        return Tree(self.folder, never=self._home)

    def prepare(self) -> None:
        self._top.parent.mkdir(mode=0o700, exist_ok=True)
        if self._partial.exists() or not os.path.lexists(self._top):
            self._discard()
            self._partial.touch()
            self._fill()
            self._partial.unlink()
        else:
            self._hide_afresh()
        self.folder.mkdir(parents=True, exist_ok=True)

    def collect(self, message: str) -> Difference:
        place = self._place
        if not place.start or self._partial.exists() or not os.path.lexists(self._top):
            self._discard(branch_too=not place.start)
            self.branch = self._branch if self._has_branch() else None
            return Difference([], "", ["No diff was taken. The work so far is on the branch."] if self.branch else [])
        git, left_out = self._git(), set(place.hidden)
        visible = [path for path in visible_paths(self.tree(), self._prefix) if path not in left_out]
        end = self._commit(git, visible, message)
        found = difference(git, place.base, self._with_inner(end, visible), visible, left_out)
        on_branch = git.attempt("symbolic-ref", "--short", "HEAD")
        self.branch = on_branch or None
        if on_branch != self._branch or any(map(self._is_inner, found.paths)) or self._holds_more_than(set(visible)):
            found.remarks.append("Its folder is kept on the owner's machine: it holds work that is not on the branch.")
        else:
            self._discard(branch_too=end == place.start)
            self.branch = None if end == place.start else self._branch
        return found

    def _fill(self) -> None:
        place, resuming = self._place, bool(self._place.start) and self._has_branch()
        if resuming and self._is_checked_out():
            raise Invalid(
                f"The owner has the branch {self._branch} checked out.", "It can be resumed once they leave it."
            )
        if resuming:
            self._owners("worktree", "add", "--no-checkout", str(self._top), self._branch)
        else:
            place.start, place.hidden = "", []
            head = self._owners.attempt("rev-parse", "--verify", "HEAD^{commit}")
            head = head or self._owners(*_NO_SIGNING, "-m", "Empty start", self._owners("mktree"))
            self._owners("worktree", "add", "--no-checkout", "-b", self._branch, str(self._top), head)
        git, visible = self._git(), visible_paths(self._project, self._prefix)
        git("read-tree", "HEAD")
        place.inner = self._inner_folders(git)
        self._leave_out(git, self._hidden_now(git, visible))
        if resuming:
            git("checkout-index", "--all", "--index")
            visible = list(filter(self._is_inner, visible))
        owners_top = self._project.prefix.removesuffix(self._prefix)
        for path in visible:
            (self._top / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(owners_top + path, self._top / path, follow_symlinks=False)
        start = place.start or self._commit(git, visible, "Uncommitted work, as it was when the job started")
        place.start, place.base = start, self._with_inner(start, visible)

    def _hide_afresh(self) -> None:
        """The owner may have hidden more since a kept folder was filled. The branch has those files."""
        git = self._git()
        git.attempt("update-index", "-q", "--refresh")
        spared = {*self._place.hidden, *git.listed("diff-files", "-z", "--name-only")}
        newly = [
            path for path in self._hidden_now(git, visible_paths(self._project, self._prefix)) if path not in spared
        ]
        self._leave_out(git, [*self._place.hidden, *newly])
        for path in newly:
            (self._top / path).unlink(missing_ok=True)

    def _hidden_now(self, git: Git, visible: list[str]) -> list[str]:
        """The tracked files that the owner's rules hide. One that is merely not there is not hidden."""
        showing = set(visible)
        folders = {path[:end] for path in visible for end, letter in enumerate(path) if letter == "/"}
        sparse = {entry[2:] for entry in self._owners.listed("ls-files", "-z", "-t") if entry.startswith("S")}

        def absent(path: str) -> bool:
            inside = path.startswith(self._prefix) and self._project.would_show(path[len(self._prefix) :])
            return inside or path in folders or any(up.as_posix() in showing for up in Path(path).parents)

        tracked = (path for path in git.listed("ls-files", "-z") if path not in showing)
        return [path for path in tracked if path in sparse or f"{path}/" in self._place.inner or not absent(path)]

    def _leave_out(self, git: Git, hidden: list[str]) -> None:
        self._place.hidden = hidden
        git("update-index", "--skip-worktree", "-z", "--stdin", paths=set(git.listed("ls-files", "-z")) & set(hidden))

    def _inner_folders(self, git: Git) -> list[str]:
        """Submodules and nested repositories. Their files are copied in, but belong on no branch of this one."""
        staged = git.listed("ls-files", "-z", "--stage")
        links = {entry.partition("\t")[2] + "/" for entry in staged if entry.startswith(_GITLINK)}
        tops = {folder.rules.repository.top for folder in self._project.listing().folders}
        nested = (top.relative_to(self._project.root) for top in tops if self._project.root in top.parents)
        return sorted(links | {f"{self._prefix}{top.as_posix()}/" for top in nested})

    def _is_inner(self, path: str) -> bool:
        return path.startswith(tuple(self._place.inner))

    def _with_inner(self, commit: str, visible: list[str]) -> str:
        """A tree for the diff: the commit's, with the files of inner repositories as plain files."""
        if not self._place.inner:
            return commit
        with self._scratch_index() as git:
            git("read-tree", commit)
            git("update-index", "--force-remove", "-z", "--stdin", paths=[path[:-1] for path in self._place.inner])
            git("update-index", "--add", "--replace", "-z", "--stdin", paths=filter(self._is_inner, visible))
            return git("write-tree")

    def _commit(self, git: Git, visible: list[str], message: str) -> str:
        head = git("rev-parse", "HEAD")
        tree = write_tree(git, self._top, [path for path in visible if not self._is_inner(path)])
        if tree != git("rev-parse", "HEAD^{tree}"):
            head = git(*_NO_SIGNING, "-p", head, "-m", message, tree)
            git("update-ref", "HEAD", head)
        return head

    def _holds_more_than(self, recorded: set[str]) -> bool:
        for folder, folders, files in os.walk(self._top):
            place = Path(folder).relative_to(self._top)
            if place.parts and ".git" in (*folders, *files):
                return True
            links = [name for name in folders if os.path.islink(Path(folder, name))]
            kept = [name for name in (*files, *links) if not is_clutter(name) and not name.endswith(_LITTER)]
            if any((place / name).as_posix() not in recorded for name in kept):
                return True
            folders[:] = [name for name in folders if not is_clutter(name) and not name.endswith(_LITTER)]
        return False

    def _git(self, index: Path | None = None) -> Git:
        if (checkout := checkout_at(self._top)) is None:
            raise KithnetError("The job's folder is no longer a worktree, and is left as it is.")
        return Git(Repository(self._top, checkout), index)

    @contextlib.contextmanager
    def _scratch_index(self) -> Iterator[Git]:
        index = self._top.with_name(f"{self._place.key}.index")
        try:
            yield self._git(index)
        finally:
            index.unlink(missing_ok=True)

    def _has_branch(self) -> bool:
        return bool(self._owners.attempt("rev-parse", "--verify", f"refs/heads/{self._branch}"))

    def _is_checked_out(self) -> bool:
        return f"branch refs/heads/{self._branch}" in self._owners("worktree", "list", "--porcelain").split("\n")

    def _discard(self, *, branch_too: bool = False) -> None:
        if os.path.lexists(self._top):
            self._partial.touch()
            remove_tree(self._top)
        self._owners.attempt("worktree", "remove", "--force", "--force", str(self._top))
        if branch_too:
            self._owners.attempt("branch", "-D", self._branch)
        if not os.path.lexists(self._top):
            self._partial.unlink(missing_ok=True)
