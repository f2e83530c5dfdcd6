"""The owning device's side of a hosted call: check the grant, run it, log. The grant holds throughout."""

from functools import partial
from typing import Any

from pydantic import Field

from kithnet.core import Core
from kithnet.errors import KithnetError, NotFound, Refused, Unavailable
from kithnet.grants import Caller
from kithnet.mesh.pool import OWN, Pool
from kithnet.mesh.replies import Reply, Undelivered
from kithnet.mesh.servers import NONE, Server, Servers, Share
from kithnet.mesh.tools import MAX_TOOL_NAME
from kithnet.mesh.vault import Vault
from kithnet.names import LOCAL, MINE
from kithnet.operations.running import RunningCalls, logged
from kithnet.operations.table import Call, Front, Request, Result, operation
from kithnet.rpc import Report
from kithnet.text import one_line

CALLER_META = "kithnet/caller"
NOT_REPEATED = "Its outcome is unknown, and it was not repeated. Call again if that is safe."


class NamedServer(Request, defer_build=True):
    server: str = Field(max_length=200)


class HostedCall(NamedServer):
    tool: str = Field(max_length=MAX_TOOL_NAME)
    arguments: dict[str, Any] = Field(default_factory=dict)
    # How long to wait for the server to start, where there is another to turn to.
    patience: float | None = Field(default=None, gt=0, le=60)


class Health(Result, defer_build=True):
    healthy: bool


class Returned(Result, defer_build=True):
    """The owner's word that its server never saw a call. An error could not tell this from a lost outcome."""

    undelivered: str
    advice: str


class Hosting:
    def __init__(self, core: Core, servers: Servers, vault: Vault) -> None:
        self._core = core
        self._servers = servers
        self._vault = vault
        self._pools: dict[Server, Pool] = {}
        self._running = RunningCalls()
        servers.changed.listen(self._running.end_revoked)
        servers.changed.listen(self._stop_unwanted)
        core.connectors.on_handover.append(lambda connector: self._stop_copies_of(connector.key))

    def pool(self, server: Server) -> Pool:
        if server not in self._pools:
            self._pools[server] = Pool(self._core, self._servers, self._vault, server)
        return self._pools[server]

    def tenant(self, caller: Caller) -> str:
        """By device: which project calls is that device's word, and must not buy it more processes."""
        return OWN if self._core.grants.is_own(caller) else caller.device or caller.label

    def share(self, caller: Caller, server: Server) -> Share:
        """The pause is not counted here."""
        return (
            NONE
            if caller.confined
            else server.share_for(self._core.grants.grantees(caller), local=caller.device is None)
        )

    def shares_on(self, fingerprint: str, server: Server) -> dict[str | None, Share]:
        """What a device may use: from anywhere (None), and from each of its projects that has a grant."""
        if (device := self._core.grants.party(fingerprint)) is None:
            return {}
        callers = (fingerprint, MINE) if device.mine else (fingerprint,)
        origins = [None, *(each.origin for each in server.shares if each.origin and each.caller in callers)]
        return {origin: self.share(Caller(device.label, fingerprint, origin), server) for origin in origins}

    def learn_missing_tools(self) -> None:
        for server in self._servers:
            if server.tools is None:
                self.pool(server).instance(OWN).want()

    def healthy(self, caller: Caller, server: Server) -> bool:
        """Asking starts no idle server, but keeps a failed one trying, so that it can rejoin its group."""
        instance = self.pool(server).instance(self.tenant(caller))
        if instance.failing:
            instance.want()
        return instance.healthy

    @operation(Front.LINK)
    async def check_server(self, call: Call, request: NamedServer) -> Health:
        self._core.gate.admit_device(call.caller)
        server = self._servers.find(request.server)
        shares = self.shares_on(call.caller.device or "", server).values() if server else ()
        if server is None or all(share.empty for share in shares):
            return Health(healthy=False)
        return Health(healthy=self.healthy(call.caller, server))

    @operation(Front.LINK)
    async def call_server(self, call: Call, request: HostedCall) -> Reply | Returned:
        try:
            return await self.run(call.caller, request, call.report)
        except Undelivered as error:
            return Returned(undelivered=error.message, advice=error.advice)

    async def run(self, caller: Caller, request: HostedCall, report: Report) -> Reply:
        server, tool = None, request.tool
        try:
            with logged(
                self._core.activity, caller, operation="call_tool", project=request.server, subject=tool
            ) as entry:
                server = self._admit(caller, self._servers.find(request.server), request.server, tool)
                admit = partial(self._admit_again, caller, server, tool)
                reply = await self._running.run(self._call(caller, server, request, report), admit=admit)
                if reply.failed:
                    entry.outcome = "the tool reported an error"
        except Refused as refusal:
            if server is None:
                raise
            # The server may have seen the call, and a refusal would let the caller try another device.
            raise KithnetError(refusal.message, NOT_REPEATED) from None
        return reply

    async def _call(self, caller: Caller, server: Server, request: HostedCall, report: Report) -> Reply:
        pool, tenant, tool = self.pool(server), self.tenant(caller), request.tool
        instance = pool.instance(tenant)
        try:
            await instance.ready(request.patience)  # Which also brings its list of tools up to date.
            if tool not in pool.tools(tenant):
                raise NotFound(f'{server.name} has no tool "{one_line(tool, 80)}".', "find_tools shows its tools.")
            return await instance.call(tool, request.arguments, {CALLER_META: self._identity(caller)}, report)
        except (Undelivered, Unavailable) as error:
            # What a server printed may hold a secret in a form that masking misses. So it stays on this device,
            # and out of the log, which takes the message.
            why = "Its owner can see why with: kithnet server list" if caller.device else pool.explain(error.message)
            if isinstance(error, Undelivered):
                raise Undelivered(f"The server {server.name} is not available.", why) from None
            raise Unavailable(f"The server {server.name} failed during the call.", f"{NOT_REPEATED}\n{why}") from None

    def _identity(self, caller: Caller) -> dict[str, object]:
        """Made here from the connection alone. Nothing of the caller's own `_meta` is passed on."""
        device = self._core.grants.party(caller.device)
        return {
            "device": device.label if device else self._core.config.current.name,
            "fingerprint": caller.device,
            "own": self._core.grants.is_own(caller),
            "project": caller.origin,
        }

    def _admit(self, caller: Caller, server: Server | None, name: str, tool: str) -> Server:
        device = self._core.gate.admit_device(caller)
        share = self.share(caller, server) if server else NONE
        if server and share.covers(tool):
            return server
        name, tool = one_line(name, 80), one_line(tool, 80)
        if server is None and self._core.grants.is_own(caller):
            raise Refused(f'There is no server "{name}".', "Its owner can add it with: kithnet server add")
        # To anyone else, what is not shared looks the same as what does not exist.
        whom, tools = device.label if device else LOCAL, ",".join(sorted({*(share.tools or ()), tool}))
        raise Refused(
            f'The tool "{tool}" of "{name}" is not shared with you.',
            f"Its owner can run: kithnet server share {name} --with {whom} --tools {tools}",
        )

    def _admit_again(self, caller: Caller, server: Server, tool: str) -> None:
        self._admit(caller, server if self._is_hosted(server) else None, server.name, tool)

    async def _stop_unwanted(self) -> None:
        for server, pool in list(self._pools.items()):
            pool.keep_only(partial(self._may_run, server))
            if not self._is_hosted(server):
                del self._pools[server]

    def _stop_copies_of(self, tenant: str) -> None:
        for pool in self._pools.values():
            pool.keep_only(lambda each: each != tenant)

    def _is_hosted(self, server: Server) -> bool:
        return self._servers.find(server.name) is server

    def _may_run(self, server: Server, tenant: str) -> bool:
        if not self._is_hosted(server) or tenant == OWN:
            return self._is_hosted(server)
        return not self._core.grants.paused and not all(each.empty for each in self.shares_on(tenant, server).values())
