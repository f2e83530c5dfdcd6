"""`call_tool`: from a tool's name to the device that runs it."""

import contextlib
from functools import partial
from typing import Any, NamedTuple

from pydantic import Field, ValidationError

from kithnet.core import Core
from kithnet.errors import Invalid, KithnetError, NotFound, Refused, Unavailable
from kithnet.grants import Caller
from kithnet.mesh.failover import Failover
from kithnet.mesh.hosting import HostedCall, Hosting, Returned
from kithnet.mesh.index import Index, Source
from kithnet.mesh.replies import Progress, Reply, Undelivered
from kithnet.mesh.tools import MAX_TOOL_NAME
from kithnet.names import LOCAL
from kithnet.operations.handles import Handles
from kithnet.operations.table import Call, Front, Request, Result, operation
from kithnet.rpc import Report, Verbatim
from kithnet.text import one_line
from kithnet.validation import validated

FIND_TOOLS = "find_tools shows the hosted tools within reach."


class CallTool(Request):
    """Call a hosted tool that find_tools gave. NAME@DEVICE picks the device."""

    name: str = Field(max_length=MAX_TOOL_NAME)
    arguments: dict[str, Any] = Field(default_factory=dict)


class Route(NamedTuple):
    tool: str
    sources: list[Source]


def _no_tool(address: str, advice: str = FIND_TOOLS) -> NotFound:
    return NotFound(f'There is no tool "{one_line(address)}".', advice)


class Calling:
    def __init__(self, core: Core, handles: Handles, hosting: Hosting, index: Index, failover: Failover) -> None:
        self._core = core
        self._handles = handles
        self._hosting = hosting
        self._index = index
        self._failover = failover

    @operation(Front.SESSION, read_only=False)
    async def call_tool(self, call: Call, request: CallTool) -> Result:
        try:
            route = self.resolve(request.name) if call.caller.may_travel else self._shared(call.caller, request.name)
        except KithnetError as error:
            self._log(call.caller, request.name, error.message, refusal=True)
            raise
        return await self._handles.finish_or_hand_over(call, partial(self._deliver, call.caller, route, request))

    def resolve(self, address: str, *, if_unknown: str = FIND_TOOLS) -> Route:
        entries = self._index.entries
        if entry := entries.get(address):
            return Route(entry.tool, entry.sources)
        name, at, place = address.rpartition("@")
        routes = self._routes(name if at else address)
        if at:
            device = self._core.directory.device(place, Caller(LOCAL))
            picked = ((tool, source) for tool, sources in routes for source in sources)
            fingerprint = device and device.fingerprint
            routes = [Route(tool, [each]) for tool, each in picked if each.place.device == (fingerprint or "")]
        listing = [route for route in routes if any(route.tool in source.tools for source in route.sources)]
        # A tool that no list has is left to its server's owner, who knows best why it is missing.
        routes = listing or routes
        if len(routes) > 1 and listing:
            choices = [each.name for each in entries.values() if Route(each.tool, each.sources) in routes]
            raise NotFound(
                f'"{one_line(address)}" means several tools.', f"Name the one you mean: {', '.join(choices)}"
            )
        if len(routes) != 1:
            raise _no_tool(address, if_unknown)
        tool, sources = routes[0]
        accepted = [source for source in sources if tool in source.tools or (not listing and tool not in source.held)]
        if not accepted:
            raise Refused(
                f'"{one_line(address)}" is new or has changed, and the user has not accepted it.',
                f"The user can review it by running: kithnet server accept {sources[0]}",
            )
        return Route(tool, accepted)

    def _shared(self, caller: Caller, address: str) -> Route:
        """For an outsider, to whom what is not shared looks the same as what does not exist."""
        name, at, place = address.partition("@")
        if at:
            self._core.directory.device(place, caller)
        for found in self._index.visible(caller, ""):
            if name in (found.name, f"{found.sources[0].name}_{found.tool.name}"):
                return Route(found.tool.name, found.sources)
        raise _no_tool(address)

    def _routes(self, name: str) -> list[Route]:
        """A listed name, or else every way to read the name as `SERVER_TOOL`."""
        if entry := self._index.entries.get(name):
            return [Route(entry.tool, entry.sources)]
        units = [*self._index.units.items()]
        units += [((source.name, ""), [source]) for source in self._index.sources if not source.usable]
        routes = []
        for (server, device), sources in units:
            starts = (f"{server}_{device}_", f"{server}_")
            tool = next((name.removeprefix(start) for start in starts if name.startswith(start)), "")
            if tool and (sources[0].usable or tool in sources[0].held):
                routes.append(Route(tool, sources))
        return routes

    async def _deliver(self, caller: Caller, route: Route, request: CallTool, report: Report) -> Reply:
        """Move on to the next of a group only after a failure that is known to precede delivery."""
        sources, failures = route.sources, []
        if len(sources) > 1:
            sources = [source for source in sources if source.allows(caller, route.tool)] or sources
            sources = self._failover.in_order(sources)
        for source in sources:
            patience = None if source is sources[-1] else 1 + self._core.config.current.server_check
            hosted = HostedCall(server=source.name, tool=route.tool, arguments=request.arguments, patience=patience)
            try:
                reply = await self._call_on(source, hosted, caller, report)
            except (Undelivered, Refused, NotFound) as error:
                if isinstance(error, Undelivered):
                    self._failover.note(source, healthy=False)
                if len(sources) == 1:
                    raise
                self._log(caller, request.name, f"not delivered to {source}")
                failures.append(f"{source}: {one_line(str(error), 600)}")
            else:
                self._failover.note(source, healthy=True)
                return reply
        raise Unavailable(f"No server of the group {sources[0].name} could take the call.", "\n".join(failures))

    async def _call_on(self, source: Source, request: HostedCall, caller: Caller, report: Report) -> Reply:
        if source.device is None:
            return await self._hosting.run(caller, request, report)

        async def pass_on(update: object) -> None:
            with contextlib.suppress(ValidationError):
                await report(Progress.model_validate(update))

        links = self._core.links
        try:
            await links.reach(source.device)
        except KithnetError as error:
            raise Undelivered(error.message, error.advice) from None
        answer = await links.call(source.device, "call_server", request, origin=caller.origin, report=pass_on)
        malformed = f"{source.label} sent a malformed result"
        if not isinstance(answer, Verbatim):
            said = validated(Returned, answer, malformed)
            raise Undelivered(f"{source.label} says: {one_line(said.undelivered)}", one_line(said.advice, 1000))
        if (cut := Reply.cut_from(answer.data)) is None:
            raise Invalid(f"{malformed}.")
        return cut[1]

    def _log(self, caller: Caller, name: str, outcome: str, *, refusal: bool = False) -> None:
        self._core.activity.record(
            "refusal" if refusal else "call", name, caller=caller.label, operation="call_tool", outcome=outcome
        )
