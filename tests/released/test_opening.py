"""All that an earlier release stored is there, and works, after the upgrade."""

import contextlib
import json
import re
import sqlite3
import time
from pathlib import Path

import pytest

from tests.mesh.hosting import whoami
from tests.released.record import NAMES, places
from tests.support import jobs
from tests.support.mail import bodies
from tests.support.repos import repository
from tests.web.visitors import Visitor

RECORDS = sorted(Path(__file__).parent.glob("*.json"))


def restore(machine, stored, *, seconds_later, port):
    for name, text in stored["files"].items():
        (machine.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (machine.folder / name).write_text(text)
    script = re.sub(r"127\.0\.0\.1:\d+", f"127.0.0.1:{port}", "\n".join(stored["store"]))
    # As if it was stored just now, or mail and timed grants would have run out.
    script = re.sub(r"(?<=,)\d\.\d+e\+09", lambda moment: str(float(moment[0]) + seconds_later), script)
    with contextlib.closing(sqlite3.connect(machine.home.database)) as store:
        store.executescript(script)


@pytest.mark.parametrize("file", RECORDS, ids=[file.stem for file in RECORDS])
def test_two_devices_go_on_where_they_were(machine, tmp_path, free_port, file):
    text = file.read_text()
    for mark, path in places(tmp_path).items():
        text = text.replace(mark, path)
    record = json.loads(text)
    desk, laptop = machine("desk", listen=f"127.0.0.1:{free_port}"), machine("laptop")
    api = repository(desk.folder / "api", {"README.md": "This is api.\n"})
    for name, each in zip(NAMES, (desk, laptop), strict=True):
        restore(each, record[name], seconds_later=time.time() - record["at"], port=free_port)
        each.start()
    laptop.await_link(desk)

    assert desk.call("settings")["values"]["max_concurrent"] == 5
    (project,) = desk.call("projects")["projects"]
    grants = {each["caller"]: (each["allow"], bool(each["expires_at"])) for each in project["grants"]}
    assert grants == {
        "laptop": (["read", "task", "message", "run"], False),
        "web@laptop": ([], True),
        "phone": (["read"], False),
    }
    assert desk.activity(operation="file_task", detail="Add refunds")

    reviewer, visitor = desk.session(api, env={"KITHNET_SESSION_NAME": "reviewer"}), laptop.session()
    assert "Café is renamed." in bodies(reviewer)
    assert "Reviewing refunds" in visitor.call("list_peers")
    assert "Add refunds" in visitor.call("list_tasks", project="api@desk")
    assert jobs.status(visitor, {"job_id": record["job"]})["output"].count("echo: Say hello") == 1
    assert whoami(visitor, "lab_whoami")["env"]["LAB_KEY"] == "made-up"

    desk.call("web_on", port=0)
    with contextlib.closing(Visitor(desk, record["token"])) as phone:
        assert "This is api." in phone.call("read_file", project="api", path="README.md")
    desk.cli("uninstall", "--client", "cursor")
    assert json.loads((desk.folder / ".cursor/mcp.json").read_text()) == {"mcpServers": {}}
