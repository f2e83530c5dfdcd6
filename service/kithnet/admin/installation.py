"""Clients, the login service and the doctor, for the settings panel.

What does the work is imported on first use, which spares every hub's start its time and memory.
"""

import asyncio
import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import Field

from kithnet.errors import KithnetError
from kithnet.operations.table import Call, Front, Request, Result, operation
from kithnet.paths import Home
from kithnet.processes.children import Children
from kithnet.settings import Config
from kithnet.text import shown


class NamedClients(Request):
    clients: list[str] = Field(min_length=1)


class SwitchLogin(Request):
    on: bool


class Examine(Request):
    seconds: float = Field(15, gt=0, le=600)


class ClientFiles(Result):
    clients: list[dict[str, Any]]


class LoginServices(Result):
    services: list[dict[str, Any]]


class Checks(Result):
    checks: list[dict[str, Any]]


class InstallationAdmin:
    def __init__(self, home: Home, config: Config, children: Children, on_change: Callable[[], object]) -> None:
        self._on_change = on_change
        self._home = home
        self._config = config
        self._children = children

    @operation(Front.OWNER)
    async def clients(self, call: Call, request: Request) -> ClientFiles:
        from kithnet.clients import survey

        return ClientFiles(clients=_plain(await asyncio.to_thread(survey, self._home)))

    @operation(Front.OWNER)
    async def connect_clients(self, call: Call, request: NamedClients) -> ClientFiles:
        from kithnet.installation import set_up

        report = await asyncio.to_thread(set_up, self._home, request.clients, login=None)
        return ClientFiles(clients=_plain(report.clients))

    @operation(Front.OWNER)
    async def disconnect_clients(self, call: Call, request: NamedClients) -> ClientFiles:
        from kithnet.clients import disconnect

        return ClientFiles(clients=_plain(await asyncio.to_thread(disconnect, self._home, request.clients)))

    @operation(Front.OWNER)
    async def login_service(self, call: Call, request: Request) -> LoginServices:
        from kithnet.login.service import status

        return LoginServices(services=_plain(await asyncio.to_thread(status, self._home)))

    @operation(Front.OWNER)
    async def switch_login_service(self, call: Call, request: SwitchLogin) -> LoginServices:
        from kithnet.installation import switch_login

        report = await asyncio.to_thread(switch_login, self._home, on=request.on)
        self._on_change()
        if error := next(iter(report.errors), report.no_service):
            raise error
        return await self.login_service(call, request)

    @operation(Front.OWNER)
    async def doctor(self, call: Call, request: Examine) -> Checks:
        from kithnet.doctor.examination import examine

        return Checks(checks=_plain(await examine(self._home, request.seconds)))

    @operation(Front.OWNER)
    async def check_programs(self, call: Call, request: Examine) -> Checks:
        """The part of `doctor` that depends on the hub's own environment."""
        from kithnet.doctor.programs import check_programs

        return Checks(checks=_plain(await check_programs(self._children, self._config.current, request.seconds)))


def _plain(value: object) -> Any:
    """As JSON. A field that is kept out of `repr`, such as an entry's variables, may hold secrets."""
    if dataclasses.is_dataclass(value):
        return {each.name: _plain(getattr(value, each.name)) for each in dataclasses.fields(value) if each.repr}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, KithnetError):
        return {name: _plain(text) for name, text in value.to_wire().items()}
    if isinstance(value, str | Path):
        return "\n".join(map(shown, str(value).split("\n")))
    return value
