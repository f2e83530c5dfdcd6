"""The peers: those that install from a registry, and the recorded figures of the others."""

import platform
import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.clients import Mcp
from benchmarks.rows import Figure
from tests.support.machines import Machine
from tests.support.needs import CACHE, npm_package

FILESYSTEM, GATEWAY, FASTMCP = "server-filesystem", "supergateway", "fastmcp"
VERSIONS = {FILESYSTEM: "2026.8.31", GATEWAY: "4.0.0", FASTMCP: "4.2.12"}
cross_project = partial(Figure, name="mcp-cross-project-claude", recorded=True)
claude_peers = partial(Figure, name="claude-peers-mcp", recorded=True)


def server_filesystem() -> Path:
    return npm_package(f"@modelcontextprotocol/{FILESYSTEM}@{VERSIONS[FILESYSTEM]}") / ".bin/mcp-server-filesystem"


def supergateway() -> Path:
    return npm_package(f"{GATEWAY}@{VERSIONS[GATEWAY]}") / ".bin/supergateway"


def fastmcp_python() -> Path:
    """An environment of its own, since it brings its own choice of the SDK."""
    folder = CACHE / f"{FASTMCP}-{VERSIONS[FASTMCP]}-python-{platform.python_version()}"
    if not (folder / "bin/fastmcp").exists():
        subprocess.run(["uv", "venv", "-q", "--clear", "--python", sys.executable, folder], check=True)
        subprocess.run(
            ["uv", "pip", "install", "-q", "--python", folder, f"{FASTMCP}=={VERSIONS[FASTMCP]}"], check=True
        )
    return folder / "bin/python"


async def filesystem_client(machine: Machine, *folders: Path) -> Mcp:
    return await Mcp.spawn([server_filesystem(), *folders], env=machine.env)
