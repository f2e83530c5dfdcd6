"""Pairing by code: one device shows it and waits, the other finds that device and proves it knows it."""

import asyncio
import contextlib
import secrets
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from websockets.asyncio.connection import Connection
from websockets.exceptions import InvalidStatus

from kithnet.devices import Device, Devices
from kithnet.errors import Invalid, KithnetError, NotFound, Refused, Unavailable
from kithnet.identity.key import Identity, signed_by
from kithnet.link import tls
from kithnet.link.exchange import MISMATCH, Exchange
from kithnet.link.troubles import explain
from kithnet.names import HostPort
from kithnet.settings import Config

PAIR_PATH = "/pair"
CODE_SECONDS = 120.0
EXCHANGE_SECONDS = 15.0
SIGNED_PREFIX = b"kithnet pairing "


class Step(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    certificate: bytes = Field(default=b"", max_length=4096)
    spake: bytes = b""
    name: str = Field(default="", max_length=200)
    proof: bytes = b""
    signature: bytes = b""


@dataclass
class Window:
    code: str
    mine: bool
    expires_at: float
    outcome: asyncio.Future[Device | KithnetError]
    burnt: bool = False


class Pairing:
    def __init__(self, identity: Identity, devices: Devices, pins: tls.Pins, config: Config) -> None:
        self._identity = identity
        self._devices = devices
        self._pins = pins
        self._config = config
        self._window: Window | None = None

    @property
    def open(self) -> bool:
        # By the wall clock: the event loop's stands still while a laptop sleeps.
        return self._window is not None and not self._window.burnt and time.time() < self._window.expires_at

    def withdraw(self, reason: str) -> None:
        if self._window:
            _settle(self._window, Refused(reason))
            self._window = None

    async def offer(self, show: Callable[[str], Awaitable[None]], *, mine: bool) -> Device:
        """Show a code and wait for its one attempt. A newer offer replaces this one."""
        self.withdraw("This code was replaced by a newer one.")
        code = f"{secrets.randbelow(10**6):06}"
        future = asyncio.get_running_loop().create_future()
        window = self._window = Window(code, mine, time.time() + CODE_SECONDS, future)
        try:
            await show(code)
            await asyncio.wait([future], timeout=CODE_SECONDS)
            if window.burnt:
                await asyncio.wait([future], timeout=EXCHANGE_SECONDS)
            _settle(window, Unavailable("Nobody entered the code in time.", "Show a new code."))
            if isinstance(outcome := window.outcome.result(), KithnetError):
                raise outcome
            return outcome
        finally:
            future.cancel()
            if self._window is window:
                self._window = None

    async def answer(self, connection: Connection) -> None:
        """The side that shows the code."""
        window = None
        try:
            with _failing_as_mismatch():
                async with asyncio.timeout(EXCHANGE_SECONDS):
                    opening = await _receive(connection)
                    if not self.open or (window := self._window) is None:
                        return
                    # Burn the code before the exchange starts: a dropped connection must not earn a second guess.
                    window.burnt = True
                    exchange = Exchange(
                        "host",
                        window.code,
                        host_certificate=self._identity.certificate,
                        joiner_certificate=opening.certificate,
                    )
                    exchange.receive(opening.spake)
                    await _send(connection, Step(spake=exchange.message))
                    confirmation = await _receive(connection)
                _verify(exchange, confirmation, opening.certificate)
                self._vet(opening.certificate)
                if not window.outcome.done():  # The owner may have given up meanwhile.
                    _settle(window, await self._accept(opening.certificate, confirmation.name, mine=window.mine))
                    await _send(connection, self._confirmation(exchange))
        except KithnetError as error:
            if window:
                _settle(window, error)

    async def join(self, code: str, address: HostPort, *, mine: bool) -> Device:
        """The side on which the code is typed."""
        async with await _knock(address) as connection:
            certificate = tls.peer_certificate(connection) or b""
            if certificate == self._identity.certificate:
                raise Invalid("That is this device's own address.", "Enter the code on the other machine.")
            self._vet(certificate)  # Now, or the other side would be left paired alone.
            with _failing_as_mismatch():
                async with asyncio.timeout(EXCHANGE_SECONDS):
                    exchange = Exchange(
                        "joiner", code, host_certificate=certificate, joiner_certificate=self._identity.certificate
                    )
                    await _send(connection, Step(certificate=self._identity.certificate, spake=exchange.message))
                    exchange.receive((await _receive(connection)).spake)
                    await _send(connection, self._confirmation(exchange))
                    confirmation = await _receive(connection)
            _verify(exchange, confirmation, certificate)
        device = await self._accept(certificate, confirmation.name, mine=mine)
        await self._devices.remember(device.fingerprint, address)
        return device

    def _confirmation(self, exchange: Exchange) -> Step:
        name = self._config.current.name
        proof = exchange.proof(name)
        return Step(name=name, proof=proof, signature=self._identity.sign(SIGNED_PREFIX + proof))

    def _vet(self, certificate: bytes) -> None:
        if certificate == self._identity.certificate:
            raise Refused("The other device has this device's key.", "Was the Kithnet folder copied between them?")
        self._pins.check(certificate)
        self._devices.require_room(certificate)

    async def _accept(self, certificate: bytes, name: str, *, mine: bool) -> Device:
        return await self._devices.pair(certificate, name, mine=mine, own_name=self._config.current.name)


async def _knock(address: HostPort) -> Connection:
    try:
        return await tls.open_connection(address, PAIR_PATH, tls.first_contact_context())
    except tls.CONNECTION_ERRORS as error:
        if isinstance(error, InvalidStatus) and error.response.status_code == 404:
            raise NotFound(
                f"The device at {address} is not showing a code. It has expired, or has had its one attempt.",
                "Show a new code there.",
            ) from None
        raise Unavailable(
            f"The device at {address} cannot be reached: {explain(error)}.",
            "Check that it is showing a code. If its firewall lets nothing in, show the code here instead.",
        ) from None


def _verify(exchange: Exchange, confirmation: Step, certificate: bytes) -> None:
    exchange.verify(confirmation.name, confirmation.proof)
    # Certificates are public. Without this, whoever has the code could change the standing of a third device.
    if not signed_by(certificate, SIGNED_PREFIX + confirmation.proof, confirmation.signature):
        raise Refused("The other device showed a certificate that is not its own.")


def _settle(window: Window, outcome: Device | KithnetError) -> None:
    if not window.outcome.done():
        window.outcome.set_result(outcome)


@contextlib.contextmanager
def _failing_as_mismatch() -> Iterator[None]:
    try:
        yield
    except (*tls.CONNECTION_ERRORS, ValidationError) as error:
        raise Refused(*MISMATCH) from error


async def _send(connection: Connection, step: Step) -> None:
    await connection.send(step.model_dump_json(exclude_defaults=True))


async def _receive(connection: Connection) -> Step:
    return Step.model_validate_json(await connection.recv())
