"""The owner's operations on the web: on and off, consent, tokens and revocation."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from functools import cached_property
from typing import TYPE_CHECKING, Self

from kithnet.connectors import Connector
from kithnet.core import Core
from kithnet.errors import Invalid, KithnetError, Unavailable
from kithnet.mesh.index import Index
from kithnet.operations.table import Call, Front, Request, operation
from kithnet.sessions import Session
from kithnet.web.shapes import (
    QUICK,
    Code,
    ConnectorInfo,
    Consent,
    Deny,
    NamedConnector,
    Plan,
    Token,
    Waiting,
    WaitingList,
    WebStatus,
)

if TYPE_CHECKING:
    from kithnet.web.roster import Roster
    from kithnet.web.site import Site


class WebAdmin:
    def __init__(self, core: Core, index: Index, news_for: Callable[[Session], str]) -> None:
        self._core = core
        self._index = index
        self._news_for = news_for
        self._plan: Plan | None = None
        self._site: Site | None = None
        self._fault: KithnetError | None = None
        self._open = AsyncExitStack()
        self._changing = asyncio.Lock()

    async def __aenter__(self) -> Self:
        for (stored,) in await self._core.store.execute("SELECT plan FROM web"):
            plan = Plan.model_validate_json(stored)
            if plan.tunnel == QUICK:  # It would come back under an address that no client knows.
                await self._remember(None)
                self._core.activity.record("hub", "the web is off: a quick tunnel does not outlast a restart")
                continue
            await self._resume(plan)
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._open.aclose()

    @operation(Front.OWNER)
    async def web_status(self, call: Call, request: Request) -> WebStatus:
        site, fault = self._site, self._fault
        status = WebStatus(
            on=self._plan is not None,
            port=self._plan.port if self._plan else None,
            fault=fault.to_wire() if fault else None,
            paused=self._core.grants.paused,
            waiting=self._waiting(),
            connectors=await self._roster.describe(call, site.address.resource if site else None),
        )
        if site:
            status.url, status.public = site.address.resource, site.address.public is not None
            status.tunnel = site.tunnel.describe() if site.tunnel else None
        return status

    @operation(Front.OWNER)
    async def web_on(self, call: Call, request: Plan) -> WebStatus:
        """Returns once the tunnel, if any, is up. If it cannot be brought up, the web goes back to how it was."""
        await self._core.background.to_the_end(self._turn_on(request))
        return await self.web_status(call, request)

    @operation(Front.OWNER)
    async def web_off(self, call: Call, request: Request) -> WebStatus:
        """Connectors keep their tokens and grants."""
        await self._core.background.to_the_end(self._turn_off())
        return await self.web_status(call, request)

    @operation(Front.OWNER)
    async def web_waiting(self, call: Call, request: Request) -> WaitingList:
        return WaitingList(waiting=self._waiting())

    @operation(Front.OWNER)
    async def web_look_up(self, call: Call, request: Code) -> Waiting:
        """Who is showing this code, for the owner to see before consenting."""
        return self._serving().consents.by_code(request.code).describe(self._roster.free_name)

    @operation(Front.OWNER)
    async def web_consent(self, call: Call, request: Consent) -> ConnectorInfo:
        return await self._info(call, await self._core.background.to_the_end(self._consent(call, request)))

    @operation(Front.OWNER)
    async def web_deny(self, call: Call, request: Deny) -> WaitingList:
        self._serving().consents.deny(request.id)
        return WaitingList(waiting=self._waiting())

    @operation(Front.OWNER)
    async def web_token(self, call: Call, request: NamedConnector) -> Token:
        return await self._core.background.to_the_end(self._print_token(request.name))

    @operation(Front.OWNER)
    async def web_revoke(self, call: Call, request: NamedConnector) -> ConnectorInfo:
        """Returns what it had."""
        connector = self._core.connectors.named(request.name)
        described = await self._info(call, connector)
        await self._core.background.to_the_end(self._core.connectors.remove(connector))
        self._core.activity.record("owner", "revoked the web connector", caller=connector.label)
        return described

    async def _turn_on(self, plan: Plan) -> None:
        async with self._changing:
            if self._site and self._site.follows(plan):  # A new start would cost a quick tunnel its address.
                return
            await self._close()
            try:
                site = await self._serve(plan)
                await site.ready()
                await self._remember(plan.model_copy(update={"port": site.address.port}))
            except KithnetError:
                await self._close()
                if self._plan and self._plan.tunnel != QUICK:
                    await self._resume(self._plan)
                else:
                    await self._remember(None)
                raise
            self._core.activity.record("owner", f"turned the web on at {site.address.resource}")

    async def _turn_off(self) -> None:
        if self._site:  # Without the lock, which a tunnel that is slow to start would hold.
            self._site.give_up()
        async with self._changing:
            was_on = self._plan is not None
            await self._close()
            await self._remember(None)
            if was_on:
                self._core.activity.record("owner", "turned the web off")

    async def _resume(self, plan: Plan) -> None:
        self._plan = plan
        try:
            await self._serve(plan)
        except KithnetError as error:
            self._fault = error
            self._core.activity.record("hub", f"could not turn the web on. {error.message}", outcome=error.advice)
        self._core.changes.note("web")

    async def _serve(self, plan: Plan) -> "Site":
        def load() -> AbstractAsyncContextManager["Site"]:
            from kithnet.web.site import open_site  # With the SDK, a second's work that sessions must not wait for.

            return open_site(self._core, self._index, self._news_for, tokens, plan)

        tokens = self._roster.tokens
        self._site = await self._open.enter_async_context(await asyncio.to_thread(load))
        return self._site

    async def _close(self) -> None:
        self._site = self._fault = None
        await self._open.aclose()

    async def _remember(self, plan: Plan | None) -> None:
        self._plan = plan
        self._core.changes.note("web")
        await self._core.store.execute("DELETE FROM web")
        if plan:
            await self._core.store.execute("INSERT INTO web VALUES (?)", plan.model_dump_json())

    async def _print_token(self, name: str) -> Token:
        async with self._changing:
            return await self._roster.print_token(name)

    async def _consent(self, call: Call, request: Consent) -> Connector:
        async with self._changing:
            consents = self._serving().consents
            asking = consents.by_code(request.code)
            connector = await self._roster.admit(call, asking, request)
            consents.approve(asking, connector)
            return connector

    def _serving(self) -> "Site":
        if self._site is None:
            raise self._fault or Unavailable("The web is off.", "To turn it on, run: kithnet web on")
        return self._site

    def _waiting(self) -> list[Waiting]:
        waiting = self._site.consents.waiting() if self._site else []
        return [each.describe(self._roster.free_name) for each in waiting]

    async def _info(self, call: Call, connector: Connector) -> ConnectorInfo:
        for described in await self._roster.describe(call, self._site.address.resource if self._site else None):
            if described.name == connector.label:
                return described
        raise Invalid(f"{connector.label} was revoked meanwhile.")

    @cached_property
    def _roster(self) -> "Roster":
        from kithnet.web.roster import Roster

        return Roster(self._core)
