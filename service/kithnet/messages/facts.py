"""What git says of a session's folder. Everything here blocks."""

import hashlib
import os
import re
import weakref
from dataclasses import dataclass

from kithnet.errors import KithnetError
from kithnet.text import one_line, shown
from kithnet.visible.git import GitConfig, Repository, run_git
from kithnet.visible.stamps import Watch
from kithnet.visible.status import statuses
from kithnet.visible.tree import Listing, Tree

NAMED_FILES = 3
# With more, `git status` is quicker than a `stat` of each from here.
MAX_WATCHED_FILES = 2000
_REMOTE = re.compile(r"(?:[a-z][a-z0-9+.-]*://)?(?:[^/]*@)?([^/:]*)(?::\d+(?=/))?[:/]*(.*?)(?:\.git)?/*", re.I | re.S)


@dataclass(frozen=True)
class Facts:
    branch: str = ""
    changed: tuple[str, ...] = ()
    last_commit: str = ""
    remotes: tuple[str, ...] = ()  # As digests, which is all that other devices need.

    def sentence(self) -> str:
        if self.changed:
            more = len(self.changed) - NAMED_FILES
            return f"Editing {', '.join(self.changed[:NAMED_FILES])}" + (f" and {more} more" if more > 0 else "")
        return f"No changes since: {self.last_commit}" if self.last_commit else ""


def remote_digest(url: str) -> str:
    """The same for every spelling of one remote: ssh or https, with a user, a token or `.git`."""
    parts = _REMOTE.fullmatch(url.strip())
    return hashlib.sha256(os.fsencode("/".join(parts.groups()) if parts else url).lower()).hexdigest()[:32]


@dataclass(frozen=True)
class Look:
    """The facts, with what they were made from, so that git is asked only about what has changed."""

    facts: Facts = Facts()
    commit: str = ""
    config: GitConfig | None = None
    listing: weakref.ref[Listing] | None = None
    watch: Watch | None = None

    def holds(self, listing: Listing) -> bool:
        return bool(self.listing and self.listing() is listing and self.watch and self.watch.unchanged())


def look_at(tree: Tree, last: Look) -> Look:
    try:
        listing = tree.listing()
        return last if last.holds(listing) else _look_again(tree, listing, last)
    except KithnetError:
        return Look()


def _look_again(tree: Tree, listing: Listing, last: Look) -> Look:
    watch = Watch() if len(listing.files) <= MAX_WATCHED_FILES else None
    if watch:
        for path in (*listing.files, *listing.linked_files):
            watch.add(tree.prefix + path)
    status = next(statuses(tree, listing), None)
    if status is None or status.folder:
        return Look()
    if watch:
        watch.include(status.watch)
    repository, commit, config = status.repository, status.revision.commit, status.repository.config()
    facts = Facts(
        branch=status.revision.branch,
        changed=tuple(map(shown, [*status.modified, *status.untracked, *status.deleted])),
        last_commit=last.facts.last_commit if commit == last.commit else _subject(repository, commit),
        remotes=last.facts.remotes if config is last.config else _remotes(repository),
    )
    return Look(facts, commit, config, weakref.ref(listing), watch)


def _subject(repository: Repository, commit: str) -> str:
    return one_line(_git(repository, "log", "-1", "--format=%s", commit, "--"), 100) if commit else ""


def _remotes(repository: Repository) -> tuple[str, ...]:
    settings = (entry.partition("\n") for entry in _git(repository, "config", "--list", "-z").split("\0"))
    return tuple(remote_digest(url) for key, _, url in settings if re.fullmatch(r"remote\..+\.url", key))


def _git(repository: Repository, *arguments: str) -> str:
    return run_git(list(arguments), repository.top, repository.environment()).decode(errors="replace")
