"""A caller that gives up while a task's file is being written."""

from tests.support.mail import next_letter
from tests.support.repos import write
from tests.support.waiting import eventually

# A slow disk: once a task's file is replaced, the hub waits for as long as `held` exists.
SLOW_DISK = """
import os, time

def replace(source, target, replace=os.replace):
    replace(source, target)
    while os.path.basename(target).startswith("task_") and os.path.exists(os.path.expanduser("~/held")):
        time.sleep(0.01)

os.replace = replace
"""


def test_the_requester_hears_of_an_update_whose_call_was_cancelled(machine, tmp_path):
    write(tmp_path, {"slow/sitecustomize.py": SLOW_DISK})
    desk = machine("desk", env={"PYTHONPATH": str(tmp_path / "slow")}).start()
    owner, requester = desk.session(api := desk.project("api")), desk.session(desk.project("web"))
    requester.call("submit_task", project="api", title="Refunds", description="Soon.")
    (file,) = api.rglob("task_*.md")

    (held := desk.folder / "held").touch()
    updating = owner.begin_call("update_task", task="refunds", status="DONE", note="In v2.")
    eventually(lambda: "Status: DONE" in file.read_text())
    owner.notify("notifications/cancelled", {"requestId": updating.id})
    eventually(lambda: desk.activity(operation="update_task", outcome="cancelled"))
    held.unlink()
    assert "now DONE.\nIn v2." in next_letter(requester).body
