"""A disk that fills, settings that are damaged under a running hub, and a device on a newer protocol."""

import contextlib
import json
import signal
import sqlite3
import subprocess
from pathlib import Path

import pytest

from kithnet.errors import Unavailable
from tests.link import mocks
from tests.link.mocks import MockDevice
from tests.link.steps import await_device, start_all
from tests.support.mail import bodies
from tests.support.needs import need
from tests.support.waiting import PATIENCE, eventually


@pytest.fixture
def small_disk(tmp_path):
    """The Kithnet folder of a machine that is yet to be made. Ask for it first, so that it goes last."""
    disk = tmp_path / "disk"
    disk.mkdir()
    mounted = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m,mode=700", "tmpfs", disk], capture_output=True)
    need(mounted.returncode == 0, "root, to mount a small disk")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@contextlib.contextmanager
def full(disk):
    with open(disk / "ballast", "wb", buffering=0) as ballast, pytest.raises(OSError, match="No space"):
        ballast.writelines([bytes(4096)] * 4096)
    yield
    (disk / "ballast").unlink()


def test_on_a_full_disk_reading_works_nothing_is_lost_and_all_recovers(small_disk, machine):
    desk, laptop = machine("desk"), machine("laptop")
    Path(desk.home.database).parent.symlink_to(small_disk)
    start_all(desk, laptop)
    desk.pair(laptop, mine=True)
    api, web = desk.project("api"), laptop.project("web")
    here, there = desk.session(api), laptop.session(web)
    assert "README.md" in here.call("list_directory", project="api")
    there.call("send_message", to="api@desk", message="before")

    with full(small_disk):
        assert "disk has room" in here.refusal("send_message", to="web@laptop", message="refused")
        assert "queued here" in there.call("send_message", to="api@desk", message="during")
        newcomer = desk.session(api)
        for session in (here, there, newcomer):
            assert "This is api." in session.call("read_file", project="api", path="README.md")
            assert "README.md" in session.call("find_files", project="api", pattern="*.md")
        assert "disk is full" in there.refusal("search_code", project="api", pattern="This")  # It writes an index.
        assert "This is web." in here.call("read_file", project="web", path="README.md")
        assert bodies(here) == ["before"]
        with pytest.raises(Unavailable, match="disk has room"):
            desk.share("api", "laptop", "none")
        assert "No space left" in there.refusal("ask_cross_project", project="api", question="well?")
        assert desk.call("status")["listen"]
        eventually(lambda: len(desk.activity(operation="read_file")) == 3)

    read = []
    eventually(lambda: read.extend(bodies(newcomer)) or "during" in read)
    assert read in (["before", "during"], ["during"])  # What could not be marked as read is shown again.
    here.call("send_message", to="web@laptop", message="after")
    assert bodies(there) == ["after"]
    assert "This is api." in there.call("search_code", project="api", pattern="This")
    assert "echo: again" in there.call("ask_cross_project", project="api", question="again")
    assert len(desk.restart().activity(operation="read_file")) == 3


def test_damaged_settings_stop_only_what_spends_money_and_only_until_they_are_mended(desk, laptop):
    desk.project("api")
    desk.share("api", "laptop", "read,ask,message")
    visitor, config = laptop.session(), Path(desk.home.config)
    for damage in (b"max_budget_usd = [", b"\xff\xfe\0", b"max_concurrent = 0"):
        config.write_bytes(damage)
        assert str(desk.folder) not in visitor.refusal("ask_cross_project", project="api@desk", question="well?")
        assert "config.toml" in desk.cli("ask", "api", "well?", ok=False)
        assert "This is api." in visitor.call("read_file", project="api@desk", path="README.md")
        assert "not read yet" in visitor.call("send_message", to="api@desk", message="hello")
        assert config.read_bytes() == damage
    config.write_text("max_concurrent = 2\n")
    assert "echo: well?" in visitor.call("ask_cross_project", project="api@desk", question="well?")
    assert not laptop.activity(detail="disconnected")


def test_a_device_on_a_newer_protocol_is_named_and_linked_again_once_they_agree(desk, tmp_path, monkeypatch):
    mock, spoken = MockDevice(tmp_path), ["kithnet.2"]
    mock.pair_with(desk)
    fingerprint, address = (desk.call("status")[key] for key in ("fingerprint", "listen"))

    def agree_and_stay(connection):
        if mock.fingerprint < fingerprint:
            connection.send(b"go")
        for _ in connection:
            pass

    with monkeypatch.context() as patch, contextlib.ExitStack() as cleanup:
        patch.setattr(mocks, "PROTOCOLS", spoken)
        port = cleanup.enter_context(mock.listening(agree_and_stay)).rpartition(":")[2]
        patch.undo()
        told = {"Kithnet-Port": port}
        with mocks.dial(address, "/link", key_file=mock.key_file, additional_headers=told) as connection:
            if mock.fingerprint < fingerprint:
                connection.send(b"go")
            else:
                connection.recv(PATIENCE)
            # A newer device that still speaks this version may say more, and ask for more.
            connection.send(b'm{"id":1,"call":"teleport","arguments":{},"priority":"high"}')
            replies = (json.loads(frame[1:]) for frame in connection)
            assert "different versions" in next(reply for reply in replies if "error" in reply)["error"]["advice"]

        await_device(desk, "mock", online=False, trouble="it runs another version of Kithnet; upgrade both")
        assert "another version" in desk.session().refusal("read_file", project="api@mock", path="README.md")
        spoken.append("kithnet.1")
        desk.await_link(mock)
        desk.kill()


def test_a_database_that_is_damaged_within_is_named_and_a_backup_brings_the_same_device_back(desk, tmp_path):
    (mock := MockDevice(tmp_path)).pair_with(desk, mine=True)
    desk.project("api")
    fingerprint = desk.call("status")["fingerprint"]
    desk.kill(signal.SIGTERM)
    database = Path(desk.home.database)
    with contextlib.closing(sqlite3.connect(database)) as store:
        (page,) = store.execute("SELECT rootpage FROM sqlite_master WHERE name = 'devices'").fetchone()
        (size,) = store.execute("PRAGMA page_size").fetchone()
    backup = database.read_bytes()
    for damaged in (backup[: (page - 1) * size] + bytes(size) + backup[page * size :], backup[: len(backup) // 2]):
        database.write_bytes(damaged)
        assert "kithnet.db" in desk.cli("serve", ok=False)
        assert hash(database.read_bytes()) == hash(damaged)
    database.write_bytes(backup)
    desk.start()
    assert eventually(lambda: desk.call("status")["listen"])
    assert desk.call("status")["fingerprint"] == fingerprint
    with mock.linked(desk) as link:
        assert "This is api." in str(link.call("read_file", project="api", path="README.md"))
