"""Putting the parts of this package together, for as long as the web is on."""

import contextlib
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

from kithnet.background import Background
from kithnet.core import Core
from kithnet.fronts.toolbox import Toolbox
from kithnet.mesh.index import Index
from kithnet.operations.table import Front
from kithnet.sessions import Session
from kithnet.web.address import Address
from kithnet.web.consents import Consents
from kithnet.web.door import MAX_CALL_BYTES, Door
from kithnet.web.guests import Guests
from kithnet.web.listener import bind, serve_http
from kithnet.web.oauth import OAuth
from kithnet.web.provider import Provider
from kithnet.web.shapes import QUICK, Plan
from kithnet.web.tokens import Tokens
from kithnet.web.tools import WebTools
from kithnet.web.tunnel import Tunnel

DEFAULT_PORT = 47480


@dataclass(frozen=True)
class Site:
    plan: Plan
    address: Address
    consents: Consents
    tunnel: Tunnel | None

    def follows(self, plan: Plan) -> bool:
        same_way = (plan.tunnel, plan.url) == (self.plan.tunnel, self.plan.url)
        working = self.tunnel is None or self.tunnel.describe().state == "up"
        return same_way and working and plan.port in (None, 0, self.address.port)

    async def ready(self) -> None:
        if self.tunnel:
            await self.tunnel.ready()

    def give_up(self) -> None:
        if self.tunnel:
            self.tunnel.give_up()


@contextlib.asynccontextmanager
async def open_site(
    core: Core, index: Index, news_for: Callable[[Session], str], tokens: Tokens, plan: Plan
) -> AsyncIterator[Site]:
    async with contextlib.AsyncExitStack() as parts:
        listening = parts.enter_context(bind(*_ports(plan)))
        address = Address(listening.getsockname()[1], plan.url or None)
        consents = parts.enter_context(contextlib.closing(Consents(core)))
        provider, toolbox = Provider(core, address, consents, tokens), Toolbox(core.dispatcher, Front.SESSION, news_for)
        guests = await parts.enter_async_context(Guests(core, toolbox))
        tools = WebTools(core, index, guests, toolbox.built_ins, MAX_CALL_BYTES)
        door = Door(address, provider, OAuth(address, consents, provider), guests, tools, core.activity)
        await parts.enter_async_context(tools.running())
        await parts.enter_async_context(serve_http(door, listening))
        parts.push_async_callback(guests.see_all_out)  # While their calls can still be answered.
        tunnel = Tunnel(core, plan.tunnel, address) if plan.tunnel else None
        if tunnel:
            (await parts.enter_async_context(Background())).spawn(tunnel.supervise())
        yield Site(plan, address, consents, tunnel)


def _ports(plan: Plan) -> tuple[int, ...]:
    """A proxy or a named tunnel may be set to the default port, and must not be left pointing at another program."""
    if plan.port is not None:
        return (plan.port,)
    return (DEFAULT_PORT,) if plan.url or plan.tunnel not in ("", QUICK) else (DEFAULT_PORT, 0)
