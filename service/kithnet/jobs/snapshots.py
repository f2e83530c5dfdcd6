"""Recording a folder's visible files in git, and the diff between two such records. Everything here blocks."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from kithnet.errors import KithnetError
from kithnet.visible.checkouts import Checkout
from kithnet.visible.git import Repository, run_git
from kithnet.visible.rules import folder_path
from kithnet.visible.tree import Tree

MAX_DIFF_BYTES = 8 << 20
SLOW_GIT_SECONDS = 600.0
# Programs of their own. Without them a commit would hold what they should have replaced or encrypted.
TRUSTED_FILTERS = ("lfs", "git-crypt")
_AUTHOR = {"NAME": "Kithnet", "EMAIL": "kithnet@localhost"}
_DIFF = ["diff-tree", "-r", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-color"]


class Git:
    """No hook runs, and no filter that might be a script of the project's, which the job could have edited."""

    def __init__(self, repository: Repository, index: Path | None = None) -> None:
        config = {"core.sparseCheckout": "false", "core.safecrlf": "false", "core.splitIndex": "false", "gc.auto": "0"}
        self._folder = repository.top
        self._environment = repository.environment(filters=TRUSTED_FILTERS, config=config)
        self._environment |= {f"GIT_{role}_{key}": _AUTHOR[key] for role in ("AUTHOR", "COMMITTER") for key in _AUTHOR}
        if index:
            self._environment["GIT_INDEX_FILE"] = str(index)

    def raw(self, *arguments: str, paths: Iterable[str] = ()) -> bytes:
        stdin = b"".join(os.fsencode(path) + b"\0" for path in paths)
        return run_git(list(arguments), self._folder, self._environment, stdin, seconds=SLOW_GIT_SECONDS)

    def __call__(self, *arguments: str, paths: Iterable[str] = ()) -> str:
        return os.fsdecode(self.raw(*arguments, paths=paths)).strip()

    def listed(self, *arguments: str) -> list[str]:
        return os.fsdecode(self.raw(*arguments)).split("\0")[:-1]

    def attempt(self, *arguments: str) -> str:
        """Empty where git fails, as it does for a name that is not there."""
        try:
            output = run_git(list(arguments), self._folder, self._environment, seconds=SLOW_GIT_SECONDS, may_fail=True)
        except KithnetError:
            return ""
        return os.fsdecode(output).strip()


class Difference(NamedTuple):
    paths: list[str]
    diff: str
    remarks: list[str]


def checkout_of(project: Tree) -> Checkout | None:
    return project.top().rules.repository.checkout


def prefix_of(project: Tree) -> str:
    """The project's place in its repository, from whose top `git apply` reads a diff's paths."""
    checkout = checkout_of(project)
    return project.prefix.removeprefix(folder_path(checkout.top)) if checkout else ""


def visible_paths(tree: Tree, prefix: str) -> list[str]:
    """Files and links, with the project's place in its repository before each."""
    listing = tree.listing()
    links = [folder.path + link for folder in listing.folders for link in folder.links if tree.follow(folder, link)]
    return [prefix + path for path in (*listing.files, *links)]


def write_tree(git: Git, top: Path, visible: list[str]) -> str:
    """Bring the index up to date for the visible files and those that are gone; other entries stay."""
    present = (entry[2:] for entry in git.listed("ls-files", "-z", "-t") if not entry.startswith("S"))
    gone = [path for path in present if not os.path.isfile(whole := f"{top}/{path}") and not os.path.islink(whole)]
    git("update-index", "--force-remove", "-z", "--stdin", paths=gone)
    git("update-index", "--add", "--replace", "-z", "--stdin", paths=sorted(visible))
    return git("write-tree")


def difference(git: Git, before: str, after: str, visible: list[str], left_out: Iterable[str] = ()) -> Difference:
    """Of the files that are `visible` now or were deleted, but for those `left_out` at the start."""
    changed = git.listed(*_DIFF, "-z", "--name-only", before, after)
    deleted = git.listed(*_DIFF, "-z", "--name-only", "--diff-filter=D", before, after)
    allowed = {*visible, *deleted}.difference(left_out)
    showing = [path in allowed for path in changed]
    files = [path for path, shows in zip(changed, showing, strict=True) if shows]
    remarks = []
    if hidden := len(changed) - len(files):
        remarks.append(f"Changed too, but hidden and so not in the diff: {hidden} file(s).")
    patches = _patches(git, before, after, changed)
    diff = b"".join(patch for patch, shows in zip(patches, showing, strict=True) if shows)
    if len(diff) > MAX_DIFF_BYTES:
        remarks.append(f"The diff is over {MAX_DIFF_BYTES >> 20} MB, so it is left out. The owner has the work.")
        diff = b""
    if not _is_utf8(diff):  # The project's attributes insist that such a file is text.
        remarks.append("A changed file is not UTF-8, so its part of the diff will not apply. The owner has the work.")
    return Difference(files, diff.decode(errors="replace"), remarks)


def _patches(git: Git, before: str, after: str, changed: list[str]) -> list[bytes]:
    """One for each changed path. One that is not UTF-8 is given as binary, which survives being sent as text."""

    def split(*config: str) -> list[bytes]:
        output = git.raw("-c", "core.quotePath=true", *config, *_DIFF, "--patch", "--binary", before, after)
        by_header: dict[bytes, bytes] = {}  # A file that became a link has two parts under one header.
        for part in re.split(rb"^(?=diff --git )", output, flags=re.MULTILINE)[1:]:
            header = part.partition(b"\n")[0]
            by_header[header] = by_header.get(header, b"") + part
        return list(by_header.values())

    patches = split() if changed else []
    if not all(map(_is_utf8, patches)):
        as_binary = split("-c", "diff.default.binary=true")
        patches = [text if _is_utf8(text) else binary for text, binary in zip(patches, as_binary, strict=True)]
    return patches


def _is_utf8(patch: bytes) -> bool:
    return patch.decode(errors="replace").encode() == patch
