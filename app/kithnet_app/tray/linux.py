"""The tray on Linux: an AppIndicator or a GTK status icon, or else notifications alone."""

import os
import threading
import time
import warnings
from collections.abc import Callable

from kithnet.errors import KithnetError, Unavailable
from kithnet.tray_hosts import Backend, find_tray
from kithnet_app.tray.freedesktop import Notifications
from kithnet_app.tray.shell import NAME, Shell
from kithnet_app.tray.view import Desktop, View

# At login, the desktop's bar may come up after the programs that it starts.
HOST_SECONDS, HOST_POLL_SECONDS = 3.0, 0.25


def open_desktop(ended: threading.Event) -> tuple[Desktop, KithnetError | None]:
    """The best that this desktop allows, and why no icon will show, if none will."""
    deadline = time.monotonic() + HOST_SECONDS
    while (found := find_tray(os.environ)).backend and found.trouble and time.monotonic() < deadline:
        if ended.wait(HOST_POLL_SECONDS):
            break
    if found.backend is None:
        return Iconless(ended), found.trouble
    try:
        # With no host too: the icon appears when one does.
        return GtkShell(found.backend), found.trouble
    except ImportError as error:
        return Iconless(ended), Unavailable(f"There is no tray icon: {error}.", "Check DISPLAY, or run: kithnet doctor")


class Iconless(Notifications):
    def __init__(self, ended: threading.Event) -> None:
        super().__init__()
        self._ended = ended

    def run(self) -> None:
        self._ended.wait()

    def stop(self) -> None:
        self._ended.set()

    def show(self, view: View) -> None:
        """There is nowhere to show it."""


class GtkShell(Notifications, Shell):
    def __init__(self, backend: Backend) -> None:
        warnings.filterwarnings("ignore", module="pystray")  # It uses calls that GTK has deprecated.
        # Left to choose, pystray falls back to an icon that can have no menu.
        os.environ["PYSTRAY_BACKEND"] = backend
        import pystray
        from gi.repository import GLib

        class Icon(pystray.Icon):  # type: ignore[misc]
            """Without pystray's notifier, which raises where there is no bus or no daemon, and its SIGINT reset."""

            def _initialize(self) -> None:
                self._mark_ready()

            def _finalize(self) -> None:
                self._remove_fs_icon()

            def __del__(self) -> None:
                """pystray would call into GTK while the interpreter is taken down."""

        self._idle_add = GLib.idle_add
        Notifications.__init__(self)
        Shell.__init__(self, Icon(NAME))

    def _on_main(self, work: Callable[[], object]) -> None:
        def once() -> bool:
            work()
            return False

        self._idle_add(once)
