"""Joins one page to the control API. Calls, progress and cancels pass through as they are."""

import contextlib
import json
import os
import threading
from collections.abc import Callable

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import ServerConnection

from kithnet import local
from kithnet.control import control_hello
from kithnet.errors import Invalid, KithnetError, Unavailable
from kithnet.launch import take_control
from kithnet.paths import Home

RETRY_SECONDS = 0.5


class Relay:
    """Besides replies, the page is sent `{"hub": BOOL}` whenever the hub comes or goes."""

    def __init__(self, home: Home, page: ServerConnection, pick_folder: Callable[[], str | None] | None) -> None:
        self._page = page
        self._home = home
        self._hub: local.Connection | None = None
        self._ended = threading.Event()
        # What only this process can do.
        self._own: dict[str, Callable[[], object]] = {"start_hub": lambda: take_control(home).close()}
        if pick_folder:
            self._own["pick_folder"] = pick_folder

    def run(self) -> None:
        threading.Thread(target=self._follow_hub, daemon=True).start()
        try:
            with contextlib.suppress(ConnectionClosed, ValueError):
                for text in self._page:
                    self._take(json.loads(text))
        finally:
            self._ended.set()
            if hub := self._hub:
                hub.hang_up()  # Which cancels the page's calls, and so burns a pairing code that it showed.

    def tell(self, text: str | bytes) -> None:
        with contextlib.suppress(ConnectionClosed):
            self._page.send(text, text=True)

    def _take(self, message: object) -> None:
        if not isinstance(message, dict):
            raise ValueError("not a call")
        if work := self._own.get(str(message.get("call"))):
            threading.Thread(target=self._do, args=[message.get("id"), work], daemon=True).start()
            return
        try:
            if (hub := self._hub) is None:
                raise ConnectionError
            hub.send(json.dumps(message, ensure_ascii=False).encode() + b"\n")
        except UnicodeEncodeError:
            self._fail(message.get("id"), Invalid("That text holds a broken character."))
        except OSError:
            self._fail(message.get("id"), Unavailable("Kithnet is not running."))

    def _do(self, call_id: object, work: Callable[[], object]) -> None:
        try:
            self.tell(json.dumps({"id": call_id, "result": work()}))
        except KithnetError as error:
            self._fail(call_id, error)

    def _fail(self, call_id: object, error: KithnetError) -> None:
        self.tell(json.dumps({"id": call_id, "error": error.to_wire()}))

    def _follow_hub(self) -> None:
        told = None
        while not self._ended.is_set():
            # From no folder, so that the owner never counts as a session of some project.
            hub = self._hub = local.connect(self._home, control_hello() | {"folders": []})
            if told != bool(hub):
                told = bool(hub)
                self._tell_state(told)
            if hub is None:
                self._ended.wait(RETRY_SECONDS)
                continue
            while not self._ended.is_set() and (line := hub.read_line()):
                self.tell(bytes(line))
            self._hub, told = None, False
            hub.close()
            self._tell_state(told)

    def _tell_state(self, hub: bool) -> None:
        self.tell(json.dumps({"hub": hub, "abilities": list(self._own), "home": os.path.expanduser("~")}))
