"""The peers: those that install from a registry, and the recorded figures of the others."""

from functools import partial
from pathlib import Path

from benchmarks.clients import Mcp
from benchmarks.rows import Figure
from tests.support.machines import Machine
from tests.support.needs import npm_package

FILESYSTEM, GATEWAY = "server-filesystem", "supergateway"
VERSIONS = {FILESYSTEM: "2026.8.31", GATEWAY: "4.0.0"}
cross_project = partial(Figure, name="mcp-cross-project-claude", recorded=True)
claude_peers = partial(Figure, name="claude-peers-mcp", recorded=True)


def server_filesystem() -> Path:
    return npm_package(f"@modelcontextprotocol/{FILESYSTEM}@{VERSIONS[FILESYSTEM]}") / ".bin/mcp-server-filesystem"


def supergateway() -> Path:
    return npm_package(f"{GATEWAY}@{VERSIONS[GATEWAY]}") / ".bin/supergateway"


async def filesystem_client(machine: Machine, *folders: Path) -> Mcp:
    return await Mcp.spawn([server_filesystem(), *folders], env=machine.env)
