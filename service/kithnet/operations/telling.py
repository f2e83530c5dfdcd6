"""Keeping each linked device told of something: once on each link, and again whenever it changes."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine
from typing import Any

from kithnet.background import Background
from kithnet.devices import Device, Devices
from kithnet.errors import KithnetError
from kithnet.link.links import FORGOTTEN, Links
from kithnet.rpc import Channel

# An owner's command waits this long for devices to hear of it, so that their next call sees the change.
TELL_SECONDS = 0.5


class Telling:
    """`on_forgotten` is given the fingerprint of each device that says it has unpaired this one."""

    def __init__(
        self,
        devices: Devices,
        links: Links,
        background: Background,
        *,
        operation: str,
        news_for: Callable[[Device], object],
        on_forgotten: Callable[[str], Coroutine[Any, Any, None]],
    ) -> None:
        self._devices = devices
        self._links = links
        self._background = background
        self._operation = operation
        self._news_for = news_for
        self._on_forgotten = on_forgotten
        self._told: dict[str, tuple[Channel, object]] = {}

    async def tell_all(self) -> None:
        told, self._told, telling = self._told, {}, []
        for device in self._devices:
            state = self._links.state(device.fingerprint)
            if state.channel:
                news = self._told[device.fingerprint] = state.channel, self._news_for(device)
                if news != told.get(device.fingerprint):
                    telling.append(self._background.spawn(self._tell(*news)))
            elif state.trouble == FORGOTTEN:
                telling.append(self._background.spawn(self._on_forgotten(device.fingerprint)))
        if telling:
            await asyncio.wait(telling, timeout=TELL_SECONDS)

    async def _tell(self, channel: Channel, news: object) -> None:
        with contextlib.suppress(ConnectionError, KithnetError):
            await channel.call(self._operation, news)
