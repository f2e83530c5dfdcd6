"""Callers of MCP tools and of commands, lean enough that they are not what gets measured."""

import abc
import asyncio
import contextlib
import itertools
import json
import re
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from tests.support.machines import Machine

FRESH_SECONDS = 2.0  # An HTTP server closes a connection that has been idle for a few seconds.


class Caller(abc.ABC):
    @abc.abstractmethod
    async def request(self, method: str, params: object) -> Any: ...

    @abc.abstractmethod
    async def aclose(self) -> None: ...

    async def call(self, tool: str, /, **arguments: object) -> str:
        result = await self.request("tools/call", {"name": tool, "arguments": arguments})
        text = "".join(part.get("text", "") for part in result["content"])
        if result.get("isError"):
            raise RuntimeError(text)
        return text

    async def outcome(self, started: str) -> str:
        """The last status of the job that `run_claude_code` answered with."""
        text = started
        while (job := json.loads(text))["status"] in ("queued", "running"):
            text = await self.call("check_status", job_id=job["job_id"], wait_seconds=40)
        assert job["status"] == "done", job
        return text


class Mcp(Caller):
    """A server on stdio, with calls pipelined."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self.process = process
        self.tools: dict[str, Any] = {}
        self._ids = itertools.count(1)
        self._pending: dict[int, asyncio.Future[Any]] = {}
        self._reader = asyncio.create_task(self._read())

    @classmethod
    async def spawn(cls, command: Sequence[object], *, env: Mapping[str, str], cwd: Path | None = None) -> Self:
        """Start a server and take it as far as its tool list."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        client = cls(await asyncio.create_subprocess_exec(*map(str, command), env=env, cwd=cwd, limit=1 << 28, **pipes))
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
        await client.request("initialize", hello)
        client._send({"method": "notifications/initialized"})
        client.tools = await client.request("tools/list", {})
        return client

    @classmethod
    async def shim(cls, machine: Machine, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> Self:
        command = [machine.programs / "kithnet-mcp"]
        return await cls.spawn(command, env={**machine.env, **(env or {})}, cwd=cwd or machine.folder)

    async def request(self, method: str, params: object) -> Any:
        reply = self._pending[number := next(self._ids)] = asyncio.get_running_loop().create_future()
        self._send({"id": number, "method": method, "params": params})
        return _result(await reply)

    async def aclose(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            self.process.kill()
        self.process.stdin.close()
        await self._reader

    def _send(self, message: dict[str, object]) -> None:
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    async def _read(self) -> None:
        while line := await self.process.stdout.readline():
            message = json.loads(line)
            if "method" not in message:
                self._pending.pop(message["id"]).set_result(message)
            elif "id" in message:
                self._send({"id": message["id"], "result": {}})
        for reply in self._pending.values():
            reply.set_exception(RuntimeError("The server closed its output."))


class Web(Caller):
    """A stateless server over HTTP, on kept-alive connections."""

    def __init__(self, port: int, token: str) -> None:
        self._port = port
        self._head = (
            f"POST /mcp HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nAuthorization: Bearer {token}\r\n"
            "Accept: application/json, text/event-stream\r\nContent-Type: application/json\r\n"
            "MCP-Protocol-Version: 2025-11-25\r\n"
        )
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []
        self._used_at = 0.0

    @classmethod
    def connector(cls, machine: Machine, name: str) -> Self:
        """Turn the machine's web on, and sign in."""
        return cls(machine.call("web_on", port=0)["port"], machine.call("web_token", name=name)["token"])

    async def request(self, method: str, params: object) -> Any:
        if time.monotonic() > self._used_at + FRESH_SECONDS:
            await self.aclose()
        reader, writer = self._idle.pop() if self._idle else await asyncio.open_connection("127.0.0.1", self._port)
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        writer.write(f"{self._head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        head = await reader.readuntil(b"\r\n\r\n")
        reply = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        self._idle.append((reader, writer))
        self._used_at = time.monotonic()
        return _result(json.loads(reply))

    async def aclose(self) -> None:
        while self._idle:
            self._idle.pop()[1].close()


def _result(message: Mapping[str, Any]) -> Any:
    if "error" in message:
        raise RuntimeError(message["error"])
    return message["result"]


async def output(machine: Machine, *command: object, cwd: Path | None = None) -> str:
    """All that a command prints. It must succeed."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    place = {"cwd": cwd or machine.folder, "env": machine.env}
    process = await asyncio.create_subprocess_exec(*map(str, command), **place, **pipes)
    printed = (await process.communicate())[0].decode(errors="replace")
    assert process.returncode == 0, (command, printed)
    return printed


async def kithnet(machine: Machine, *words: str) -> str:
    return await output(machine, machine.programs / "kithnet", *words)
