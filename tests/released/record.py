"""Use two throwaway devices, and keep all that they stored in `VERSION.json`. Their keys guard nothing."""

import contextlib
import json
import sqlite3
import sys
import tempfile
import time
from pathlib import Path

from kithnet import __version__
from tests.mesh.hosting import SERVER
from tests.support import jobs
from tests.support.machines import Machine

NAMES = ("desk", "laptop")
KEPT = (
    ".kithnet/*.toml",
    ".kithnet/*.pem",
    ".kithnet/*.json",
    ".kithnet/backups/*/*",
    ".cursor/*",
    "api/.agent/tasks/*",
)


def use(desk, laptop):
    """Returns what a user would have kept elsewhere."""
    desk.pair(laptop)
    api = desk.project("api")
    desk.call("set_setting", key="max_concurrent", value="5")
    desk.share("api", "laptop", "read,task,message,run")
    desk.share("api", "web@laptop", "none", "8h")
    command = [sys.executable, "-IS", str(SERVER), str(desk.folder / "diary")]
    desk.call("add_server", name="lab", command=command, env={"LAB_KEY": "made-up"})
    desk.call("share_server", server="lab", caller="laptop", tools=["whoami"])
    laptop.call("accept_server", server="lab@desk")
    reviewer = desk.session(api, env={"KITHNET_SESSION_NAME": "reviewer"})
    reviewer.call("set_summary", summary="Reviewing refunds")
    visitor = laptop.session()
    visitor.call("send_message", to="api/reviewer@desk", message="Café is renamed.")
    visitor.call("submit_task", project="api@desk", title="Add refunds", description="With a test.")
    job = jobs.finish(visitor, "Say hello", project="api@desk")
    token = desk.call("web_token", name="phone")["token"]
    desk.share("api", "phone", "read")
    (desk.folder / ".cursor").mkdir()
    (desk.folder / ".cursor/mcp.json").write_text('{"mcpServers": {}}\n')
    desk.cli("setup", "--client", "cursor", "--no-service")
    return {"job": job["job_id"], "token": token}


def stored(machine):
    machine.cli("stop")
    with contextlib.closing(sqlite3.connect(machine.home.database)) as store:
        (version,) = store.execute("PRAGMA user_version").fetchone()
        statements = [*store.iterdump(), f"PRAGMA user_version={version};"]
    files = sorted(file for pattern in KEPT for file in machine.folder.glob(pattern))
    return {"store": statements, "files": {str(file.relative_to(machine.folder)): file.read_text() for file in files}}


def main():
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as cleanup:
        machines = [cleanup.enter_context(contextlib.closing(Machine(Path(folder, name), name))) for name in NAMES]
        kept = use(*(machine.start() for machine in machines))
        text = json.dumps({"at": time.time(), **kept, **{each.name: stored(each) for each in machines}}, indent=1)
    for mark, path in places(folder).items():
        text = text.replace(path, mark)
    Path(__file__).with_name(f"{__version__}.json").write_text(f"{text}\n")


def places(folder):
    return {"<machines>": str(folder), "<server>": str(SERVER), "<python>": sys.executable, "<prefix>": sys.prefix}


if __name__ == "__main__":
    main()
