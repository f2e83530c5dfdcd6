"""What the menu's items do. Each runs in a thread of its own, so that the menu never waits for the hub."""

import threading
import time
from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec

from kithnet.control import Control, Json
from kithnet.errors import KithnetError, Unavailable
from kithnet.launch import stop_hub
from kithnet.paths import Home
from kithnet_app.panel import open_panel
from kithnet_app.tray import notices
from kithnet_app.tray.board import Board, survived
from kithnet_app.tray.notices import Notice
from kithnet_app.tray.picture import Invitation

P = ParamSpec("P")


def _action(
    failure: str, page: str = "doctor"
) -> Callable[[Callable[Concatenate["Actions", P], None]], Callable[Concatenate["Actions", P], None]]:
    """`failure` is the title of the notification if the work fails."""

    def decorate(work: Callable[Concatenate["Actions", P], None]) -> Callable[Concatenate["Actions", P], None]:
        @wraps(work)
        def begin(actions: "Actions", /, *arguments: P.args, **options: P.kwargs) -> None:
            def run() -> None:
                with survived(work.__name__):
                    try:
                        work(actions, *arguments, **options)
                    except KithnetError as error:
                        actions.board.tell(notices.of_error(failure, error, page))

            threading.Thread(target=run, name=work.__name__, daemon=True).start()

        return begin

    return decorate


class Actions:
    def __init__(self, home: Home, board: Board, ended: threading.Event) -> None:
        self.board = board
        self._home = home
        self._ended = ended
        self._inviting: Control | None = None
        self._one_code = threading.Lock()

    @_action("The panel did not open")
    def open(self, page: str = "") -> None:
        open_panel(self._home, page)

    def follow(self, notice: Notice) -> None:
        self.board.dismiss(notice)
        self.open(notice.page)

    @_action("Not paired", "pair")
    def show_code(self, mine: bool) -> None:
        if self._one_code.locked():  # A second click, while the first waits for the keychain.
            return

        def show(offer: Json) -> None:
            code, addresses = offer["code"], offer["addresses"]
            self.board.change(invitation=Invitation(code, time.time() + offer["seconds"], addresses))
            how = f"Enter it on the other machine within {offer['seconds'] / 60:g} minutes."
            where = f" This machine is at {addresses[0]}." if addresses and not offer["discovery"] else ""
            self.board.tell(Notice(f"Pairing code: {notices.spaced(code)}", how + where))

        with self._one_code, self._attach() as control:
            self._inviting = control
            try:
                control.call("show_code", on_progress=show, mine=mine)
            except KithnetError:
                if self._inviting is control:  # Else the user cancelled it.
                    raise
            finally:
                self.board.change(invitation=None)

    def cancel_code(self) -> None:
        control, self._inviting = self._inviting, None
        if control:
            control.hang_up()

    @_action("Your answer was not taken", "jobs")
    def answer(self, approval: str, allow: bool) -> None:
        self._call("answer_approval", id=approval, allow=allow)

    @_action("The project was not added", "sharing")
    def add(self, path: str) -> None:
        self._call("add", path=path)

    @_action("The messages are still held", "sessions")
    def release(self) -> None:
        self._call("release")

    @_action("Kithnet was not paused or resumed")
    def pause(self, paused: bool) -> None:
        self._call("pause", paused=paused)

    @_action("Start at login was not changed")
    def start_at_login(self, on: bool) -> None:
        self._call("switch_login_service", on=on)

    @_action("Kithnet is still in an AI client", "clients")
    def remove_from_clients(self) -> None:
        names = list({each["client"] for each in self._call("clients")["clients"]})
        outcomes = self._call("disconnect_clients", clients=names)["clients"]
        if removed := dict.fromkeys(each["title"] for each in outcomes if each["action"] == "removed"):
            restarts = dict.fromkeys(each["restart"] for each in outcomes if each["restart"])
            body = " ".join([*restarts, "To undo, open AI clients in the panel."])
            self.board.tell(Notice(f"Removed from {', '.join(removed)}", body, "clients"))
        if errors := [each["error"] for each in outcomes if each["error"]]:
            raise KithnetError.from_wire(**errors[0])
        if not removed:
            self.board.tell(Notice("Nothing to remove", "Kithnet is in none of your AI clients.", "clients"))

    @_action("Kithnet did not quit")
    def quit(self) -> None:
        stop_hub(self._home)
        self._ended.set()

    def _call(self, operation: str, /, **arguments: Json) -> Json:
        with self._attach() as control:
            return control.call(operation, **arguments)

    def _attach(self) -> Control:
        if control := Control.attach(self._home):
            return control
        raise Unavailable("Kithnet is not running.")
