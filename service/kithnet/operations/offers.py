"""What each device tells each other that it may use. Remembered, so that an offline device still counts."""

import asyncio
import contextlib
from typing import Annotated, Self

from pydantic import BaseModel, Field

from kithnet.background import Background
from kithnet.devices import Device, Devices
from kithnet.errors import KithnetError
from kithnet.grants import Caller, Grants, Permission, Permissions, spelled
from kithnet.link.links import Links
from kithnet.names import MINE, PROJECT_NAME, fold
from kithnet.operations.table import Call, Front, Request, Result, operation
from kithnet.operations.telling import TELL_SECONDS, Telling
from kithnet.projects import Project, Projects
from kithnet.rpc import Channel
from kithnet.store import Store
from kithnet.validation import matching

MAX_OFFERS = 5000
Words = Annotated[list[Annotated[str, Field(max_length=32)]], Field(max_length=32)]


class Offer(BaseModel):
    name: Annotated[str, matching(PROJECT_NAME)]
    allow: Words
    by_origin: dict[Annotated[str, Field(max_length=200)], Words] = Field(default={}, max_length=200)

    def allowed(self, origin: str | None) -> Permissions:
        words = self.by_origin.get(fold(origin or ""), self.allow)
        return frozenset(permission for permission in Permission if permission in words)


class Offered(Request):
    projects: list[Offer] = Field(default=[], max_length=MAX_OFFERS)
    paused: bool = False


class Offers:
    def __init__(self, store: Store, devices: Devices, projects: Projects, grants: Grants, links: Links) -> None:
        self._store = store
        self._devices = devices
        self._projects = projects
        self._grants = grants
        self._links = links
        self._heard: dict[str, Offered] = {}
        self._heard_on: dict[str, Channel | None] = {}
        self._news = asyncio.Event()
        self._background = Background()
        self._telling = Telling(
            devices, links, self._background, operation="offer", news_for=self._for, on_forgotten=self._forget
        )
        grants.changed.listen(self._tell_all)
        links.changed.listen(self._tell_all)

    async def __aenter__(self) -> Self:
        for fingerprint, offers in await self._store.execute("SELECT fingerprint, offers FROM devices"):
            self._heard[fingerprint] = Offered.model_validate_json(offers)
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._background.close()

    def of(self, device: Device) -> Offered:
        return self._heard.get(device.fingerprint) or Offered()

    async def settle(self) -> None:
        """Just after a start or a pairing, let links that are coming up bring their news first."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(TELL_SECONDS):
                while any(map(self._yet_to_hear, self._devices)):
                    self._news.clear()
                    await self._news.wait()

    def _yet_to_hear(self, device: Device) -> bool:
        if channel := self._links.state(device.fingerprint).channel:
            return self._heard_on.get(device.fingerprint) is not channel
        return not self._links.known_offline(device)

    @operation(Front.LINK)
    async def offer(self, call: Call, request: Offered) -> Result:
        assert call.caller.device is not None
        self._heard_on[call.caller.device] = self._links.state(call.caller.device).channel
        self._news.set()
        await self._hear(call.caller.device, request)
        return Result()

    async def _hear(self, fingerprint: str, offered: Offered) -> None:
        if self._heard.get(fingerprint, Offered()) != offered:
            self._heard[fingerprint] = offered
            with contextlib.suppress(KithnetError):
                sql = "UPDATE devices SET offers = ? WHERE fingerprint = ?"
                await self._store.execute(sql, offered.model_dump_json(), fingerprint)

    async def _forget(self, fingerprint: str) -> None:
        await self._hear(fingerprint, Offered())

    async def _tell_all(self) -> None:
        self._news.set()
        for table in (self._heard, self._heard_on):
            for fingerprint in [known for known in table if not self._devices.get(known)]:
                del table[fingerprint]
        await self._telling.tell_all()

    def _for(self, device: Device) -> Offered:
        offers = (self._offer(device, project) for project in self._projects)
        granted = [offer for offer in offers if offer.allow or any(offer.by_origin.values())]
        return Offered(projects=granted[:MAX_OFFERS], paused=self._grants.paused)

    def _offer(self, device: Device, project: Project) -> Offer:
        def allowed(origin: str | None) -> list[str]:
            return spelled(self._grants.allowed(Caller(device.label, device.fingerprint, origin), project))

        callers = (device.fingerprint, MINE) if device.mine else (device.fingerprint,)
        origins = [each.origin for each in self._grants.on(project) if each.origin and each.caller in callers]
        return Offer(name=project.name, allow=allowed(None), by_origin={origin: allowed(origin) for origin in origins})
