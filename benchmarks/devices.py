"""Calls that fan out, over more and more devices. All their hubs share this machine's cores."""

import contextlib
from collections.abc import AsyncIterator

from benchmarks import echo_server, inputs
from benchmarks.clients import Mcp, Web
from benchmarks.grid import MCP, WEB, Command, Feature, Scene, Screen, Shows, Tool, Values, grid
from benchmarks.harness import Part, main
from benchmarks.hubs import UNLIMITED_WAKES, machines
from benchmarks.rows import GridRow

COUNTS = (2, 10, 20)
FILES, TOOLS, CONNECTOR = 100, 10, "bench"


async def _reach(scene: Scene, interface: str) -> Values:
    """A connector reaches only the device that serves it."""
    return {"reached": 1 if interface == WEB else scene.values["devices"]}


EACH_PROJECT, EACH_SESSION = Shows(r"app-\d+", "{reached}"), Shows(r"app-\d+/1", "{reached}")
EACH_OTHER = Shows(r"device-\d\d", "{others}")
# fmt: off
FEATURES = (
    Feature("`list_projects`", "", EACH_PROJECT,
            Tool("list_projects"), Command("projects"), Screen("overview", EACH_OTHER), _reach),
    Feature("`search_code`, all projects", "", EACH_PROJECT,
            Tool("search_code", {"pattern": "payments-team"}), Command("search payments-team"), None, _reach),
    Feature("`find_files`, all projects", "", EACH_PROJECT,
            Tool("find_files", {"pattern": "README.md"}), None, None, _reach),
    Feature("`list_peers`", "", EACH_SESSION,
            Tool("list_peers"), Command("sessions"), Screen("sessions", EACH_SESSION), _reach),
    Feature("`find_tools`", "", Shows(r"store\d+_list_order", "{reached}"),
            Tool("find_tools"), Command("server list --tools"), Screen("servers", Shows(r"store\d\d", "{reached}")),
            _reach),
    Feature("`send_message` to all", "", EACH_SESSION,
            Tool("send_message", {"scope": "network", "message": "The schema has changed."}), None, None, _reach),
    Feature("the devices; who may do what", "", EACH_OTHER, None, Command("devices"), Screen("sharing", EACH_OTHER)),
    Feature("status", "", Shows("{others} of {others} online"), None, Command("status")),
)
# fmt: on


@contextlib.asynccontextmanager
async def _mesh(count: int) -> AsyncIterator[Scene]:
    """Each device has a project, a session in it and a hosted server."""
    with machines(*(f"device-{number:02}" for number in range(count)), **UNLIMITED_WAKES) as devices:
        async with contextlib.AsyncExitStack() as opened:
            for number, device in enumerate(devices):
                folder = inputs.project(device, f"app-{number}", FILES, {"README.md": "Owned by payments-team.\n"})
                device.call("add_server", name=f"store{number:02}", command=[*echo_server.COMMAND, str(TOOLS)])
                device.call("share_server", server=f"store{number:02}", caller="mine")
                opened.push_async_callback((await Mcp.shim(device, folder)).aclose)
            first = devices[0]
            callers = {MCP: await Mcp.shim(first), WEB: Web.connector(first, CONNECTOR)}
            for caller in callers.values():
                opened.push_async_callback(caller.aclose)
            first.share("app-0", CONNECTOR, "read,message")
            first.call("share_server", server="store00", caller=CONNECTOR)
            yield Scene(first, callers, {"devices": count, "others": count - 1})


async def fan_out() -> AsyncIterator[GridRow]:
    async with contextlib.AsyncExitStack() as opened:
        for row in await grid(FEATURES, [await opened.enter_async_context(_mesh(count)) for count in COUNTS]):
            yield row


PART = Part("devices", [fan_out])

if __name__ == "__main__":
    main(PART)
