"""The owner's operations on the tools within reach: accept, group and pin."""

from pydantic import BaseModel

from kithnet.core import Core
from kithnet.errors import Invalid, NotFound
from kithnet.grants import Caller
from kithnet.mesh.calling import Calling
from kithnet.mesh.choices import HERE, Choices, Place
from kithnet.mesh.hosting import NamedServer
from kithnet.mesh.index import Index, Source
from kithnet.mesh.views import ServerInfo, Views
from kithnet.names import LOCAL, fold
from kithnet.operations.table import Call, Front, Request, Result, operation
from kithnet.text import counted, one_line

MAX_POINTED_OUT = 200
SEE_TOOLS = "See: kithnet server list --tools"


class AcceptServer(NamedServer):
    # Those of the tools that the user was shown, so that nothing changed meanwhile is accepted unseen.
    digests: list[str] | None = None


class GroupServers(NamedServer):
    devices: list[str]


class PinTool(Request, defer_build=True):
    tool: str
    pinned: bool = True


class Member(BaseModel, defer_build=True):
    address: str
    lacks: list[str]


class Group(Result, defer_build=True):
    members: list[Member]


class Pin(Result, defer_build=True):
    tool: str
    pinned: bool


class Choosing:
    def __init__(self, core: Core, index: Index, choices: Choices, calling: Calling, views: Views) -> None:
        self._core = core
        self._index = index
        self._choices = choices
        self._calling = calling
        self._views = views
        self._pointed_out: set[Place] = set()

    def point_out_offers(self) -> None:
        """From now on, tell the user once of each server that waits to be accepted."""
        self._pointed_out = {source.place for source in self._index.sources if source.held}
        self._index.changed.listen(self._point_out)

    async def _point_out(self) -> None:
        for source in self._index.sources:
            # Bounded, so that a device cannot fill the log by offering ever new names.
            if source.held and source.place not in self._pointed_out and len(self._pointed_out) < MAX_POINTED_OUT:
                self._pointed_out.add(source.place)
                kind = "changed" if source.place in self._choices.accepted else "new"
                self._core.activity.record(
                    "attention",
                    f"offers {kind} tools of the server {source.name}",
                    caller=source.label,
                    operation="accept",
                    outcome=f"To review them: kithnet server accept {source}",
                )

    @operation(Front.OWNER)
    async def offered_server(self, call: Call, request: NamedServer) -> ServerInfo:
        source = self._offered(request.server)
        return self._views.one(source.name, source.label)

    @operation(Front.OWNER)
    async def accept_server(self, call: Call, request: AcceptServer) -> ServerInfo:
        """With no digests, all that is offered now. With an empty list, nothing: it undoes an acceptance."""
        source = self._offered(request.server)
        if source.rank < 2:
            if request.digests == []:
                raise Invalid(f"{source.label} is one of your own devices, so its servers need no accepting.")
            return self._views.one(source.name, source.label)
        offered = {tool.digest for tool in (source.tools | source.held).values()}
        if not offered.issuperset(digests := offered if request.digests is None else request.digests):
            raise Invalid(f"{source} has changed since it was shown.", "Look at it again.")
        self._pointed_out.add(source.place)
        await self._choices.accept(source.place, digests)
        if digests:
            self._pointed_out.discard(source.place)
        detail = f"accepted {counted(len(digests), 'tool')} of the server"
        self._core.activity.record("owner", detail, project=str(source))
        return self._views.one(source.name, source.label)

    @operation(Front.OWNER)
    async def group_servers(self, call: Call, request: GroupServers) -> Group:
        """With no devices, the group is dissolved."""
        members = list(dict.fromkeys(self._source(request.server, device) for device in request.devices))
        if len(members) == 1:
            raise Invalid("A group needs the server on two devices or more.", f"This one is called {LOCAL}.")
        if not members and all(place.server != fold(request.server) for place in self._choices.grouped):
            raise NotFound(f'There is no group "{one_line(request.server, 80)}".', "To make one, name its devices.")
        if held := next((source for source in members if not source.usable), None):
            raise Invalid(f"{held} has not been accepted.", f"First run: kithnet server accept {held}")
        await self._choices.group(fold(request.server), [source.place for source in members])
        detail = f"grouped the server on {', '.join(each.label for each in members)}" if members else "ungrouped"
        self._core.activity.record("owner", detail, project=request.server)
        tools = {name for source in members for name in source.tools}
        return Group(members=[Member(address=str(each), lacks=sorted(tools - set(each.tools))) for each in members])

    @operation(Front.OWNER)
    async def pin_tool(self, call: Call, request: PinTool) -> Pin:
        tool, sources = self._calling.resolve(request.tool, if_unknown=SEE_TOOLS)
        entries = self._index.entries.values()
        entry = next((each for each in entries if each.tool == tool and sources[0] in each.sources), None)
        if entry is None:
            raise NotFound(f'There is no tool "{one_line(request.tool)}".', SEE_TOOLS)
        pinned = [each.name for each in entries if each.pinned and each.name != entry.name]
        if request.pinned and len(pinned) >= self._index.room:
            raise Invalid(
                f"{self._index.room} tools are pinned, which is the limit: {', '.join(pinned)}",
                "To make room, run: kithnet server unpin TOOL",
            )
        await self._choices.pin([source.place for source in entry.sources], tool, pinned=request.pinned)
        return Pin(tool=entry.name, pinned=request.pinned)

    def _offered(self, address: str) -> Source:
        name, at, device = address.partition("@")
        if not at or (source := self._source(name, device)).device is None:
            raise Invalid("Name a server on another device, as NAME@DEVICE.", "See: kithnet server list")
        return source

    def _source(self, name: str, label: str) -> Source:
        device = self._core.directory.device(label, Caller(LOCAL))
        place = Place(fold(name), device.fingerprint if device else HERE)
        if source := next((each for each in self._index.sources if each.place == place), None):
            return source
        name, here = one_line(name, 80), self._core.config.current.name
        if device is None:
            raise NotFound(f'This device hosts no server named "{name}".', "See: kithnet server list")
        raise NotFound(
            f'{device.label} shares no server "{name}" with you.',
            f"Its owner can run: kithnet server share {name} --with {here}",
        )
