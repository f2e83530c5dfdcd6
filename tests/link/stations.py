"""Devices in the test's own event loop, on real sockets, for races that must be arranged to the tick."""

import asyncio
import contextlib
import functools
import json
from pathlib import Path

from kithnet.activity import Activity
from kithnet.devices import Devices
from kithnet.link.links import Links
from kithnet.link.network import Network
from kithnet.loop import run
from kithnet.paths import Home
from kithnet.settings import Config
from kithnet.store import Store
from tests.support.waiting import PATIENCE


def in_event_loop(test):
    async def with_patience(*arguments, **options):
        async with asyncio.timeout(PATIENCE):
            await test(*arguments, **options)

    return functools.wraps(test)(lambda *arguments, **options: run(with_patience(*arguments, **options)))


async def until(condition, pause=0.005):
    while not condition():  # noqa: ASYNC110
        await asyncio.sleep(pause)


class Node(contextlib.AsyncExitStack):
    """Answers every call with its arguments."""

    def __init__(self, folder, name):
        super().__init__()
        self.name = name
        self.home = Home(str(folder / name))
        self.home.create()
        Path(self.home.config).write_text(f'name = "{name}"\nlisten = "127.0.0.1:0"\ndiscovery = false\n')
        Path(self.home.path("keychain.json")).write_text(json.dumps({"backend": "file"}))

    async def __aenter__(self):
        store = await self.enter_async_context(Store(self.home.database))
        self.activity = await self.enter_async_context(Activity(store))
        self.devices, self.links = Devices(store), Links()
        self.links.handler = self._echo
        network = Network(self.home, Config(self.home), self.devices, self.links, self.activity)
        self.station = await (await self.enter_async_context(network)).open()
        return self

    async def _echo(self, fingerprint, incoming):
        return incoming.arguments

    async def pair(self, other):
        """With this node showing the code."""
        code = asyncio.Queue()
        async with asyncio.TaskGroup() as group:
            group.create_task(self.station.pairing.offer(code.put, mine=False))
            await other.station.pairing.join(await code.get(), self.station.address, mine=False)
        await other.links.reach(other.devices.named(self.name))
        await until(lambda: self.state(other).channel and self.devices.named(other.name).addresses)

    def state(self, other):
        return self.links.state(other.station.fingerprint)

    def connection(self, other):
        return self.station._keeper._peers[other.station.fingerprint].connection

    async def call(self, other, **arguments):
        return await self.links.call(self.devices.named(other.name), "echo", arguments)
