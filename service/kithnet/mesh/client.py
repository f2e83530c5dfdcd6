"""An MCP client that leaves results as they came. The SDK's would drop unknown fields, and takes longer."""

import asyncio
import contextlib
import itertools
from abc import abstractmethod
from typing import Any

from kithnet import __version__
from kithnet.awaited import Awaited
from kithnet.errors import Invalid, KithnetError, Unavailable
from kithnet.local import METHOD_NOT_FOUND
from kithnet.mesh.replies import Progress, Reply, Undelivered, parse, valid_json
from kithnet.mesh.tools import MAX_TOOLS, Tools, read_tools
from kithnet.mesh.upstream import Upstream
from kithnet.rpc import Report, ignore_progress
from kithnet.text import one_line

# Spelled out, because importing them from the SDK would load all of its models.
HANDSHAKE_REVISION, STATELESS_REVISION = "2025-11-25", "2026-07-28"
PROGRESS_BACKLOG = 1000
CLIENT_INFO = {"name": "kithnet", "version": __version__}
NOT_PASSED_ON = "Kithnet passes on tool calls only: no sampling, elicitation or roots."
_STATELESS_META = {
    "io.modelcontextprotocol/protocolVersion": STATELESS_REVISION,
    "io.modelcontextprotocol/clientInfo": CLIENT_INFO,
    "io.modelcontextprotocol/clientCapabilities": {},
}
Message = dict[str, Any]


class McpClient(Upstream):
    """A transport provides `send`, and hands what arrives to `receive`."""

    def __init__(self) -> None:
        super().__init__()
        self.revision = ""
        self.tools: Tools = {}
        self.pending: dict[int, Awaited[Reply | KithnetError]] = {}
        self._ids = itertools.count(1)
        self._has_tools = True
        self._probe = "ping"

    @abstractmethod
    def send(self, message: Message) -> None: ...

    @property
    def stateless(self) -> bool:
        return self.revision == STATELESS_REVISION

    async def greet(self) -> None:
        """The handshake first: servers that know only it may leave `server/discover` unanswered."""
        hello = {"protocolVersion": HANDSHAKE_REVISION, "capabilities": {}, "clientInfo": CLIENT_INFO}
        try:
            greeting = await self._result("initialize", hello)
        except Invalid as refusal:
            await self._greet_stateless(refusal)
            return
        if _object(greeting, "serverInfo").get("name") == CLIENT_INFO["name"]:
            raise Invalid("It is Kithnet itself, which would pass calls on to other devices.")
        self.revision = str(greeting.get("protocolVersion"))
        self._has_tools = "tools" in _object(greeting, "capabilities")
        self._tell({"method": "notifications/initialized"})

    async def _greet_stateless(self, refusal: Invalid) -> None:
        self.revision, self._probe = STATELESS_REVISION, "server/discover"
        try:
            greeting = await self._result("server/discover", {})
        except Invalid:
            raise refusal from None
        if _object(_object(greeting, "capabilities"), "tools").get("listChanged"):
            listen = {"notifications": {"toolsListChanged": True}, "_meta": _STATELESS_META}
            self._tell({"id": next(self._ids), "method": "subscriptions/listen", "params": listen})

    async def list_tools(self) -> Tools:
        found: list[object] = []
        parameters: Message = {}
        for _ in range(MAX_TOOLS):
            try:
                page = await self._result("tools/list", parameters)
            except Invalid:
                if self._has_tools:
                    raise
                break
            found += page["tools"] if isinstance(page.get("tools"), list) else []
            if not page.get("nextCursor") or page["nextCursor"] == parameters.get("cursor") or len(found) > MAX_TOOLS:
                break
            parameters = {"cursor": page["nextCursor"]}
        self.tools = read_tools(found)
        return self.tools

    async def check(self) -> None:
        try:
            await self._request(self._probe, {})  # An error, too, shows that it is alive.
        except asyncio.CancelledError:
            self._probe = "tools/list"  # Some servers ignore what they do not know, pings included.
            raise

    async def call(self, tool: str, arguments: Message, meta: Message, report: Report) -> Reply:
        reply = await self._request("tools/call", {"name": tool, "arguments": arguments, "_meta": meta}, report)
        if self.stateless and reply.value().get("result", {}).get("resultType") == "input_required":
            raise Invalid("The server asked for more input.", NOT_PASSED_ON)
        return reply

    async def _result(self, method: str, parameters: Message) -> Message:
        reply = await self._request(method, parameters)
        if "error" in (value := reply.value()):
            raise Invalid(f"It answered {method} with: {one_line(reply.render())}")
        return _object(value, "result")

    async def _request(self, method: str, parameters: Message, report: Report = ignore_progress) -> Reply:
        if self.trouble:
            raise Undelivered(self.trouble)
        number = next(self._ids)
        if "_meta" in parameters:
            parameters["_meta"] = {**parameters["_meta"], "progressToken": number}
        if self.stateless:
            parameters = {**parameters, "_meta": parameters.get("_meta", {}) | _STATELESS_META}
        self.send({"jsonrpc": "2.0", "id": number, "method": method, "params": parameters})
        arriving = self.pending[number] = Awaited(backlog=PROGRESS_BACKLOG)
        try:
            outcome = await arriving.outcome(report)
        finally:
            if self.pending.pop(number, None) and method != "initialize":
                self._tell({"method": "notifications/cancelled", "params": {"requestId": number}})
        if isinstance(outcome, KithnetError):
            raise outcome
        return outcome

    def receive(self, line: bytearray) -> None:
        if (cut := Reply.cut_from(line)) and cut[0] is not None:
            self.settle(*cut)
            return
        try:
            parsed = parse(line.decode("utf-8-sig", "replace").encode())
        except ValueError:
            return  # Many servers also log to their output.
        for message in parsed if isinstance(parsed, list) else [parsed]:
            if isinstance(message, dict):
                self.receive_message(message)

    def receive_message(self, message: Message) -> None:
        method = message.get("method")
        if method is None:
            member = "result" if message.get("error") is None else "error"
            try:
                self.settle(message.get("id"), Reply.of(member, message.get(member)))
            except Invalid as error:
                self.settle(message.get("id"), error)
        elif "id" in message:
            refusal = {"error": {"code": METHOD_NOT_FOUND, "message": NOT_PASSED_ON}}
            self._tell({"id": message["id"], **({"result": {}} if method == "ping" else refusal)})
        elif method == "notifications/tools/list_changed":
            self.tools_changed = True
            self.news.set()
        elif method == "notifications/progress":
            self._progress(_object(message, "params"))

    def settle(self, number: object, outcome: Reply | KithnetError) -> None:
        if isinstance(number, int) and (arriving := self.pending.pop(number, None)):
            arriving.settle(outcome)

    def close(self, trouble: str) -> None:
        self.retire(trouble)
        for number in list(self.pending):
            self.settle(number, Unavailable(self.trouble))

    def _progress(self, update: Message) -> None:
        token = update.get("progressToken")
        if isinstance(token, int) and (arriving := self.pending.get(token)):
            with contextlib.suppress(ValueError):
                arriving.progress(Progress.model_validate_json(valid_json(update)))

    def _tell(self, message: Message) -> None:
        with contextlib.suppress(KithnetError):
            self.send({"jsonrpc": "2.0", **message})


def _object(parent: Message, key: str) -> Message:
    value = parent.get(key)
    return value if isinstance(value, dict) else {}
