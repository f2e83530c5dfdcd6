"""Notifications on Linux. They go straight to the session bus, so they need neither GTK nor a tray."""

import html
import os
import threading
from collections.abc import Callable
from typing import Any

from jeepney import DBusAddress, HeaderFields, MatchRule, MessageType, message_bus, new_method_call
from jeepney.io.threading import DBusRouter, open_dbus_connection

from kithnet.tray_hosts import ANSWER_SECONDS, bus_address
from kithnet_app.tray import icons
from kithnet_app.tray.board import survived
from kithnet_app.tray.notices import Notice
from kithnet_app.tray.picture import Look

SERVICE = "org.freedesktop.Notifications"
ICON_SIZE = 64
_DAEMON = DBusAddress("/org/freedesktop/Notifications", SERVICE, SERVICE)


class Notifications:
    def __init__(self) -> None:
        self._router: Any = None
        self._connecting = threading.Lock()
        self._clicks: dict[tuple[str, int], Callable[[], object]] = {}

    def notify(self, notice: Notice, clicked: Callable[[], object]) -> None:
        """Returns at once: the bus may take seconds to start a notification daemon, or to find none."""
        threading.Thread(target=self._send, args=(notice, clicked), name="notify", daemon=True).start()

    def _send(self, notice: Notice, clicked: Callable[[], object]) -> None:
        with survived("notify"):
            if (able := self._ask(new_method_call(_DAEMON, "GetCapabilities"))) is None:
                return
            # A title is never markup. A body is, where the daemon says so.
            body = html.escape(notice.body, quote=False) if "body-markup" in able.body[0] else notice.body
            actions = ["default", "Open"] if notice.page else []
            pixels = icons.coloured(Look.LINKED, ICON_SIZE).tobytes()
            hints = {"image-data": ("(iiibiiay)", (ICON_SIZE, ICON_SIZE, 4 * ICON_SIZE, True, 8, 4, pixels))}
            arguments = ("Kithnet", 0, "", notice.title, body, actions, hints, -1)
            if sent := self._ask(new_method_call(_DAEMON, "Notify", "susssasa{sv}i", arguments)):
                self._clicks[sent.header.fields[HeaderFields.sender], sent.body[0]] = clicked

    def _ask(self, call: Any) -> Any:
        """None if there is no bus, or nothing on it shows notifications. The menu lists them all the same."""
        try:
            reply = self._connect().send_and_get_reply(call, timeout=5 * ANSWER_SECONDS)
        except (OSError, RuntimeError):
            return None
        return reply if reply.header.message_type is MessageType.method_return else None

    def _connect(self) -> Any:
        with self._connecting:
            if self._router is None:
                router = DBusRouter(open_dbus_connection(bus_address(os.environ)))
                rule = MatchRule(type="signal", interface=SERVICE)
                signals = router.filter(rule, bufsize=0).queue
                router.send_and_get_reply(message_bus.AddMatch(rule), timeout=ANSWER_SECONDS)
                threading.Thread(target=self._listen, args=(signals,), name="notifications", daemon=True).start()
                self._router = router
        return self._router

    def _listen(self, signals: Any) -> None:
        while True:
            message = signals.get()
            with survived("follow a notification"):
                fields = message.header.fields
                if (member := fields[HeaderFields.member]) in ("ActionInvoked", "NotificationClosed"):
                    clicked = self._clicks.pop((fields[HeaderFields.sender], message.body[0]), None)
                    if clicked and member == "ActionInvoked":
                        clicked()
