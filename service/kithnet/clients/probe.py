"""The least that an MCP client does, for trying a shim for real: `demo` and `doctor` use it."""

import itertools
import json
import subprocess
import threading
from collections.abc import Mapping, Sequence
from typing import Any, Self

from kithnet import __version__
from kithnet.errors import KithnetError
from kithnet.local import encode
from kithnet.processes import NO_WINDOW
from kithnet.text import one_line

PROTOCOL_VERSION = "2025-11-25"


class Probe:
    def __init__(self, command: Sequence[str], *, cwd: str, env: Mapping[str, str], seconds: float) -> None:
        """The server is killed if it is still needed after `seconds`."""
        try:
            self._process = subprocess.Popen(
                command,
                cwd=cwd,
                env=env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                creationflags=NO_WINDOW,
            )
        except OSError as error:
            raise KithnetError(f"{command[0]} cannot be started: {error.strerror}.") from error
        self._ids = itertools.count(1)
        self._deadline = threading.Timer(seconds, self._process.kill)
        self._deadline.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._deadline.cancel()
        self._process.kill()
        self._process.communicate()

    def shake_hands(self) -> list[str]:
        """The names of the server's tools."""
        client = {"name": "kithnet-probe", "version": __version__}
        greeting = self._request("initialize", protocolVersion=PROTOCOL_VERSION, capabilities={}, clientInfo=client)
        self._send({"method": "notifications/initialized"})
        if not (tools := self._request("tools/list").get("tools")):
            raise KithnetError(one_line(greeting.get("instructions", "It offers no tools.")))
        return [tool["name"] for tool in tools]

    def call(self, tool: str, **arguments: object) -> tuple[str, bool]:
        """The result's text, and whether it is an error."""
        result = self._request("tools/call", name=tool, arguments=arguments)
        return "".join(part["text"] for part in result["content"]), result.get("isError", False)

    def _request(self, method: str, /, **parameters: object) -> Any:
        assert self._process.stdout is not None
        self._send({"id": (request_id := next(self._ids)), "method": method, "params": parameters})
        for line in self._process.stdout:
            try:
                if (reply := json.loads(line)).get("id") == request_id and "method" not in reply:
                    return reply["result"]
            except (ValueError, AttributeError, KeyError):
                raise KithnetError(f"It answered {method} with: {one_line(line.decode(errors='replace'))}") from None
        raise KithnetError(f"It did not answer {method}.")

    def _send(self, message: dict[str, object]) -> None:
        assert self._process.stdin is not None
        try:
            self._process.stdin.write(encode({"jsonrpc": "2.0", **message}))
            self._process.stdin.flush()
        except OSError as error:
            raise KithnetError("It exited at once.") from error
