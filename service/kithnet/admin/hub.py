"""The hub itself: status, settings, pause, the activity log and stopping."""

import asyncio
import contextlib
import os
from pathlib import Path
from typing import Any

from pydantic import Field

from kithnet import __version__
from kithnet.activity import KEPT_ENTRIES
from kithnet.claude.admission import Admission
from kithnet.core import Core
from kithnet.identity.keychain import Keychain
from kithnet.link.network import Network
from kithnet.operations.table import Call, Front, Request, Result, operation
from kithnet.settings import Settings, overrides


class Pause(Request):
    paused: bool


class Stop(Request):
    stay: bool = True  # False for a logout or a signal, after which a session may start the hub again.


class ReadLog(Request):
    count: int = Field(50, ge=0, le=KEPT_ENTRIES)
    follow: bool = False


class SetSetting(Request):
    key: str
    value: str  # Empty restores the default.


class Log(Result):
    entries: list[dict[str, Any]]


class SettingsInForce(Result):
    values: dict[str, Any]
    defaults: dict[str, Any]
    from_environment: list[str]


class Status(Result):
    running: bool = True
    pid: int
    version: str
    name: str
    home: str
    paused: bool
    fingerprint: str | None
    keys: str | None
    listen: str | None
    fault: dict[str, str] | None
    discovery_troubles: dict[str, str]
    devices: int
    devices_online: int
    projects: int
    runs: int
    runs_queued: int


class HubAdmin:
    def __init__(self, core: Core, network: Network, admission: Admission, stopping: asyncio.Event) -> None:
        self._core = core
        self._network = network
        self._admission = admission
        self._stopping = stopping

    @operation(Front.OWNER)
    async def status(self, call: Call, request: Request) -> Status:
        core, station, (runs, queued) = self._core, self._network.station, self._admission.load
        return Status(
            pid=os.getpid(),
            version=__version__,
            name=core.config.current.name,
            home=core.home.folder,
            paused=core.grants.paused,
            fingerprint=station.fingerprint if station else None,
            keys=Keychain(core.home).describe(),
            listen=str(station.address) if station else None,
            fault=core.links.fault.to_wire() if core.links.fault else None,
            discovery_troubles=station.discovery.troubles if station and station.discovery else {},
            devices=len(core.devices),
            devices_online=sum(map(core.links.online, core.devices)),
            projects=sum(project.state == "added" for project in core.projects),
            runs=runs,
            runs_queued=queued,
        )

    @operation(Front.OWNER)
    async def settings(self, call: Call, request: Request) -> SettingsInForce:
        """Also puts edits of the file into force."""
        config = self._core.config
        before, values = config.current.model_dump(mode="json"), config.reload().model_dump(mode="json")
        if changed := [key for key in values if values[key] != before[key]]:
            self._core.activity.record("owner", f"changed {', '.join(changed)}", operation="settings")
        await self._network.follow_settings()
        defaults = Settings().model_dump(mode="json")
        return SettingsInForce(values=values, defaults=defaults, from_environment=list(overrides()))

    @operation(Front.OWNER)
    async def set_setting(self, call: Call, request: SetSetting) -> SettingsInForce:
        self._core.config.store(request.key, request.value)
        return await self.settings(call, request)

    @operation(Front.OWNER)
    async def pause(self, call: Call, request: Pause) -> Result:
        await self._core.grants.pause(request.paused)
        self._core.activity.record("owner", "paused" if request.paused else "resumed")
        return Result()

    @operation(Front.OWNER)
    async def log(self, call: Call, request: ReadLog) -> Log:
        if request.follow:
            async with contextlib.aclosing(self._core.activity.follow(request.count)) as entries:
                async for entry in entries:
                    await call.report(entry._asdict())
        return Log(entries=[entry._asdict() for entry in await self._core.activity.recent(request.count)])

    @operation(Front.OWNER)
    async def stop(self, call: Call, request: Stop) -> Result:
        if request.stay:
            await asyncio.to_thread(Path(self._core.home.stopped).touch)
        asyncio.get_running_loop().call_soon(self._stopping.set)
        return Result()
