"""A call that is taken without the SDK's transport is answered and refused as that would."""

import json
import shutil

import httpx2
import pytest

from tests.mesh.hosting import Hosted
from tests.support.machines import script
from tests.support.waiting import eventually

MODERN = "2026-07-28"
ENVELOPE = {"io.modelcontextprotocol/protocolVersion": MODERN, "io.modelcontextprotocol/clientCapabilities": {}}
READ = {"name": "read_file", "arguments": {"project": "api", "path": "é.txt"}}
# Each is what differs from a good call: in its headers, its message and its params.
ODDITIES = [
    *(({}, {"id": each}, {}) for each in ('"é\n', -1, 2**70, 1.5, True, None, [])),
    *(({}, each, {}) for each in ({"jsonrpc": "1.0"}, {"method": "prompts/get"}, {"result": {}})),
    *(({}, {}, {"arguments": each}) for each in (None, [], "", {}, {"project": "none", "path": "x"})),
    *(({}, {}, {"_meta": each}) for each in (None, 1, {}, ENVELOPE, ENVELOPE | {"progressToken": []})),
    ({}, {}, {"_meta": ENVELOPE | {"io.modelcontextprotocol/clientInfo": 1}}),
    ({}, {}, {"name": ["read_file"]}),
    *(({"Mcp-Name": name}, {}, {"name": name, "arguments": {}}) for name in ("list_projects", "find_tools")),
    *(({"Accept": each}, {}, {}) for each in ("text/html", "application/*")),
    *(({"Content-Type": each}, {}, {}) for each in ("text/plain", "application/json; charset=utf-8")),
    *(({name: "other"}, {}, {}) for name in ("Mcp-Name", "Mcp-Method", "MCP-Protocol-Version", "Mcp-Param-Path")),
    ({"mcp-name": "other"}, {}, {}),  # Twice, since it is spelled otherwise.
]


@pytest.fixture(scope="module")
def desk(module_machine, tmp_path_factory):
    """Its git waits for as long as the file `desk.hold` exists."""
    programs = tmp_path_factory.mktemp("bin")
    script(programs / "git", f'while [ -e {programs}/hold ]; do sleep 0.02; done; exec {shutil.which("git")} "$@"')
    desk = module_machine("desk", env={"PATH": f"{programs}:/usr/bin:/bin"}).start()
    desk.hold = programs / "hold"
    desk.project("api", {"é.txt": 'Say "漢字" }}\n'})
    desk.call("web_on", port=0)
    return desk


def send(guest, revision, headers, message, params):
    usual = {"Authorization": f"Bearer {guest.token}", "Content-Type": "application/json"}
    if revision:
        usual["MCP-Protocol-Version"] = revision
    if revision == MODERN:
        usual |= {"Mcp-Method": "tools/call", "Mcp-Name": "read_file"}
        params = {"_meta": ENVELOPE} | params
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": READ | params} | message
    response = guest.http.post("/mcp", content=json.dumps(body), headers=list((usual | headers).items()))
    is_json = (kind := response.headers.get("content-type")) == "application/json" and response.content
    return response.status_code, kind, response.json() if is_json else response.text


@pytest.mark.parametrize("revision", [None, "2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", MODERN])
def test_both_ways_agree(desk, visitor, revision):
    guest = visitor(desk, "reader")
    desk.share("api", "reader", "read")
    assert 'Say "漢字" }}' in send(guest, revision, {}, {}, {})[2]["result"]["content"][0]["text"]
    for headers, message, params in [({}, {}, {}), *ODDITIES]:
        by_the_sdk = send(guest, revision, headers, message, params | {"unknown": "which the shortcut leaves alone"})
        assert send(guest, revision, headers, message, params) == by_the_sdk, (headers, message, params)


def test_a_hosted_tools_header_must_match_its_argument(desk, visitor):
    schema = {"type": "object", "properties": {"text": {"type": "string", "x-mcp-header": "Text"}}}
    guest, call = visitor(desk, "router"), {"name": "db_echo", "arguments": {"text": "one"}}
    Hosted(desk, "db", [{"name": "echo", "inputSchema": schema}]).add().share("router")
    for header, status in (("one", 200), ("two", 400)):
        assert send(guest, MODERN, {"Mcp-Name": "db_echo", "Mcp-Param-Text": header}, {}, call)[0] == status


def test_without_a_handshake_hanging_up_cancels(desk, visitor):
    guest = visitor(desk, "hasty")
    desk.share("api", "hasty", "read")
    guest.http.timeout = 0.3
    desk.hold.touch()
    try:
        with pytest.raises(httpx2.TimeoutException):
            send(
                guest, MODERN, {"Mcp-Name": "get_changes"}, {}, {"name": "get_changes", "arguments": {"project": "api"}}
            )
        assert eventually(lambda: desk.activity(caller="hasty", operation="get_changes", outcome="cancelled"))
    finally:
        desk.hold.unlink()
