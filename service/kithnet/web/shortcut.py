"""The commonest request, a well-formed call of a tool that only reads, taken without the SDK's transport.

That transport costs several times what such a call does. This makes the SDK's checks and refuses nothing itself:
whatever is in the least unusual is left to the SDK, whose errors are therefore the only ones.
"""

from typing import Any, NamedTuple

from mcp.server.streamable_http import check_accept_headers
from mcp.shared.inbound import (
    MCP_PROTOCOL_VERSION_HEADER,
    InboundLadderRejection,
    classify_inbound_request,
    find_duplicated_routing_header,
)
from mcp_types import DEFAULT_NEGOTIATED_VERSION, SERVER_INFO_META_KEY, JSONRPCRequest
from mcp_types.methods import validate_client_request
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from pydantic_core import from_json, to_json
from starlette.requests import Request

from kithnet.fronts.jsonrpc import Answer
from kithnet.operations.table import Front, Operation, Result, Table


class PlainCall(NamedTuple):
    id: int | str
    tool: str
    arguments: dict[str, Any]
    modern: bool  # Of a revision without a handshake.


class Shortcut:
    def __init__(self, table: Table, server_info: dict[str, Any]) -> None:
        self._tools = [each.name for each in table.on(Front.SESSION) if _only_reads_text(each)]
        self._modern_fields = to_json({"resultType": "complete", "_meta": {SERVER_INFO_META_KEY: server_info}})[1:-1]

    def recognise(self, request: Request, body: bytes) -> PlainCall | None:
        headers = request.headers
        is_json = headers.get("content-type", "").partition(";")[0] == "application/json"
        if not is_json or not check_accept_headers(request)[0]:
            return None
        revision = headers.get(MCP_PROTOCOL_VERSION_HEADER, DEFAULT_NEGOTIATED_VERSION)
        modern = revision not in HANDSHAKE_PROTOCOL_VERSIONS
        try:
            message = JSONRPCRequest.model_validate(decoded := from_json(body))
            if message.method != "tools/call" or not message.params or message.params.get("name") not in self._tools:
                return None
            if modern and (
                find_duplicated_routing_header(items := headers.items())
                or isinstance(classify_inbound_request(decoded, headers=dict(items)), InboundLadderRejection)
            ):
                return None
            if not message.params.keys() <= {"name", "arguments", "_meta"}:
                return None
            validate_client_request(message.method, revision, message.params)
        except ValueError:
            return None
        return PlainCall(message.id, message.params["name"], message.params.get("arguments") or {}, modern)

    def reply(self, call: PlainCall, answer: Answer) -> bytes:
        """`answer.data` is `{"result":{…}}`, which is opened at both ends."""
        end = b",%s}}" % self._modern_fields if call.modern else b"}}"
        return b'{"jsonrpc":"2.0","id":%s,%s%s' % (to_json(call.id), answer.data[1:-2], end)


def _only_reads_text(operation: Operation) -> bool:
    """Text is written alike in every revision. A bare `Result` may turn out to be anything."""
    result = operation.result
    return operation.read_only and result is not Result and result.attachments is Result.attachments
