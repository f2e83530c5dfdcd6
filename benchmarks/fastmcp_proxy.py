"""One half of a fastmcp gateway, run by fastmcp's own Python: `PORT COMMAND...` serves, and `PORT` alone calls.

It is tuned by keeping one session open, and by answering with plain JSON.
"""

import asyncio
import sys

from fastmcp import Client
from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy


async def main(port: str, *command: str) -> None:
    target = StdioTransport(command[0], list(command[1:])) if command else f"http://127.0.0.1:{port}/mcp"
    async with Client(target) as client:
        serving = {"transport": "http", "port": int(port), "json_response": True} if command else {}
        await create_proxy(client).run_async(show_banner=False, log_level="ERROR", **serving)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
