"""One connected AI client: where it works, and which session it is."""

import asyncio
import contextlib
import os
import time
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import psutil

from kithnet.background import Background
from kithnet.errors import KithnetError
from kithnet.fronts.jsonrpc import Endpoint
from kithnet.fronts.loopback import Arrival, local_caller
from kithnet.fronts.wake import write_to_inbox
from kithnet.grants import Caller
from kithnet.login.programs import is_program
from kithnet.operations.table import Call, Front
from kithnet.projects import Projects, Workspace
from kithnet.rpc import Report
from kithnet.sessions import NO_PROJECT, Marks, Presence, Session, Sessions

ROOTS_SECONDS = 2.0
# Clients known to wait for a call however long it takes. All others get a job handle in time.
PATIENT_CLIENTS = {"claude-code"}


class Client:
    def __init__(self, arrival: Arrival, projects: Projects, sessions: Sessions, background: Background) -> None:
        self.front = Front.AGENT if arrival.confined else Front.SESSION
        self.endpoint = Endpoint(arrival.wire, background)
        self.background = background
        self.session: Session | KithnetError | None = None
        self.name = ""
        self.times_out = True
        self.greeted = False
        self._has_roots = False
        self._arrival = arrival
        self._projects = projects
        self._sessions = sessions
        self._folders = arrival.hello.folders
        self._workspace: Workspace | None = None
        self._presence: Presence | None = None
        self._located_at = -1
        self._locating = asyncio.Lock()
        self._locators = 0

    async def close(self) -> None:
        if isinstance(self.session, Session) and self._presence:
            await self._sessions.detach(self.session, self._presence)

    def meet(self, handshake: dict[str, Any]) -> None:
        about, capabilities = handshake.get("clientInfo"), handshake.get("capabilities")
        self.name = str(about.get("name", "")) if isinstance(about, dict) else ""
        self.times_out = self.name not in PATIENT_CLIENTS
        self._has_roots = isinstance(capabilities, dict) and capabilities.get("roots") is not None

    def ask_roots(self) -> None:
        self.greeted = True
        self.background.spawn(self._locate(ask_roots=True))

    def follow_projects(self) -> None:
        if self._presence:
            self.background.spawn(self._locate(ask_roots=False))

    async def identify(self) -> Caller:
        if self._arrival.confined:
            return self._arrival.confined
        if self._locators or not self._is_located():  # Behind those that wait, which keeps calls in order.
            await self._locate(ask_roots=False)
        return local_caller(
            self._projects, self._workspace, self.session.id if isinstance(self.session, Session) else None
        )

    async def begin_call(self, report: Report) -> Call:
        caller = await self.identify()
        if self._presence:
            self._presence.active_at = time.time()
        return Call(caller, report, self.background, times_out=self.times_out, client=self.name, session=self.session)

    def _is_located(self) -> bool:
        return self._located_at == self._projects.revision and isinstance(self.session, Session)

    async def _locate(self, *, ask_roots: bool) -> None:
        self._locators += 1
        try:
            async with self._locating:
                if self._presence is None:
                    self._presence = Presence(self.name, Path(), None, bool(self._arrival.hello.inbox), self._push)
                    ask_roots = True
                if ask_roots:
                    self._folders = await self._roots() or self._arrival.hello.folders
                if ask_roots or not self._is_located():
                    await self._settle_in()
        except KithnetError as error:  # Too many sessions, or a failing disk. Reading still works.
            self.session = self.session if isinstance(self.session, Session) else error
        finally:
            self._locators -= 1

    async def _settle_in(self) -> None:
        assert self._presence is not None
        self._located_at = self._projects.revision
        self._workspace = workspace = await self._projects.locate(self._folders, see=True)
        self._presence.folder = await asyncio.to_thread(_working_folder, self._folders, workspace)
        self._presence.root = workspace.root if workspace else None
        project_id = workspace.project_id if workspace else NO_PROJECT
        if not isinstance(self.session, Session):
            hello = self._arrival.hello
            marks = Marks(hello.shim, _process_mark(hello.pid), hello.conversation, hello.name)
            self.session = self._sessions.attach(marks, project_id, self._presence)
        await self._sessions.place(self.session, project_id)

    async def _roots(self) -> list[str]:
        # Cursor declares roots, then refuses to list them.
        with contextlib.suppress(TimeoutError, TypeError, LookupError, ValueError, AttributeError):
            async with asyncio.timeout(ROOTS_SECONDS):
                listed: Any = await self.endpoint.ask("roots/list") if self._has_roots else None
            return [_path_of(root["uri"]) for root in listed["roots"]]
        return []

    async def _push(self, notice: str) -> bool:
        hello = self._arrival.hello
        if hello.inbox and await write_to_inbox(hello.inbox, hello.inbox_token, notice):
            return True
        # Whether a client listens to this cannot be known, so it never counts as having been told.
        await self.endpoint.notify("notifications/claude/channel", {"content": notice, "meta": {}})
        return False


def _path_of(uri: str) -> str:
    parts = urlsplit(uri)
    path = unquote(parts.path, errors="surrogateescape") if parts.scheme == "file" else ""
    if os.name == "nt":  # `/c:/project`, or a share on another host.
        return f"//{parts.netloc}{path}" if parts.netloc not in ("", "localhost") else path.removeprefix("/")
    return path


def _working_folder(candidates: list[str], workspace: Workspace | None) -> Path:
    folders = [
        Path(os.path.realpath(folder)) for folder in candidates if os.path.isabs(folder) and os.path.isdir(folder)
    ]
    inside = [folder for folder in folders if workspace and folder.is_relative_to(workspace.root)]
    return next(iter(inside or folders), Path())


def _process_mark(pid: int) -> str:
    """With its start, since a pid is used again."""
    try:
        client = psutil.Process(pid)
        if os.name == "nt":
            client = _behind_launchers(client)
        return f"{client.pid}@{client.create_time():.0f}"
    except (psutil.Error, ValueError, OverflowError):
        return ""


def _behind_launchers(process: psutil.Process) -> psutil.Process:
    """Windows has no exec: pip's `kithnet-mcp.exe` stays as the shim's parent, or starts a `python.exe` that does."""
    for launcher in filter(None, (process, process.parent())):
        with contextlib.suppress(psutil.Error, OSError, IndexError):
            if is_program(launcher.cmdline()[0], "kithnet-mcp"):
                return launcher.parent() or process
    return process
