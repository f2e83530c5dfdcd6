"""A hosted server that is a child process, spoken to in lines."""

import asyncio
import contextlib
import os
import re
import shutil
from collections.abc import AsyncIterator

from pydantic_core import to_json

from kithnet.background import Background, wait_for_event
from kithnet.errors import Invalid, Unavailable
from kithnet.mesh.client import McpClient, Message
from kithnet.mesh.lines import Lines
from kithnet.mesh.replies import MAX_PAYLOAD_BYTES, Undelivered, too_large
from kithnet.mesh.upstream import MORE, Launch
from kithnet.mesh.vault import Secrets
from kithnet.processes.children import Child, Children
from kithnet.processes.environment import child_environment

MAX_LINE_BYTES = MAX_PAYLOAD_BYTES + 4096
MAX_UNREAD_BYTES = 2 * MAX_PAYLOAD_BYTES
EXIT_SECONDS = 0.5
# What a browser, git or container server needs to reach the user's desktop session.
DESKTOP_VARIABLES = (
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "DBUS_SESSION_BUS_ADDRESS",
    "SSH_AUTH_SOCK",
    "DOCKER_HOST",
)
_ID_AT_AN_END = re.compile(rb'\A[^\[{]*\{[^\[{]*"id"\s*:\s*(\d{1,18})|"id"\s*:\s*(\d{1,18})[^\]}]*\}\s*\Z')


class StdioClient(McpClient):
    def __init__(self, child: Child) -> None:
        super().__init__()
        self._child = child
        self._lines = Lines(MAX_LINE_BYTES)
        child.follow_stdout(self._take)

    def send(self, message: Message) -> None:
        try:
            line = to_json(message)
        except ValueError as error:
            raise Invalid("The message cannot be written as JSON.") from error
        if len(line) > MAX_LINE_BYTES:
            raise too_large("call")
        if (unread := self._child.unread) is None:
            self.retire(self._last_words())
            raise Undelivered(self.trouble)
        if unread > MAX_UNREAD_BYTES:
            raise Undelivered("It is not reading its input.")
        self._child.give(line + b"\n", more=True)

    async def run(self) -> None:
        """Either sign of its end will do: a process that it started may keep its pipes open."""
        async with Background() as tasks:
            signs = [tasks.spawn(self._child.stdout.read()), tasks.spawn(self._child.finish())]
            await asyncio.wait([signs[0], tasks.spawn(self._child.exited.wait())], return_when=asyncio.FIRST_COMPLETED)
            await asyncio.wait(signs, timeout=EXIT_SECONDS)
        self.close(self._last_words())

    def _take(self, chunk: bytes) -> None:
        for line in self._lines.feed(chunk):
            if isinstance(line, bytearray):
                self.receive(line)
            elif found := _ID_AT_AN_END.search(line.ends):  # Only the call that the line answers fails.
                self.settle(int(found[1] or found[2]), too_large("result"))
            else:
                self.close(too_large("result").message)

    def _last_words(self) -> str:
        status, said = self._child.status, self._child.complaint
        if status is None:
            return "It closed its input or output."
        how = f"It was ended by signal {-status}" if status < 0 else f"It exited with status {status}"
        return f"{how}: {said}" if said else f"{how}."


@contextlib.asynccontextmanager
async def open_stdio(children: Children, launch: Launch, secrets: Secrets) -> AsyncIterator[StdioClient]:
    await children.path_known.wait()
    environment = child_environment(DESKTOP_VARIABLES)
    environment["PATH"] = os.pathsep.join(filter(None, [launch.search_path, environment.get("PATH")]))
    environment |= secrets.env
    name, *arguments = secrets.command or [launch.target]
    folder, program = await asyncio.to_thread(_locate, name, launch, environment["PATH"])
    async with contextlib.AsyncExitStack() as stack:
        try:
            running = children.run([program, *arguments], cwd=folder, env=environment, daemons=True)
            child = await stack.enter_async_context(running)
        except OSError as error:
            raise Unavailable(f"{launch.target.removesuffix(MORE)} cannot be started: {error.strerror}.") from error
        client = StdioClient(child)
        (await stack.enter_async_context(Background())).spawn(client.run())
        try:
            yield client
        finally:
            client.close("It was stopped.")
            child.give(b"")  # The end of its input is how MCP asks a server to exit.
            await wait_for_event(child.exited, EXIT_SECONDS)


def _locate(name: str, launch: Launch, search_path: str) -> tuple[str, str]:
    folder = launch.folder if os.path.isdir(launch.folder) else os.path.expanduser("~")
    # On Windows this is also what turns `npx` into `npx.cmd`.
    found = shutil.which(os.path.join(folder, name) if os.path.dirname(name) else name, path=search_path)
    return folder, found or name
