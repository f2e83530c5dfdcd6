"""The settings panel. It has a process of its own, since a web view and a tray each want the main thread."""

import os
import subprocess
import sys
import threading

from kithnet.commands import module_command
from kithnet.errors import Invalid, Unavailable
from kithnet.paths import HOME_VARIABLE, Home
from kithnet.text import one_line

PAGES = (
    "welcome",
    "overview",
    "pair",
    "pair/enter",
    "sharing",
    "sessions",
    "tasks",
    "jobs",
    "servers",
    "web",
    "activity",
    "clients",
    "settings",
    "doctor",
)
BROWSER_OPTION = "--browser"
MAX_LOG_BYTES = 1_000_000


def open_panel(home: Home, page: str = "") -> None:
    """Show the panel, and return at once. A window that is open already comes to the front, and turns to `page`."""
    process = _start(home, page, [], subprocess.DEVNULL)
    threading.Thread(target=process.wait, daemon=True).start()


def open_and_wait(home: Home, page: str = "", *, browser: bool = False) -> str:
    """The same, but wait until it shows. Returns its one-time URL if it is in a browser, else nothing."""
    process = _start(home, page, [BROWSER_OPTION] * browser, subprocess.PIPE)
    assert process.stdout is not None
    with process.stdout:
        line = process.stdout.readline().decode()
    if not line:
        raise Unavailable("The panel could not start.", f"See {home.panel_log}")
    return line.strip()


def _start(home: Home, page: str, options: list[str], stdout: int) -> "subprocess.Popen[bytes]":
    if page and page not in PAGES:
        raise Invalid(f'The panel has no page "{one_line(page)}".', f"Pages: {', '.join(PAGES)}")
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    try:
        home.create()
        with open(home.panel_log, "ab") as log:  # Another panel may be writing to it.
            if log.tell() > MAX_LOG_BYTES:
                log.truncate(0)
            return subprocess.Popen(
                [*module_command("kithnet_app.panel"), page, *options],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=log,
                cwd=home.folder,
                env={**os.environ, HOME_VARIABLE: home.folder},
                start_new_session=True,
                creationflags=flags,
            )
    except OSError as error:
        raise Unavailable(f"The panel could not be started: {error}") from error
