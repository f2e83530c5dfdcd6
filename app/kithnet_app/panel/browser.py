"""The panel in the user's browser."""

import contextlib
import html
import os
import threading
import time
import webbrowser
from collections.abc import Callable
from pathlib import Path

from kithnet.files import write_atomically
from kithnet.paths import Home
from kithnet.tray_hosts import has_display
from kithnet_app.panel.server import TICKET_SECONDS, Server

RELOAD_SECONDS = 3.0
POLL_SECONDS = 0.5


def show(home: Home, server: Server, page: str, *, on_ready: Callable[[], None]) -> None:
    """Return when the last tab has closed; or, while none has opened, when the ticket ends or Kithnet is stopped."""
    earlier_stop = _stopped_at(home)
    on_ready()
    # Other users can read a command line, so the browser is given an owner-only file that leads to the URL.
    signpost = Path(home.path(f"panel-{os.getpid()}.html"))
    try:
        # With no display, `webbrowser` would start one for terminals, which cannot run the page.
        if has_display(os.environ):
            target = html.escape(server.url(page))
            write_atomically(signpost, f'<meta http-equiv="refresh" content="0;url={target}">'.encode())
            threading.Thread(target=webbrowser.open, args=[signpost.as_uri()], daemon=True).start()
        deadline = time.monotonic() + TICKET_SECONDS
        while not server.await_viewers(present=True, seconds=POLL_SECONDS):
            if time.monotonic() > deadline or _stopped_at(home) not in (None, earlier_stop):
                return
        while server.await_viewers(present=True, seconds=RELOAD_SECONDS):
            server.await_viewers(present=False)
    finally:
        with contextlib.suppress(OSError):
            signpost.unlink()


def _stopped_at(home: Home) -> int | None:
    try:
        return os.stat(home.stopped).st_mtime_ns
    except OSError:
        return None
