"""Running git so that it takes no lock and starts no program that a repository names."""

import bisect
import logging
import os
import subprocess
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from kithnet.errors import KithnetError, Unavailable
from kithnet.processes import NO_WINDOW
from kithnet.processes.environment import child_environment
from kithnet.visible.checkouts import Checkout
from kithnet.visible.stamps import Watch

logger = logging.getLogger(__name__)

GIT_SECONDS = 30.0
_HARMLESS = {
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "core.quotePath": "false",
    "log.showSignature": "false",
    "submodule.recurse": "false",
}


def missing_git() -> Unavailable:
    return Unavailable("Reading projects needs git, which is not installed here.", "Install git, then try again.")


def git_failed(command: str, complaint: str) -> KithnetError:
    """What git said stays on this device, because it can quote files that are not visible."""
    logger.warning("git %s failed: %.500r", command, complaint)
    if "No space left on device" in complaint or "Out of diskspace" in complaint:
        return Unavailable(f"git {command} failed: the disk is full.", "Make room on the machine that ran it.")
    return KithnetError(f"git {command} failed in this project.", "Its owner can see why in Kithnet's hub.log.")


def git_environment(git_dir: str | Path, work_tree: str | Path, config: dict[str, str]) -> dict[str, str]:
    environment = child_environment() | {
        # Git starts in the project, so a relative entry would find a program of the project's.
        "PATH": os.pathsep.join(filter(os.path.isabs, os.get_exec_path())),
        "GIT_DIR": str(git_dir),
        "GIT_WORK_TREE": str(work_tree),  # Overrides `core.worktree`, which could name any folder.
        "GIT_OPTIONAL_LOCKS": "0",
        "GIT_LITERAL_PATHSPECS": "1",
        "GIT_TERMINAL_PROMPT": "0",
        # A partial clone would otherwise fetch what it lacks, with the repository's own ssh command.
        "GIT_NO_LAZY_FETCH": "1",
        "GIT_ALLOW_PROTOCOL": "none",
        "LANGUAGE": "en",
        "GIT_CONFIG_COUNT": str(len(_HARMLESS | config)),
    }
    for number, (key, value) in enumerate((_HARMLESS | config).items()):
        environment[f"GIT_CONFIG_KEY_{number}"] = key
        environment[f"GIT_CONFIG_VALUE_{number}"] = value
    return environment


def run_git(
    arguments: list[str],
    cwd: str | Path,
    environment: dict[str, str],
    stdin: bytes = b"",
    *,
    seconds: float = GIT_SECONDS,
) -> bytes:
    """Blocks until git ends; for commands whose output is no larger than the list of files."""
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=cwd,
            env=environment,
            input=stdin,
            capture_output=True,
            timeout=seconds,
            creationflags=NO_WINDOW,
        )
    except FileNotFoundError as error:
        raise missing_git() from error
    except subprocess.TimeoutExpired as error:
        raise Unavailable(f"git {arguments[0]} took over {seconds:.0f} seconds.") from error
    if done.returncode:
        raise git_failed(arguments[0], done.stderr.decode(errors="replace"))
    return done.stdout


@dataclass(frozen=True)
class GitConfig:
    any_case: bool
    exclude_files: tuple[str, ...]  # The weaker first.
    filters: frozenset[str]
    watch: Watch


@dataclass(frozen=True)
class Tracked:
    """The paths in a repository's index, sorted."""

    paths: list[str]
    watch: Watch

    def holds(self, path: str, *, is_folder: bool) -> bool:
        """For a folder: it is a submodule, or something in it is tracked."""
        return self._first_from(path) == path or (is_folder and self.holds_below(path))

    def holds_below(self, folder: str) -> bool:
        return self._first_from(f"{folder}/").startswith(f"{folder}/")

    def _first_from(self, path: str) -> str:
        at = bisect.bisect_left(self.paths, path)
        return self.paths[at] if at < len(self.paths) else ""


class Repository:
    """What git knows about one checkout, or about a plain folder when `checkout` is None."""

    def __init__(self, top: Path, checkout: Checkout | None) -> None:
        self.top = top
        self.checkout = checkout
        self._git_dir = checkout.git_dir if checkout else os.devnull
        self._config: GitConfig | None = None
        self._tracked: Tracked | None = None
        self._reading = threading.RLock()

    def environment(self, *, filters: Iterable[str] = (), config: dict[str, str] | None = None) -> dict[str, str]:
        """With every filter that the configuration defines turned off, but for `filters`."""
        others = self.config().filters.difference(filters)
        keys = [f"filter.{name}.{key}" for name in others for key in ("clean", "smudge", "process", "required")]
        return git_environment(self._git_dir, self.top, dict.fromkeys(keys, "") | (config or {}))

    def config(self) -> GitConfig:
        with self._reading:
            if self._config is None or not self._config.watch.unchanged():
                self._config = self._read_config()
            return self._config

    def tracked(self) -> Tracked:
        with self._reading:
            if self._tracked is None or not self._tracked.watch.unchanged():
                watch, listed = Watch(), b""
                if self.checkout:
                    watch.add_replaced(str(self.checkout.git_dir / "index"))
                    listed = run_git(["ls-files", "-z"], self.top, self.environment())
                self._tracked = Tracked(sorted(os.fsdecode(listed).split("\0")[:-1]), watch)
            return self._tracked

    def _read_config(self) -> GitConfig:
        user_folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git")
        files = [Path.home() / ".gitconfig", user_folder / "config"]
        if chosen := os.environ.get("GIT_CONFIG_GLOBAL"):
            files = [Path(chosen)]
        if self.checkout:
            files += [self.checkout.common_dir / "config", self.checkout.git_dir / "config.worktree"]
        watch = Watch()
        for file in files:
            watch.add_replaced(str(file))
        command = ["config", "--list", "--show-origin", "-z"]
        fields = os.fsdecode(run_git(command, self.top, git_environment(self._git_dir, self.top, {}))).split("\0")
        values: dict[str, str] = {}
        for origin, entry in zip(fields[0::2], fields[1::2], strict=False):
            key, has_value, value = entry.partition("\n")
            values[key] = value if has_value else "true"
            if self.checkout and key.startswith("includeif.onbranch:"):
                watch.add(str(self.checkout.git_dir / "HEAD"))
            if origin.startswith("file:"):
                source = self.top / origin.removeprefix("file:")
                included = [source.parent / os.path.expanduser(value)] if key.startswith("include") else []
                for file in [source, *included]:
                    if file not in files:
                        files.append(file)
                        watch.add(str(file))
        excludes = [self.top / os.path.expanduser(values.get("core.excludesfile", user_folder / "ignore"))]
        if self.checkout:
            excludes.append(self.checkout.common_dir / "info" / "exclude")
        return GitConfig(
            any_case=values.get("core.ignorecase", "").lower() in ("true", "yes", "on", "1"),
            exclude_files=tuple(map(str, excludes)),
            filters=frozenset(key[7:].rpartition(".")[0] for key in values if key.startswith("filter.")),
            watch=watch,
        )
