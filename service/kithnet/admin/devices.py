"""Pairing, trusting and unpairing devices."""

import contextlib
import re
from collections.abc import Awaitable
from typing import Annotated

from pydantic import BaseModel, BeforeValidator

from kithnet.core import Core
from kithnet.devices import Device
from kithnet.errors import Invalid, KithnetError, NotFound
from kithnet.link.network import Network
from kithnet.names import HostPort
from kithnet.operations.table import Call, Front, Request, Result, operation


def _digits(code: object) -> str:
    if not re.fullmatch(r"[0-9]{6}", digits := re.sub(r"[\s-]", "", str(code))):
        raise ValueError("a pairing code is six digits")
    return digits


Code = Annotated[str, BeforeValidator(_digits)]


class ShowCode(Request):
    mine: bool = False


class FindPairing(Request):
    code: Code | None = None  # Given only to have a mistyped one refused before the search.


class EnterCode(Request):
    code: Code
    host: str
    mine: bool = False


class NamedDevice(Request):
    device: str


class Trust(NamedDevice):
    mine: bool


class Invitation(BaseModel):
    code: str
    seconds: float
    addresses: list[str]
    discovery: bool


class Candidate(BaseModel):
    name: str
    address: str


class Candidates(Result):
    devices: list[Candidate]


class DeviceInfo(Result):
    name: str
    fingerprint: str
    mine: bool
    online: bool
    address: str | None
    trouble: str
    paired_at: float


class DeviceList(Result):
    devices: list[DeviceInfo]


class DeviceAdmin:
    def __init__(self, core: Core, network: Network) -> None:
        self._devices = core.devices
        self._links = core.links
        self._offers = core.offers
        self._activity = core.activity
        self._network = network

    @operation(Front.OWNER)
    async def show_code(self, call: Call, request: ShowCode) -> DeviceInfo:
        station = await self._network.open()
        from kithnet.link.pairing import CODE_SECONDS

        async def show(code: str) -> None:
            addresses, discovery = list(map(str, station.reachable_at())), station.discovery is not None
            await call.report(Invitation(code=code, seconds=CODE_SECONDS, addresses=addresses, discovery=discovery))

        device = await self._logged(station.pairing.offer(show, mine=request.mine))
        await self._offers.settle()
        return self._describe(device)

    @operation(Front.OWNER)
    async def find_pairing(self, call: Call, request: FindPairing) -> Candidates:
        station = await self._network.open()
        if not (nearby := await station.nearby()):
            raise NotFound(
                "No device nearby is showing a code." if station.discovery else "Discovery is turned off.",
                "Run kithnet pair on the other device first. If it is not found, add the --host that it shows; "
                "or, if its firewall lets nothing in, show the code here instead.",
            )
        return Candidates(devices=[Candidate(name=name, address=str(address)) for name, address in nearby])

    @operation(Front.OWNER)
    async def enter_code(self, call: Call, request: EnterCode) -> DeviceInfo:
        try:
            address = HostPort.parse(request.host)
        except ValueError as error:
            raise Invalid(f"That is not an address: {error}.") from None
        station = await self._network.open()
        device = await self._logged(station.pairing.join(request.code, address, mine=request.mine))
        with contextlib.suppress(KithnetError):
            await self._links.reach(device)
        await self._offers.settle()
        return self._describe(device)

    @operation(Front.OWNER)
    async def devices(self, call: Call, request: Request) -> DeviceList:
        await self._offers.settle()
        return DeviceList(devices=list(map(self._describe, self._devices)))

    @operation(Front.OWNER)
    async def trust(self, call: Call, request: Trust) -> DeviceInfo:
        device = self._devices.named(request.device)
        await self._devices.trust(device, mine=request.mine)
        self._activity.record("owner", f"marked as {'mine' if request.mine else 'not mine'}", caller=device.label)
        return self._describe(self._devices.named(device.label))

    @operation(Front.OWNER)
    async def unpair(self, call: Call, request: NamedDevice) -> DeviceInfo:
        device = self._devices.named(request.device)
        described = self._describe(device)
        await self._devices.unpair(device)
        self._activity.record("pairing", "unpaired", caller=device.label)
        return described

    async def _logged(self, pairing: Awaitable[Device]) -> Device:
        try:
            device = await pairing
        except KithnetError as error:
            self._activity.record("pairing", error.message)
            raise
        self._activity.record("pairing", "paired as mine" if device.mine else "paired", caller=device.label)
        reach = "can read and ask every project that is added here" if device.mine else "reaches only what you share"
        self._activity.record("attention", f"is paired, and {reach}", caller=device.label, operation="pair")
        return device

    def _describe(self, device: Device) -> DeviceInfo:
        state, online = self._links.state(device.fingerprint), self._links.online(device)
        address = state.address or next(iter(device.addresses), None)
        return DeviceInfo(
            name=device.label,
            fingerprint=device.fingerprint,
            mine=device.mine,
            online=online,
            address=str(address) if address else None,
            trouble="" if online else self._links.fault.message if self._links.fault else state.trouble,
            paired_at=device.paired_at,
        )
