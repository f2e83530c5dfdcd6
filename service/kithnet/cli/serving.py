"""Running the hub in this process, and what goes with each start."""

import contextlib
import os
import threading

from kithnet.cli.output import say
from kithnet.cli.reports import show_report
from kithnet.control import Control
from kithnet.hub.host import host
from kithnet.launch import stop_older_hub
from kithnet.paths import Home

READY_POLL_SECONDS = 0.1


def serve() -> None:
    """Run the hub in the foreground, with no tray."""
    make_way(home := Home())
    ended = threading.Event()
    upkeep = threading.Thread(target=_keep_up_once_ready, args=(home, ended))
    upkeep.start()
    try:
        if not host(home, lambda: say(f"Kithnet is running (pid {os.getpid()}). Ctrl-C ends it.", fg="green")):
            say("Kithnet is already running.")
    finally:
        ended.set()
        upkeep.join()


def _keep_up_once_ready(home: Home, ended: threading.Event) -> None:
    """Begins once the hub answers, so as not to compete with its start."""
    while not ended.wait(READY_POLL_SECONDS):
        if control := Control.attach(home):
            control.close()
            break
    keep_up(home)


def keep_up(home: Home) -> None:
    from kithnet import installation

    report = installation.keep_up(home)
    with contextlib.suppress(OSError):  # The terminal may be gone.
        show_report(report)


def make_way(home: Home) -> None:
    if older := stop_older_hub(home):
        say(f"Stopped Kithnet {older}, which this version replaces.")
