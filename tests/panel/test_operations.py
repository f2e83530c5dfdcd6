"""The owner's operations that the panel and the tray are built on."""

import contextlib
import itertools
import json
import time

import pytest

from kithnet import local
from kithnet.admin.watch import GATHER_SECONDS
from kithnet.control import control_hello
from kithnet.errors import Invalid, NotFound
from tests.support import jobs
from tests.support.waiting import PATIENCE, eventually


@pytest.fixture(scope="module")
def desk(module_machine):
    return module_machine("desk").start()


@contextlib.contextmanager
def watching(machine):
    """Gives a function that waits for topics, and returns the log entries that came meanwhile."""

    def wait_for(*topics):
        wanted, entries = set(topics), []
        while wanted:
            line = connection.read_line()
            assert line, f"no word of {wanted}"
            update = json.loads(line)["progress"]
            wanted -= set(update.get("topics", ()))
            entries += [update["entry"]] if "entry" in update else []
        return entries

    with contextlib.closing(local.connect(machine.home, control_hello())) as connection:
        connection._socket.settimeout(PATIENCE)
        connection.send(local.encode({"id": 1, "call": "watch"}))
        wait_for("status")
        yield wait_for


def test_watch_names_what_changed_also_after_an_earlier_watcher_has_left(desk):
    with watching(desk) as wait_for:
        folder = desk.project("api")
        assert [entry["project"] for entry in wait_for("projects")] == ["api"]
    with watching(desk) as wait_for:
        session = desk.session(folder)
        wait_for("sessions")
        desk.call("send_message", to="api/1", message="Hello")
        wait_for("messages")
        desk.call("submit_task", project="api", title="One", description="Do it.")
        wait_for("tasks")
        jobs.start(session, "Hello")
        wait_for("jobs", "approvals")
        desk.call("set_setting", key="max_chain", value="9")
        wait_for("settings")
        desk.call("web_token", name="phone")
        wait_for("web")


def test_a_device_hears_nothing_of_sessions_that_it_may_not_see(desk, machine):
    studio = machine("studio").start()
    desk.pair(studio)
    shared, private = desk.project("shared"), desk.project("private")
    desk.share("shared", "studio", "message")
    desk.share("private", "studio", "read")
    hidden, seen = desk.session(private), desk.session(shared)
    hidden.call("list_projects")
    seen.call("set_summary", summary="First")
    eventually(lambda: len(studio.call("list_projects")["projects"]) == 2)

    with contextlib.closing(local.connect(studio.home, control_hello())) as connection:
        connection._socket.settimeout(PATIENCE)

        def updates_until(last):
            updates = []
            while not updates or not last(updates[-1]):
                updates.append(json.loads(connection.read_line()).get("progress", {}))
            return updates

        def of_sessions(update):
            return "sessions" in update.get("topics", ())

        def rest():
            """What comes before the word of a setting, which is changed after anything else could have been sent."""
            time.sleep(10 * GATHER_SECONDS)
            studio.call("set_setting", key="max_chain", value=str(next(values)))
            return updates_until(lambda update: "settings" in update.get("topics", ()))

        values = itertools.count(5)
        connection.send(local.encode({"id": 1, "call": "watch", "arguments": {"elsewhere": True}}))
        updates_until(of_sessions)  # Every topic, at first.
        updates_until(of_sessions)  # The desk is being followed.
        rest()
        hidden.call("set_summary", summary="Secret")
        desk.session(private).call("list_projects")
        assert not any(map(of_sessions, rest()))
        seen.call("set_summary", summary="Second")
        updates_until(of_sessions)
    assert [peer["summary"] for peer in studio.call("list_peers")["peers"]] == ["Second"]


def test_the_files_listed_as_visible_are_exactly_those_that_can_be_read(desk):
    files = {"a.py": "", "sub/b.py": "", "sub/.env": "", "log.txt": "", "plan/x.md": "", "node_modules/m.js": ""}
    folder = desk.project("files", {**files, ".gitignore": "log.txt\n", ".kithnetignore": "plan/\n"})
    (folder / "leak").symlink_to("sub/.env")
    (folder / "alias").symlink_to("a.py")
    seen = desk.call("visible_files", project="files", caller="local")
    assert seen["visible"] == [".gitignore", ".kithnetignore", "a.py", "alias", "sub/b.py"]
    assert {each["path"]: each["reason"] for each in seen["hidden"]} == {
        ".git/": "never shared",
        "leak": "links to something not visible",
        "log.txt": "ignored by git",
        "node_modules/": "never shared",
        "plan/": "in .kithnetignore",
        "sub/.env": "looks like a secret",
    }
    for path in seen["visible"]:
        desk.call("read_file", project="files", path=path)
    for each in seen["hidden"]:
        with pytest.raises(NotFound):
            desk.call("read_file", project="files", path=each["path"])
    assert desk.call("visible_files", project="files", caller="local", containing="SUB")["visible"] == ["sub/b.py"]


def test_a_setting_that_is_refused_changes_nothing(desk):
    before = desk.call("settings")["values"]
    for key, value in (("max_concurrent", "many"), ("nonsense", "1")):
        with pytest.raises(Invalid):
            desk.call("set_setting", key=key, value=value)
    assert desk.call("settings")["values"] == before


def test_the_log_is_searched_for_plain_text_not_patterns(desk):
    desk.project("log")
    for path in ("100%_o'clock", "1000 o'clock"):
        with pytest.raises(NotFound):
            desk.call("read_file", project="log", path=path)
    assert [each["detail"] for each in desk.call("search_log", text="0%_o'")["entries"]] == ["100%_o'clock"]
    found = desk.call("search_log", project="log", kinds=["call"], count=1)
    assert (found["entries"][0]["detail"], found["more"]) == ("1000 o'clock", True)
