"""Which servers each device offers each other. Remembered, so that an offline device keeps its tools' names."""

import contextlib
from functools import cached_property
from typing import Annotated, Any

from pydantic import BaseModel, Field

from kithnet.background import Signal
from kithnet.core import Core
from kithnet.devices import Device
from kithnet.errors import KithnetError
from kithnet.grants import Caller
from kithnet.mesh.hosting import Hosting
from kithnet.mesh.naming import SERVER_NAME
from kithnet.mesh.servers import MAX_SERVERS, Servers
from kithnet.mesh.tools import MAX_TOOLS, Tools, read_tools
from kithnet.names import fold
from kithnet.operations.table import Call, Front, Request, Result, operation
from kithnet.operations.telling import Telling

MAX_ORIGINS = 200
Names = Annotated[frozenset[str], Field(max_length=MAX_TOOLS)]


class ServerOffer(BaseModel, defer_build=True):
    name: str = Field(pattern=SERVER_NAME)
    definitions: list[dict[str, Any]] = Field(max_length=MAX_TOOLS)
    allow: Names
    by_origin: dict[Annotated[str, Field(max_length=200)], Names] = Field(default={}, max_length=MAX_ORIGINS)

    @cached_property
    def tools(self) -> Tools:
        return read_tools(self.definitions)

    def allows(self, caller: Caller, tool: str) -> bool:
        return tool in self.by_origin.get(fold(caller.origin or ""), self.allow)


class OfferedServers(Request, defer_build=True):
    servers: list[ServerOffer] = Field(default=[], max_length=MAX_SERVERS)
    paused: bool = False


class Exchange:
    def __init__(self, core: Core, servers: Servers, hosting: Hosting) -> None:
        self.changed = Signal()  # An offer, or whether its device can be reached.
        self._core = core
        self._servers = servers
        self._hosting = hosting
        self._heard: dict[str, OfferedServers] = {}
        self._telling = Telling(
            core.devices,
            core.links,
            core.background,
            operation="offer_servers",
            news_for=self._for,
            on_forgotten=self._hear,
        )
        servers.changed.listen(self._tell_all)
        core.links.changed.listen(self._tell_all)

    async def load(self) -> None:
        for fingerprint, offered in await self._core.store.execute("SELECT device, offered FROM server_offers"):
            self._heard[fingerprint] = OfferedServers.model_validate_json(offered)

    def offers(self, device: Device) -> list[ServerOffer]:
        heard = self._heard.get(device.fingerprint)
        return list({fold(offer.name): offer for offer in heard.servers}.values()) if heard else []

    def absence(self, device: Device) -> str:
        """Why the device's servers cannot be used now, if that is so."""
        if self._core.links.known_offline(device):
            return "offline"
        heard = self._heard.get(device.fingerprint)
        return "paused" if heard and heard.paused else ""

    @operation(Front.LINK)
    async def offer_servers(self, call: Call, request: OfferedServers) -> Result:
        assert call.caller.device is not None
        await self._hear(call.caller.device, request if request.servers else None)
        return Result()

    async def _hear(self, fingerprint: str, offered: OfferedServers | None = None) -> None:
        if self._heard.get(fingerprint) == offered:
            return
        if offered:
            self._heard[fingerprint] = offered
            change = ["INSERT OR REPLACE INTO server_offers VALUES (?, ?)", fingerprint, offered.model_dump_json()]
        else:
            del self._heard[fingerprint]
            change = ["DELETE FROM server_offers WHERE device = ?", fingerprint]
        await self.changed.emit()
        with contextlib.suppress(KithnetError):
            await self._core.store.execute(*change)

    async def _tell_all(self) -> None:
        self._heard = {known: offered for known, offered in self._heard.items() if self._core.devices.get(known)}
        await self.changed.emit()
        await self._telling.tell_all()

    def _for(self, device: Device) -> dict[str, Any]:
        offers, tenant = [], self._hosting.tenant(Caller(device.label, device.fingerprint))
        for server in self._servers:
            tools = self._hosting.pool(server).tools(tenant)
            shares = self._hosting.shares_on(device.fingerprint, server)
            names = {origin: list(filter(share.covers, tools)) for origin, share in shares.items()}
            if granted := set().union(*names.values()):
                shown = [tool.definition for name, tool in tools.items() if name in granted]
                offers.append({"name": server.name, "definitions": shown, "allow": names.pop(None), "by_origin": names})
        return {"servers": offers, "paused": self._core.grants.paused} if offers else {}
