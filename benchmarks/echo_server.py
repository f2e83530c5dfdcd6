"""The least that an MCP server can do, so that what is timed is the way to it.

With a number as its argument, it lists that many tools.
"""

import itertools
import json
import sys

COMMAND = [sys.executable, "-IS", __file__]
TOOLS = [{"name": name, "inputSchema": {"type": "object"}} for name in ("echo", "big")]
VERBS = ("list", "get", "create", "update", "delete", "search", "export", "archive", "restore", "count")
NOUNS = ("invoice", "customer", "order", "refund", "product", "coupon", "shipment", "payout", "dispute", "webhook")
LINE = 'A line of "text", as a file or a query result might have it.\n'


def described(verb: str, noun: str) -> dict:
    arguments = {
        "id": {"type": "string", "description": f"The {noun}'s identifier."},
        "fields": {"type": "array", "items": {"type": "string"}, "description": "Which fields to return."},
        "dry_run": {"type": "boolean", "description": "Check the request, and change nothing."},
    }
    return {
        "name": f"{verb}_{noun}",
        "description": f"{verb.title()} {noun} records of the current account. Returns them as JSON, newest first.",
        "inputSchema": {"type": "object", "properties": arguments, "required": ["id"]},
    }


def result_for(method: str, parameters: dict) -> dict:
    if method == "initialize":
        identity = {"name": "echo", "version": "1"}
        return {"protocolVersion": parameters["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": identity}
    if method == "tools/call":
        arguments = parameters["arguments"]
        text = arguments["text"] if parameters["name"] == "echo" else LINE * (arguments["size"] // len(LINE))
        return {"content": [{"type": "text", "text": text}]}
    return {"tools": TOOLS} if method == "tools/list" else {}


if __name__ == "__main__":
    if sys.argv[1:]:
        TOOLS += itertools.starmap(described, itertools.product(VERBS, NOUNS))
        del TOOLS[int(sys.argv[1]) :]
    for line in sys.stdin.buffer:
        if "id" in (request := json.loads(line)):
            result = result_for(request["method"], request.get("params", {}))
            sys.stdout.buffer.write(
                json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}).encode() + b"\n"
            )
            sys.stdout.buffer.flush()
