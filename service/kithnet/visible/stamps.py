"""Telling from `stat` alone whether a file or folder has changed."""

import os
import time

# A change within one tick of the file system's clock leaves the times as they were.
_TICK_NS = 50_000_000
# FAT and exFAT keep only hundredths of a second or less, and may not touch a folder when a file is added.
_COARSE_NS = 10_000_000
_COARSE_TICK_NS = 3_000_000_000

Stamp = tuple[int, int, int, int] | None
UNTRUSTED: Stamp = (-1, -1, -1, -1)


def stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class Watch:
    """The paths that a cached value was made from. The watch is made before any of them is read."""

    __slots__ = ("_began", "_stamps")

    def __init__(self) -> None:
        self._began = time.time_ns()
        self._stamps: dict[str, Stamp] = {}

    def add(self, path: str) -> None:
        """For a path that may be changed in place, twice within a tick."""
        found = stamp(path)
        if found is not None:
            coarse = found[3] % _COARSE_NS == 0
            tick = _COARSE_TICK_NS if coarse else _TICK_NS
            earliest, latest = self._began - tick, time.time_ns() + tick
            if earliest < found[2] < latest or earliest < found[3] < latest or (coarse and os.path.isdir(path)):
                found = UNTRUSTED
        self._keep(path, found)

    def add_replaced(self, path: str) -> None:
        """For a file that git replaces whole, so that its inode changes too. Call it before reading."""
        self._keep(path, stamp(path))

    def include(self, other: "Watch") -> None:
        for path, found in other._stamps.items():
            self._keep(path, found)

    def unchanged(self) -> bool:
        for path, found in self._stamps.items():
            # Many are files that could exist and do not, for which `stat` would spend its time on an exception.
            if (found or os.access(path, os.F_OK)) and stamp(path) != found:
                return False
        return True

    def _keep(self, path: str, found: Stamp) -> None:
        if self._stamps.setdefault(path, found) != found:
            self._stamps[path] = UNTRUSTED
