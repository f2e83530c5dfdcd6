"""The current picture, which any thread may change, and its way to the desktop."""

import contextlib
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from kithnet_app.tray.notices import Notice
from kithnet_app.tray.picture import Picture
from kithnet_app.tray.view import Desktop, View

KEPT_NOTICES = 5
# Other devices can cause notices at will. Past this many in that time, they are only listed in the menu.
BURST, BURST_SECONDS = 6, 30.0
# An approval has its own place in the menu for as long as it waits, and a pairing asks nothing.
_UNLISTED = ("approve", "pair")
logger = logging.getLogger(__name__)


@contextlib.contextmanager
def survived(what: str) -> Iterator[None]:
    """The hub may be in this process, so no fault of the tray's may end it."""
    try:
        yield
    except Exception:
        logger.exception("The tray failed to %s", what)


class Board:
    def __init__(self) -> None:
        self.picture = Picture()
        self._lock = threading.RLock()
        self._told: deque[float] = deque(maxlen=BURST)
        self._early: deque[Notice] = deque(maxlen=BURST)  # The hub starts before the desktop is found.
        self._shown: View | None = None
        self._screen: tuple[Desktop, Callable[[Picture], View], Callable[[Notice], object]] | None = None

    def mount(self, desktop: Desktop, compose: Callable[[Picture], View], follow: Callable[[Notice], object]) -> None:
        """`follow` is called for a notification that is clicked."""
        with self._lock:
            self._screen = desktop, compose, follow
        self.change()
        while self._early:
            self.tell(self._early.popleft())

    def change(self, **fields: Any) -> None:
        with self._lock, survived("draw"):
            self.picture = replace(self.picture, **fields)
            if self._screen:
                desktop, compose, _ = self._screen
                if (view := compose(self.picture)) != self._shown:
                    self._shown = view
                    desktop.show(view)

    def call_attention(self, notice: Notice) -> None:
        """For what the user did not just ask for."""
        with self._lock:
            if notice.remedy == "release":  # One release frees all, and an earlier loop may be long over.
                self.dismiss(*(each for each in self.picture.notices if each.remedy == notice.remedy))
            if notice.remedy not in _UNLISTED:
                self.change(notices=(*self._without(notice), notice)[-KEPT_NOTICES:])
            now = time.monotonic()
            if len(self._told) == BURST and now - self._told[0] < BURST_SECONDS:
                return
            self._told.append(now)
        self.tell(notice)

    def tell(self, notice: Notice) -> None:
        with self._lock:
            if self._screen is None:
                self._early.append(notice)
                return
        desktop, _, follow = self._screen
        with survived("notify"):
            desktop.notify(notice, partial(follow, notice))

    def dismiss(self, *notices: Notice) -> None:
        with self._lock:
            self.change(notices=self._without(*notices))

    def _without(self, *notices: Notice) -> tuple[Notice, ...]:
        return tuple(each for each in self.picture.notices if each not in notices)
