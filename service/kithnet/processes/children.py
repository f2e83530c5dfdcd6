"""Starting child processes that cannot outlive their work."""

import asyncio
import contextlib
import itertools
import os
import secrets
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from typing import Self, cast

from kithnet.background import Background, in_daemon_thread
from kithnet.commands import module_command
from kithnet.login import shell_path
from kithnet.processes import NO_WINDOW
from kithnet.processes.reaper import MARK_VARIABLE, sweep
from kithnet.processes.spawn import spawn

STDERR_KEPT = 4096
PIPE_BUFFER = 1 << 18


class Child(asyncio.SubprocessProtocol):
    """A running program: its output as a stream, and the end of what it wrote to stderr."""

    def __init__(self) -> None:
        self.stdout = asyncio.StreamReader(PIPE_BUFFER)
        self.exited = asyncio.Event()
        self.gone = asyncio.Event()  # It and its descendants have been ended.
        self._on_stdout: Callable[[bytes], object] = self.stdout.feed_data
        self._on_stderr: Callable[[bytes], object] | None = None
        self._stderr = b""
        self._stderr_closed = asyncio.Event()
        self._transport: asyncio.SubprocessTransport
        self._stdin: asyncio.WriteTransport

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.SubprocessTransport)
        self._transport = transport
        self._stdin = cast(asyncio.WriteTransport, transport.get_pipe_transport(0))
        if pipe := transport.get_pipe_transport(1):
            self.stdout.set_transport(pipe)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 1:
            self._on_stdout(data)
        else:
            self._stderr = (self._stderr + data)[-STDERR_KEPT:]
            if self._on_stderr:
                self._on_stderr(data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            self.stdout.feed_eof()
        elif fd == 2:
            self._stderr_closed.set()

    def process_exited(self) -> None:
        self.exited.set()
        # What it left behind would hold the pipes open. The id is not reused while a group has members.
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.killpg(self._transport.get_pid(), signal.SIGKILL)

    @property
    def status(self) -> int | None:
        return self._transport.get_returncode()

    @property
    def unread(self) -> int | None:
        """How many bytes wait for it to take them; None once its input is closed."""
        return None if self._stdin.is_closing() else self._stdin.get_write_buffer_size()

    def follow_stdout(self, listener: Callable[[bytes], object]) -> None:
        """Pass on its output from now on, as it comes. `stdout` then only tells of its end."""
        self._on_stdout = listener

    def follow_stderr(self, listener: Callable[[bytes], object]) -> None:
        """Pass on what it has written so far, and all that follows."""
        self._on_stderr = listener
        listener(self._stderr)

    def give(self, data: bytes, *, more: bool = False) -> None:
        """Send input, which ends unless there is `more`. A program that exits without reading it is no error here."""
        if not self._stdin.is_closing():
            self._stdin.write(data)
            if not more:
                self._stdin.close()  # Once all is written.

    async def finish(self) -> tuple[int | None, str]:
        """Wait for the exit status and stderr."""
        await self.exited.wait()
        await self._stderr_closed.wait()
        return self.status, self.complaint

    @property
    def complaint(self) -> str:
        """The end of what it has written to stderr so far."""
        return self._stderr.decode(errors="replace").strip()


class Children:
    def __init__(self) -> None:
        self._mark = f"{secrets.token_hex(8)}-"
        self._numbers = itertools.count()
        self._reaper: subprocess.Popen[bytes] | None = None
        self._background = Background()
        self.path_known = asyncio.Event()

    async def __aenter__(self) -> Self:
        self._background.spawn(self._learn_path())
        return self

    async def __aexit__(self, *error: object) -> None:
        if self._reaper:
            await asyncio.to_thread(self._reaper.communicate)
        await self._background.close()

    @contextlib.asynccontextmanager
    async def run(
        self, command: Sequence[str], *, cwd: str, env: Mapping[str, str], forks: bool = True, daemons: bool = False
    ) -> AsyncIterator[Child]:
        """Run a program for the length of the block.

        Descendants are looked for if it `forks` and does not end well; with `daemons`, however it ends.
        """
        if self._reaper is None or self._reaper.poll() is not None:
            self._reaper = start_reaper(self._mark)
        mark = f"{self._mark}{next(self._numbers)}-"
        transport = await spawn(child := Child(), command, cwd=cwd, env={**env, MARK_VARIABLE: mark})
        try:
            yield child
        finally:
            # Nothing is awaited here: a cancelled caller may be cancelled again at every await.
            if daemons or (forks and child.status != 0):
                self._background.spawn(_end(transport, child, mark))
            else:
                _close(transport, child)

    async def _learn_path(self) -> None:
        """A login service starts with a bare PATH; children must find programs as the user's shell does."""
        try:
            os.environ["PATH"] = await in_daemon_thread(shell_path)
        finally:
            self.path_known.set()


def start_reaper(mark: str) -> "subprocess.Popen[bytes]":
    """Once this process ends, or closes the reaper's input, all that carry `mark` are ended."""
    return subprocess.Popen(
        [*module_command("kithnet.processes.reaper"), mark],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=NO_WINDOW,
    )


async def _end(transport: asyncio.SubprocessTransport, child: Child, mark: str) -> None:
    try:
        await asyncio.to_thread(sweep, mark)
    finally:
        _close(transport, child)


def _close(transport: asyncio.SubprocessTransport, child: Child) -> None:
    child.gone.set()
    with contextlib.suppress(OSError):
        transport.close()
