"""The panel in a window of its own, of which a home has one."""

import contextlib
import http.client
import logging
import os
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path

from kithnet.files import write_atomically
from kithnet.paths import Home
from kithnet.tray_hosts import has_display
from kithnet_app.panel.server import HOST, KEY_HEADER, Server

SIZE, SMALLEST = (1180, 780), (720, 520)
logger = logging.getLogger(__name__)


def raise_existing(home: Home, page: str) -> bool:
    try:
        port, key = Path(home.panel_endpoint).read_text().split()
        with contextlib.closing(http.client.HTTPConnection(HOST, int(port), timeout=3)) as connection:
            connection.request("GET", f"/raise/{page}", headers={KEY_HEADER: key})
            return connection.getresponse().status == HTTPStatus.ACCEPTED
    except (OSError, ValueError, http.client.HTTPException):
        return False


def show(home: Home, server: Server, page: str, *, on_shown: Callable[[], None]) -> bool:
    """Return when the window has closed; or false at once, where there is no web view."""
    if not has_display(os.environ):
        return False
    # Before the slow import, so that a double click makes one window.
    write_atomically(home.panel_endpoint, f"{server.port} {server.key}".encode())
    try:
        return _run(server, page, on_shown)
    except Exception as error:  # Each toolkit fails in its own way when a part of it is missing.
        logger.warning("There is no web view: %s", error)
        return False
    finally:
        server.on_raise = server.pick_folder = None
        Path(home.panel_endpoint).unlink(missing_ok=True)


def _run(server: Server, page: str, on_shown: Callable[[], None]) -> bool:
    import webview

    window = webview.create_window(
        "Kithnet", server.url(page), width=SIZE[0], height=SIZE[1], min_size=SMALLEST, text_select=True, zoomable=True
    )
    assert window is not None
    usable = True

    def come_forward() -> None:
        window.restore()
        window.show()

    def pick_folder() -> str | None:
        chosen = window.create_file_dialog(webview.FileDialog.FOLDER, directory=os.path.expanduser("~"))
        return str(chosen[0]) if chosen else None

    def vet(renderer: str) -> bool:
        nonlocal usable
        usable = _can_draw(renderer)
        return usable

    server.on_raise, server.pick_folder = come_forward, pick_folder
    window.events.initialized += vet  # Its false ends `start` at once.
    window.events.shown += on_shown
    webview.start()
    return usable


def _can_draw(renderer: str) -> bool:
    if renderer.startswith("gtk"):  # With a display that does not answer, GTK would end the process.
        from gi.repository import Gtk

        return bool(Gtk.init_check()[0])
    return renderer != "mshtml"  # Windows without WebView2 offers Internet Explorer, which has no modules.
