"""Keeping a hub: attach to the one that runs, host one when none does, and follow what it reports."""

import contextlib
import logging
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

from kithnet.cli.output import complain
from kithnet.control import Control, Json
from kithnet.errors import KithnetError, Unavailable
from kithnet.hub.host import host
from kithnet.launch import POLL_SECONDS, STOP_SECONDS
from kithnet.paths import Home
from kithnet_app.tray import notices
from kithnet_app.tray.board import Board, survived
from kithnet_app.tray.readings import is_settled, read_fields, starts_at_login

LONGEST_RETRY_SECONDS = 8.0
logger = logging.getLogger(__name__)


class Keeper:
    """Sets `ended` when the user has stopped Kithnet. `on_ready` is called once, when a hub first answers."""

    def __init__(self, home: Home, board: Board, ended: threading.Event, on_ready: Callable[[], object]) -> None:
        self._home = home
        self._board = board
        self._ended = ended
        self._on_ready: Callable[[], object] | None = on_ready
        self._hosting: threading.Thread | None = None
        self._has_read = False

    def start(self) -> None:
        threading.Thread(target=self._keep, name="keeper", daemon=True).start()

    def finish(self) -> None:
        """End the hub if it is in this process. This is no `stop`: a session may start another."""
        deadline = time.monotonic() + STOP_SECONDS
        while self._hosting and self._hosting.is_alive() and time.monotonic() < deadline:
            if control := Control.attach(self._home):
                with control, contextlib.suppress(KithnetError):
                    if control.call("status")["pid"] == os.getpid():
                        control.call("stop", stay=False)
            self._hosting.join(10 * POLL_SECONDS)

    def _keep(self) -> None:
        pause = 0.0
        while not self._ended.wait(pause) and not os.path.exists(self._home.stopped):
            self._has_read = False
            with survived("follow the hub"):
                try:
                    if control := Control.attach(self._home) or self._host():
                        self._follow(control)
                except KithnetError as error:
                    if str(error) != str(self._board.picture.failure):
                        self._board.tell(notices.of_error("Kithnet cannot run", error))
                        with contextlib.suppress(OSError):  # The terminal may be gone.
                            complain(error)
                    self._board.change(status=None, failure=error)
            pause = POLL_SECONDS if self._has_read else min(2 * pause + POLL_SECONDS, LONGEST_RETRY_SECONDS)
        self._ended.set()

    def _host(self) -> Control | None:
        """None if another process has the lock: its hub is on its way up, or down."""
        ready: Future[bool] = Future()

        def run() -> None:
            try:
                if not host(self._home, partial(ready.set_result, True)):
                    ready.set_result(False)
            except Exception as error:
                if ready.done() or not isinstance(error, KithnetError):
                    logger.exception("The hub failed")
                    error = KithnetError(f"The hub failed ({type(error).__name__}).", f"See {self._home.log}")
                if not ready.done():
                    ready.set_exception(error)

        if self._hosting:
            self._hosting.join()
        self._hosting = threading.Thread(target=run, name="hub", daemon=True)
        self._hosting.start()
        return Control.attach(self._home) if ready.result() else None

    def _follow(self, watching: Control) -> None:
        with watching, contextlib.suppress(Unavailable):
            if reading := Control.attach(self._home):
                with reading:
                    watching.call("watch", on_progress=partial(self._hear, reading))
        self._board.change(status=None, failure=None)

    def _hear(self, hub: Control, news: Json) -> None:
        """The first news names every topic."""
        entry, topics = news.get("entry"), news.get("topics", ())
        if fields := read_fields(hub, topics):
            self._has_read = True
            self._board.change(failure=None, **fields)
        if settled := [each for each in self._board.picture.notices if is_settled(hub, each, topics)]:
            self._board.dismiss(*settled)
        # An entry can come after the news that it was dealt with.
        if entry and entry["kind"] == "attention" and not is_settled(hub, notice := notices.of_entry(entry)):
            self._board.call_attention(notice)
        if on_ready := self._on_ready:
            self._on_ready = None
            threading.Thread(target=self._keep_up, args=(on_ready,), name="upkeep", daemon=True).start()

    def _keep_up(self, on_ready: Callable[[], object]) -> None:
        with survived("keep up"), contextlib.suppress(KithnetError):
            on_ready()
            # That may have installed the login service, which the hub does not see.
            if hub := Control.attach(self._home):
                with hub:
                    self._board.change(at_login=starts_at_login(hub))
