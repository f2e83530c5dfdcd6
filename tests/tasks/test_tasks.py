import itertools
import os
import re
import signal

import pytest

from tests.support.mail import address_of, check, next_letter
from tests.support.repos import git, write
from tests.support.waiting import eventually
from tests.web.visitors import sql

_numbers = itertools.count()


@pytest.fixture(scope="module")
def pair(module_machine):
    desk, laptop = module_machine("desk").start(), module_machine("laptop").start()
    desk.pair(laptop)
    return desk, laptop


@pytest.fixture
def shared(pair):
    """A new project on desk, a session in it, and a session on laptop that may only file tasks there."""
    desk, laptop = pair
    folder = desk.project(name := f"api{next(_numbers)}")
    desk.share(name, "laptop", "task")
    return folder, desk.session(folder), laptop.session(laptop.project(f"web-{name}"))


def submit(session, folder, title="Add refunds", **more):
    said = session.call("submit_task", project=folder.name, title=title, **{"description": "Soon.", **more})
    return folder / re.search(r"\.agent/tasks/\S+\.md", said)[0]


def test_a_task_goes_round_and_both_sides_are_told(pair, shared):
    folder, owner, mate = shared
    address_of(owner)
    file = submit(mate, folder, description="Line one\nLine two", priority="HIGH")
    assert re.fullmatch(r"task_\d{8}_\d{6}_add_refunds\.md", file.name)
    assert file.read_text().startswith(
        f"# Add refunds\n\n- Status: OPEN\n- Priority: high\n- Requester: web-{folder.name}@laptop\n"
    )
    assert git(folder, "status", "--porcelain") == ""
    assert file.name in next_letter(owner).body
    assert "Line one\nLine two" in owner.call("read_task", task="refunds")
    assert "Add refunds" in pair[0].cli("tasks", cwd=folder)

    owner.call("update_task", task=file.name, status="in progress")
    assert "now IN_PROGRESS" in next_letter(mate).body
    assert file.name in owner.call("list_tasks", status="IN_PROGRESS")
    assert "No tasks" in owner.call("list_tasks", status="open")
    mate.close()
    eventually(lambda: not [peer for peer in pair[1].json("sessions") if folder.name in peer["address"]])
    owner.call("update_task", task="refunds", status="DONE", note="In v2.")
    assert "  > In v2.\n" in file.read_text()
    successor = pair[1].session(pair[1].folder / f"web-{folder.name}", env={"KITHNET_SESSION_NAME": "next"})
    assert "now DONE.\nIn v2." in next_letter(successor).body


def test_no_title_leaves_the_folder_or_overwrites_a_task(shared):
    folder, owner, mate = shared
    titles = [
        "../../evil",
        "/etc/passwd",
        "Same",
        "Same",
        "same",
        "...",
        "CON",
        "漢" * 200,
        "a\n- Status: DONE",
        "nul\0",
    ]
    files = [submit(mate, folder, title) for title in titles]
    assert sorted(files) == sorted((folder / ".agent/tasks").glob("*.md"))
    assert owner.call("list_tasks").count(": OPEN (") == len(titles)
    assert "no task" in owner.refusal("read_task", task="../../README.md")
    assert "fits several" in owner.refusal("read_task", task="same")


def test_hand_edits_are_the_truth_and_survive_an_update(shared):
    folder, owner, _ = shared
    saved = {
        "Windows.MD": b"\xef\xbb\xbf# From Notepad\r\n\r\nstatus: blocked\r\n\r\nKeep caf\xe9.\r\n",
        "bare.md": b"Just do the thing",
        "odd.md": b"# Odd\nStatus: maybe\n",
        "wide.md": "# Wide".encode("utf-16"),
    }
    tasks = write(folder / ".agent/tasks", saved)
    (tasks / "bare.md").chmod(0o600)
    listing = owner.call("list_tasks")
    for line in ("Windows.MD: BLOCKED (normal, written by hand) From Notepad", "bare.md: OPEN", '"maybe"', "not UTF-8"):
        assert line in listing
    for task in ("windows", "bare"):
        owner.call("update_task", task=task, status="done", note="With a \0 in it")
    assert (tasks / "Windows.MD").read_bytes().startswith(saved["Windows.MD"].replace(b"blocked", b"DONE"))
    assert (tasks / "bare.md").read_text().startswith("Status: DONE\n\nJust do the thing\n")
    assert "bare.md: DONE" in owner.call("read_task", task="bare")
    assert (tasks / "bare.md").stat().st_mode & 0o777 == 0o600
    assert "not UTF-8" in owner.refusal("update_task", task="wide", status="DONE")
    submit(owner, folder)
    assert not (tasks / ".gitignore").exists()
    assert check(owner) == []


def test_without_read_a_caller_sees_only_what_the_store_says_it_filed(pair, shared):
    folder, owner, mate = shared
    theirs, private = submit(mate, folder, "Theirs"), submit(owner, folder, "Private")
    private.write_text(theirs.read_text().replace("Theirs", "Private"))
    theirs.write_text("# Theirs\n- Requester: someone-else\n")
    assert "Private" not in (listing := mate.call("list_tasks", project=folder.name))
    assert "@laptop) Theirs" in listing
    assert "no task" in mate.refusal("read_task", project=folder.name, task=private.name)
    assert "no task" in mate.refusal("update_task", project=folder.name, task=private.name, status="DONE")
    pair[0].share(folder.name, "laptop", "task,read")
    assert "Private" in mate.call("list_tasks", project=folder.name)
    write(folder, {".kithnetignore": "*private*"})
    assert "Private" not in mate.call("list_tasks", project=folder.name)
    write(folder, {".kithnetignore": "", ".agent/tasks/.kithnetignore": "*private*"})
    assert "Private" not in mate.call("list_tasks", project=folder.name)


@pytest.mark.parametrize(
    ("link", "target"), [(".agent", "../outside"), (".agent/tasks", "../../outside"), (".agent", ".git")]
)
def test_a_link_cannot_lead_outside_or_into_what_is_hidden(shared, link, target):
    folder, _, mate = shared
    outside = write(folder.parent / "outside", {"tasks/a.md": "SECRET", "a.md": "SECRET"})
    (folder / link).parent.mkdir(exist_ok=True)
    (folder / link).symlink_to(target)
    assert "link" in mate.refusal("submit_task", project=folder.name, title="x", description="y")
    assert "link" in mate.refusal("list_tasks", project=folder.name)
    assert len(list(outside.rglob("*"))) == 3


def test_a_linked_file_or_a_pipe_is_no_task(shared):
    folder, owner, _ = shared
    tasks = write(folder / ".agent/tasks", {})
    (tasks / "link.md").symlink_to(folder / "README.md")
    os.mkfifo(tasks / "pipe.md")
    assert "No tasks" in owner.call("list_tasks")


def test_open_tasks_are_capped_per_caller(shared):
    folder, owner, mate = shared
    files = [submit(mate, folder, f"Task {number}") for number in range(100)]
    assert "100 unfinished" in mate.refusal("submit_task", project=folder.name, title="More", description="y")
    assert submit(owner, folder).exists()
    files[0].write_text("Status: done")
    assert submit(mate, folder).exists()


def test_who_filed_a_task_is_forgotten_only_when_it_is_old_and_its_file_is_gone(pair, shared):
    folder, owner, _ = shared
    old, old_and_gone, gone = (submit(owner, folder, title) for title in ("Old", "Old and gone", "Gone"))
    old_and_gone.unlink()
    gone.unlink()
    sql(pair[0], "UPDATE tasks SET at = 1 WHERE name IN (?, ?)", old.name, old_and_gone.name)
    submit(owner, folder)
    old_and_gone.write_text("# Back")
    gone.write_text("# Back")
    assert re.findall(r"(\S+): OPEN \(normal, written by hand", owner.call("list_tasks")) == [old_and_gone.name]


def test_a_task_for_an_offline_device_waits(desk, laptop):
    folder = desk.project("api")
    desk.share("api", "laptop", "task")
    session = laptop.session()
    desk.kill(signal.SIGTERM)
    assert "queued here" in session.call("submit_task", project="api", title="Later", description="Please.")
    laptop.restart()
    desk.env["KITHNET_LISTEN"] = laptop.call("devices")["devices"][0]["address"]
    assert "Later" in next_letter(desk.start().session(folder)).body
    assert len(list(folder.glob(".agent/tasks/*.md"))) == 1


def test_a_requester_in_the_same_project_is_told_of_anothers_change(pair, shared):
    folder, owner, _ = shared
    submit(owner, folder)
    owner.call("update_task", task="refunds", status="BLOCKED")
    pair[0].session(folder).call("update_task", task="refunds", status="DONE")
    assert "now DONE" in next_letter(owner).body
