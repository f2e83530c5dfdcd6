"""Letting a connector in, and what the owner is shown of each."""

import datetime
from typing import TYPE_CHECKING, Any

from kithnet.connectors import Connector
from kithnet.core import Core
from kithnet.errors import Invalid, KithnetError
from kithnet.grants import Caller, spelled
from kithnet.names import LOCAL, MINE, device_name, distinct, fold
from kithnet.operations.table import Call, Front
from kithnet.web.shapes import ConnectorInfo, Consent, Token
from kithnet.web.tokens import Tokens

if TYPE_CHECKING:
    from kithnet.web.consents import Asking

UNNAMED = "web-client"  # Also for a name without a Latin letter or a digit.


class Roster:
    def __init__(self, core: Core) -> None:
        self._core = core
        self.tokens = Tokens(core.store, core.connectors)

    def free_name(self, claimed: str) -> str:
        taken = [*self._reserved(), *(each.label for each in self._core.connectors)]
        name = device_name(claimed)
        return distinct(UNNAMED if name == device_name("") else name[:48].lower(), taken)

    async def print_token(self, name: str) -> Token:
        known = self._core.connectors.find(name)
        connector = known or await self._add(name)
        await self._hand_over(connector, client=None, returns_to=None)
        token = await self.tokens.lasting(connector.key)
        self._core.activity.record("owner", "made a web token", caller=connector.label)
        return Token(name=connector.label, token=token, replaced=known is not None)

    async def admit(self, call: Call, asking: "Asking", consent: Consent) -> Connector:
        """After a mistake in what to share there is no new connector, and the browser goes on waiting."""
        name = consent.name or self.free_name(asking.client_name)
        for wanted in consent.projects:  # The likeliest slip must not cost the present holder its tokens.
            self._core.projects.named(wanted.project)
        known = self._core.connectors.find(name)
        connector = known or await self._add(name)
        try:
            # First, so that the last holder never has what is meant for the new one, even if a share fails.
            await self._hand_over(connector, client=asking.client_id, returns_to=asking.returns_to)
            for operation, shares in (("share", consent.projects), ("share_server", consent.servers)):
                for share in shares:
                    await self._as_owner(call, operation, caller=connector.label, **share.model_dump())
        except KithnetError as error:
            if known:
                left = f"{known.label} is signed out until you approve again, and keeps what was shared so far."
                raise type(error)(error.message, f"{error.advice}\n{left}".strip()) from error
            await self._core.connectors.remove(connector)
            raise
        self._core.activity.record("owner", f"let in a web connector at {asking.returns_to}", caller=connector.label)
        return connector

    async def describe(self, call: Call, resource: str | None) -> list[ConnectorInfo]:
        core = self._core
        rows = await core.store.execute("SELECT * FROM connectors ORDER BY label")
        if not rows:
            return []
        today = datetime.date.today().isoformat()
        spent = dict(await core.store.execute("SELECT account, usd FROM spending WHERE day = ?", today))
        signed_in = await self.tokens.holders(resource)
        server_grants = [grant for server in (await self._as_owner(call, "servers")).servers for grant in server.grants]
        return [
            ConnectorInfo(
                name=row["label"],
                kind="oauth" if row["client"] else "token",
                returns_to=row["returns_to"],
                signed_in=row["key"] in signed_in,
                created_at=row["created_at"],
                used_at=row["used_at"],
                spent_today_usd=spent.get(row["key"], 0),
                daily_budget_usd=core.config.current.daily_budget_usd,
                projects=self._projects(Caller(row["label"], row["key"])),
                servers={grant.server: grant.tools for grant in server_grants if grant.caller == row["label"]},
            )
            for row in rows
        ]

    def _projects(self, caller: Caller) -> dict[str, list[str]]:
        allowed = ((project, self._core.grants.allowed(caller, project)) for project in self._core.projects)
        return {project.name: spelled(permissions) for project, permissions in allowed if permissions}

    async def _as_owner(self, call: Call, operation: str, **arguments: object) -> Any:
        return await self._core.dispatcher.run(Front.OWNER, operation, arguments, call)

    async def _hand_over(self, connector: Connector, *, client: str | None, returns_to: str | None) -> None:
        await self.tokens.reassign(connector.key, client=client, returns_to=returns_to)
        for listener in self._core.connectors.on_handover:
            listener(connector)

    async def _add(self, name: str) -> Connector:
        if fold(name) in map(fold, self._reserved()):
            raise Invalid(f'"{name}" already names a device, or a group of them.', "Choose another name.")
        return await self._core.connectors.add(name)

    def _reserved(self) -> list[str]:
        return [LOCAL, MINE, self._core.config.current.name, *(device.label for device in self._core.devices)]
