"""Starting a program on the hub's event loop, with a pipe for each of its three streams."""

import asyncio
import contextlib
import io
import os
import subprocess
import threading
from collections.abc import Mapping, Sequence
from functools import partial

from kithnet.processes import NO_WINDOW


async def spawn(
    child: asyncio.SubprocessProtocol, command: Sequence[str], *, cwd: str, env: Mapping[str, str]
) -> asyncio.SubprocessTransport:
    """In a process group of its own. Closing the transport kills it."""
    loop = asyncio.get_running_loop()
    if isinstance(loop, asyncio.BaseEventLoop):  # The standard one.
        transport, _ = await loop.subprocess_exec(
            lambda: child, *command, cwd=cwd, env=env, start_new_session=True, creationflags=NO_WINDOW
        )
        return transport
    process = _Process(child, command, cwd, env)
    try:
        await process.connect()
    except BaseException:
        process.close()
        raise
    return process


class _Process(asyncio.SubprocessTransport):
    """uvloop's own would leak descriptors to the program, and give it sockets, on which `>/dev/stderr` fails."""

    def __init__(
        self, child: asyncio.SubprocessProtocol, command: Sequence[str], cwd: str, env: Mapping[str, str]
    ) -> None:
        super().__init__()
        self._popen = subprocess.Popen(
            command,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=cwd,
            env=env,
            start_new_session=True,
            creationflags=NO_WINDOW,
        )
        self._child = child
        self._loop = asyncio.get_running_loop()
        self._pipes: list[asyncio.BaseTransport] = []

    async def connect(self) -> None:
        streams = self._popen.stdin, self._popen.stdout, self._popen.stderr
        try:
            for number, stream in enumerate(filter(None, streams)):
                connect = self._loop.connect_read_pipe if number else self._loop.connect_write_pipe
                # uvloop closes the descriptor and then the file. By then the number may be another thread's.
                handed = io.FileIO(os.dup(stream.fileno()), stream.mode, closefd=False)
                pipe, _ = await connect(partial(_Relay, self._child, number), handed)
                self._pipes.append(pipe)
            self._child.connection_made(self)
        finally:
            for stream in filter(None, streams):
                stream.close()
            threading.Thread(target=self._wait, daemon=True).start()

    def _wait(self) -> None:
        self._popen.wait()
        with contextlib.suppress(RuntimeError):  # The hub has ended.
            self._loop.call_soon_threadsafe(self._exited)

    def _exited(self) -> None:
        if len(self._pipes) == 3:
            self._child.process_exited()

    def get_pid(self) -> int:
        return self._popen.pid

    def get_returncode(self) -> int | None:
        return self._popen.returncode

    def get_pipe_transport(self, fd: int) -> asyncio.BaseTransport:
        return self._pipes[fd]

    def close(self) -> None:
        for pipe in self._pipes:
            pipe.close()
        self._popen.kill()


class _Relay(asyncio.Protocol):
    def __init__(self, child: asyncio.SubprocessProtocol, number: int) -> None:
        self._child = child
        self._number = number

    def data_received(self, data: bytes) -> None:
        self._child.pipe_data_received(self._number, data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._child.pipe_connection_lost(self._number, exc)
