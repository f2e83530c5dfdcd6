"""The loopback port. Each side shows its cookie before anything else is said."""

import asyncio
import contextlib
import json
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field

from kithnet.background import Background
from kithnet.files import write_atomically
from kithnet.grants import Caller
from kithnet.link.lobby import Lobby
from kithnet.local import HANDSHAKE_SECONDS, MAX_REQUEST_BYTES
from kithnet.operations.passes import Pass, Passes
from kithnet.paths import Home
from kithnet.projects import Projects, Workspace

COOKIE_LINE_BYTES = 49
BACKLOG = 256
JOINED_BYTES = 1 << 16


class LineWire:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    async def send(self, message: bytes, rest: bytes | memoryview = b"") -> None:
        """One line, which may be given in two parts, so that a large one need not be copied."""
        if self._writer.is_closing():
            raise ConnectionError
        parts: tuple[bytes | memoryview, ...] = message, rest, b"\n"
        # Not `writelines`: in early releases of Python 3.12 and 3.13, `drain` does not wait for it.
        for part in parts if len(rest) > JOINED_BYTES else [b"".join(parts)]:
            self._writer.write(part)
        await self._writer.drain()

    async def receive(self) -> bytes:
        try:
            return await self._reader.readuntil()
        except (asyncio.IncompleteReadError, asyncio.LimitOverrunError, OSError) as error:
            raise ConnectionError from error


class Hello(BaseModel):
    role: str = "session"
    pid: int = 0
    folders: list[Any] = []  # Text, which pydantic would refuse where a name is not UTF-8.
    shim: str = ""
    conversation: str = ""
    name: str = ""
    inbox: str = ""
    inbox_token: str = Field(default="", repr=False)


@dataclass(frozen=True)
class Arrival:
    wire: LineWire
    hello: Hello
    confined: Caller | None


Role = Callable[[Arrival], Awaitable[None]]


def local_caller(projects: Projects, workspace: Workspace | None, session: int | None = None) -> Caller:
    project = projects.get(workspace.project_id) if workspace else None
    if project is None:
        return Caller("local", session=session)
    return Caller(f"{project.name}@local", None, project.name, workspace, session=session)


@contextlib.asynccontextmanager
async def serve_loopback(home: Home, passes: Passes, *, session: Role, control: Role) -> AsyncIterator[None]:
    # A whole backlog is accepted before any cookie is read, and all of it may be honest.
    lobby = Lobby(per_host=BACKLOG, in_all=BACKLOG)

    async def greet(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, wire: LineWire) -> tuple[Pass, Hello]:
        async with asyncio.timeout(HANDSHAKE_SECONDS):
            cookie = (await reader.readexactly(COOKIE_LINE_BYTES)).rstrip()
            if (shown := passes.check(cookie)) is None:
                raise ConnectionError
            lobby.leave(writer.transport)
            await wire.send(shown.hub_cookie.encode())
            hello = Hello.model_validate(json.loads(await wire.receive()))
        if passes.check(cookie) is None:
            raise ConnectionError
        return shown, hello

    async def handle(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        wire = LineWire(reader, writer)
        with contextlib.closing(writer):
            try:
                shown, hello = await greet(reader, writer, wire)
            except (OSError, EOFError, ValueError):
                return
            role = control if hello.role == "control" and shown.caller is None else session
            shown.connections.add(writer.transport)
            try:
                await role(Arrival(wire, hello, shown.caller))
            finally:
                shown.connections.discard(writer.transport)

    async with Background() as background:

        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            lobby.enter(writer.transport, "127.0.0.1")
            background.spawn(handle(reader, writer))

        server = await asyncio.start_server(accept, "127.0.0.1", 0, limit=MAX_REQUEST_BYTES, backlog=BACKLOG)
        passes.port = server.sockets[0].getsockname()[1]
        with passes.issue(None) as owner_pass, contextlib.closing(server):
            write_atomically(home.endpoint, owner_pass.encode())
            try:
                yield
            finally:
                with contextlib.suppress(OSError):
                    os.unlink(home.endpoint)
