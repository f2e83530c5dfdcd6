"""The rules in force inside one folder, and how the next folder down adds to them."""

import contextlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from kithnet.errors import KithnetError
from kithnet.names import fold
from kithnet.text import shown
from kithnet.visible.git import Repository, Tracked
from kithnet.visible.ignore import IgnoreFile, parse_ignore_file
from kithnet.visible.secret_names import is_always_hidden
from kithnet.visible.stamps import Watch

GIT_IGNORE, KITHNET_IGNORE = ".gitignore", ".kithnetignore"
MAX_IGNORE_FILE_BYTES = 1 << 20

# Ignore files, the innermost first, each with the length of its folder's path.
Layers = tuple[tuple[int, IgnoreFile], ...]


@dataclass(frozen=True, slots=True)
class Rules:
    """Paths here are absolute, with forward slashes, and a folder's ends in one."""

    repository: Repository
    top: int  # The length of the repository's path.
    any_case: bool
    git: Layers
    kithnet: Layers = ()
    inside_ignored: bool = False  # In a git-ignored folder, only what is tracked shows.

    @classmethod
    def at_top(cls, repository: Repository, folder: str, kithnet: Layers, watch: Watch) -> Self:
        """As in git, a nested repository starts afresh. `.kithnetignore` carries on."""
        config = repository.config()
        watch.include(config.watch)
        git: Layers = ()
        for path in config.exclude_files:
            git = _layer(path, len(folder), config.any_case, watch) + git
        return cls(repository, len(folder), config.any_case, git, kithnet)

    def with_ignore_files(self, folder: str, names: Iterable[str], watch: Watch) -> Self:
        rules = self
        for name in sorted(name for name in names if name.startswith(".")):
            if fold(name) == KITHNET_IGNORE:
                rules = replace(rules, kithnet=_layer(folder + name, len(folder), True, watch) + rules.kithnet)
            # Git does not follow a `.gitignore` that is a link.
            elif (fold(name) if self.any_case else name) == GIT_IGNORE and not os.path.islink(folder + name):
                rules = replace(rules, git=_layer(folder + name, len(folder), self.any_case, watch) + rules.git)
        return rules

    def tracks_below(self, folder: str, watch: Watch) -> bool:
        watch.include((tracked := self.repository.tracked()).watch)
        return tracked.holds_below(folder[self.top : -1])

    def forbids(self, folder: str, name: str, is_folder: bool) -> bool:
        """Hidden whether it is tracked or not."""
        return is_always_hidden(folder, name, is_folder) or _ignores(self.kithnet, folder + name, is_folder)

    def git_ignores(self, path: str, is_folder: bool) -> bool:
        return self.inside_ignored or _ignores(self.git, path, is_folder)

    def is_tracked(self, tracked: Tracked, path: str, is_folder: bool) -> bool:
        return tracked.holds(path[self.top :], is_folder=is_folder)


def kithnet_layers_above(root: Path, watch: Watch) -> Layers:
    """From every ancestor, wherever repositories begin. Only the files are watched: a home folder changes often."""
    layers: Layers = ()
    for parent in reversed(root.parents):
        folder, names = folder_path(parent), {KITHNET_IGNORE}
        with contextlib.suppress(OSError):  # A folder may let us through without letting us list it.
            names.update(name for name in os.listdir(folder) if name[0] == "." and fold(name) == KITHNET_IGNORE)
        for name in sorted(names):
            layers = _layer(folder + name, len(folder), True, watch) + layers
    return layers


def folder_path(folder: Path) -> str:
    return folder.as_posix().rstrip("/") + "/"


def folders_above(paths: Iterable[str]) -> set[str]:
    """Of relative paths, at every depth."""
    parents = {path[: path.rfind("/") + 1] for path in paths}
    return {parent[:end] for parent in parents for end, letter in enumerate(parent) if letter == "/"}


def _ignores(layers: Layers, path: str, is_folder: bool) -> bool:
    for start, file in layers:
        if (verdict := file.verdict(path[start:], is_folder)) is not None:
            return verdict
    return False


def _layer(path: str, start: int, any_case: bool, watch: Watch) -> Layers:
    """Rules that cannot be read stop the call: going on would show what they hide."""
    watch.add(path)
    name = shown(os.path.basename(path))
    is_gits = fold(name) != KITHNET_IGNORE
    if not os.path.isfile(path) and (is_gits or os.path.exists(path) or not os.path.islink(path)):
        return ()
    advice = "The project cannot be searched, nor that folder read, until its owner corrects this."
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_IGNORE_FILE_BYTES + 1)
    except OSError as error:
        raise KithnetError(f"A {name} file cannot be read: {error.strerror}.", advice) from error
    if len(content) > MAX_IGNORE_FILE_BYTES:
        raise KithnetError(f"A {name} file is over the limit of 1 MB.", advice)
    # Git's own files mean whatever git makes of their bytes.
    if not is_gits and not _is_plain_utf8(content):
        raise KithnetError(f"A {name} file is not UTF-8 text with LF or CRLF line ends.", advice)
    return ((start, parse_ignore_file(content, any_case=any_case, bytewise=is_gits)),)


def _is_plain_utf8(content: bytes) -> bool:
    text = content.decode(errors="replace").replace("\r\n", "\n")
    return not any(letter in text for letter in "\0\r\ufffd")
