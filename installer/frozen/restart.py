"""A package upgrade runs as root, and so can only ask each user's tray or hub to start again by itself."""

import contextlib
import itertools
import os
import signal
import sys
from collections.abc import Iterator

_LASTING: tuple[list[str], ...] = ([], ["serve"], ["-m", "kithnet.hub"])


@contextlib.contextmanager
def restarting_on_upgrade() -> Iterator[None]:
    """The request is SIGURG, which a process that has no handler for it ignores."""
    arguments, asked = sys.argv[1:], False

    def end(*_: object) -> None:
        nonlocal asked
        asked = True
        signal.raise_signal(signal.SIGTERM)

    if sys.platform == "linux" and _without_home(arguments) in _LASTING:
        signal.signal(signal.SIGURG, end)
    try:
        yield
    finally:
        if asked:
            os.execv(sys.executable, [sys.executable, *arguments])


def _without_home(arguments: list[str]) -> list[str]:
    pairs = itertools.pairwise(["", *arguments])
    return [word for before, word in pairs if "--home" not in (before, word.partition("=")[0])]
