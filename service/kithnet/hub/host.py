"""Hosting the hub in this process."""

import contextlib
import os
import sys
from collections.abc import Callable

from kithnet.errors import KithnetError
from kithnet.files import remove_tree
from kithnet.hub.lock import try_lock
from kithnet.paths import Home

LOG_BYTES = 1 << 20
OPEN_FILES = 10_240  # The most that macOS grants. It starts a program with 256, fewer than the sessions may need.


def host(home: Home, on_ready: Callable[[], object]) -> bool:
    """Run the hub until it is stopped. Returns False at once if another has the lock."""
    try:
        lock = try_lock(home)
        if lock is None:
            return False
        # Only now the heavy imports: of ten shims that start cold, nine never pay for them.
        with lock:
            _prepare(home)
            from kithnet.hub.wiring import serve
            from kithnet.loop import run

            run(serve(home, on_ready))
    except OSError as error:
        raise KithnetError(f"Kithnet cannot use {error.filename or home.folder}: {error.strerror}.") from error
    return True


def _prepare(home: Home) -> None:
    import logging.handlers

    with contextlib.suppress(FileNotFoundError):
        os.unlink(home.stopped)
    if sys.platform == "win32":
        # Windows looks for a program in the working folder first, and that may be someone's project.
        os.chdir(home.folder)
    else:
        import resource

        allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = OPEN_FILES if ceiling == resource.RLIM_INFINITY else min(OPEN_FILES, ceiling)
        if 0 <= allowed < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, ceiling))
    remove_tree(home.scratch)
    os.makedirs(home.scratch, mode=0o700, exist_ok=True)
    os.close(os.open(home.log, os.O_CREAT | os.O_WRONLY, 0o600))
    handler = logging.handlers.RotatingFileHandler(home.log, maxBytes=LOG_BYTES, backupCount=1, encoding="utf-8")
    logging.basicConfig(handlers=[handler], format="%(asctime)s %(name)s %(message)s", level=logging.WARNING)
    logging.getLogger("websockets").setLevel(logging.CRITICAL)  # It logs every stranger's failed handshake.
