"""Whether a tray icon can show here, and what is missing if not. The app and the doctor both ask."""

import contextlib
import sys
from collections.abc import Mapping
from typing import Literal, NamedTuple

from kithnet.errors import Unavailable

ANSWER_SECONDS = 2.0
WATCHER = "org.kde.StatusNotifierWatcher"
Backend = Literal["appindicator", "gtk"]

_NO_GTK = Unavailable(
    "There is no tray icon, because PyGObject or GTK 3 is not installed.",
    "On Debian or Ubuntu: sudo apt install gcc pkg-config python3-dev libgirepository1.0-dev libcairo2-dev "
    "gir1.2-ayatanaappindicator3-0.1 gir1.2-webkit2-4.1\n"
    "Then, in Kithnet's checkout: kithnet stop; uv tool install '.[gtk]'",
)
_NO_INDICATOR = Unavailable(
    "There is no tray icon, because this desktop needs the AppIndicator library.",
    "Install gir1.2-ayatanaappindicator3-0.1 (Debian, Ubuntu) or libayatana-appindicator-gtk3 (Fedora).",
)
_NO_HOST = Unavailable(
    "There is no tray icon, because this desktop has no tray host.",
    "On GNOME, install and enable gnome-shell-extension-appindicator. Elsewhere, add a system tray to the bar.",
)


class Tray(NamedTuple):
    backend: Backend | None  # pystray's, if one with a menu can run.
    trouble: Unavailable | None


def has_display(environment: Mapping[str, str]) -> bool:
    if sys.platform in ("darwin", "win32"):
        return not environment.get("SSH_CONNECTION")
    return bool(environment.get("DISPLAY") or environment.get("WAYLAND_DISPLAY"))


def bus_address(environment: Mapping[str, str]) -> str:
    return environment.get("DBUS_SESSION_BUS_ADDRESS") or f"unix:path={environment.get('XDG_RUNTIME_DIR', '')}/bus"


def find_tray(environment: Mapping[str, str]) -> Tray:
    """On Linux, with a display."""
    if not has_library("Gtk", "3.0"):
        return Tray(None, _NO_GTK)
    indicator = has_library("AyatanaAppIndicator3", "0.1") or has_library("AppIndicator3", "0.1")
    watcher = _has_watcher(environment)
    if watcher and indicator:
        return Tray("appindicator", None)
    # Under Wayland GTK makes no X window that such a tray could embed.
    if not environment.get("WAYLAND_DISPLAY") and _has_xembed_tray(environment.get("DISPLAY", "")):
        return Tray("gtk", None)
    return Tray(None, _NO_INDICATOR) if watcher else Tray("appindicator" if indicator else "gtk", _NO_HOST)


def has_library(name: str, version: str) -> bool:
    try:
        import gi

        gi.require_version(name, version)
    except (ImportError, ValueError):
        return False
    return True


def _has_watcher(environment: Mapping[str, str]) -> bool:
    from jeepney import message_bus
    from jeepney.io.blocking import open_dbus_connection

    try:
        with open_dbus_connection(bus_address(environment), auth_timeout=ANSWER_SECONDS) as bus:
            return bus.send_and_get_reply(message_bus.NameHasOwner(WATCHER), timeout=ANSWER_SECONDS).body[0] is True
    except (OSError, RuntimeError, ValueError):
        return False


def _has_xembed_tray(name: str) -> bool:
    from Xlib import display, error

    try:
        with contextlib.closing(display.Display(name)) as server:
            selection = server.intern_atom(f"_NET_SYSTEM_TRAY_S{server.get_default_screen()}")
            return bool(server.get_selection_owner(selection))
    except (OSError, OverflowError, error.DisplayError, error.ConnectionClosedError):
        return False
