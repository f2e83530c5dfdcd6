"""Calls that come twice, or with any address or argument. The hub's log must stay free of faults."""

import json
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.link.mocks import MockDevice
from tests.support.client import ToolError, text_of
from tests.support.mail import address_of, bodies, check, letters
from tests.support.waiting import PATIENCE, eventually

LETTER = {"kind": "message", "sender": "web/1", "depth": 0, "body": "Once"}
TASK = {"title": "Once", "description": "Only once.", "depth": 0}
CALLS = {
    "deliver": LETTER | {"id": "d" * 12, "to": "odd", "reply_to": None, "expires_at": 0},
    "receipt": {"read": ["d" * 12]},
    "file_task": TASK | {"project": "odd", "ref": "e" * 12, "priority": "low"},
    "update_task": {"project": "odd", "task": "once", "status": "DONE", "note": ""},
    "list_tasks": {"project": "odd", "status": "OPEN"},
    "read_file": {"project": "odd", "path": "README.md", "start_line": 1, "end_line": 1},
    "list_directory": {"project": "odd", "path": ".", "recursive": True},
    "get_changes": {"project": "odd", "path": "."},
    "find": {"project": "odd", "pattern": "*.md"},
    "search": {"project": "odd", "pattern": "This", "regex": True, "glob": "*.md", "context": 1},
}
ODD = [None, True, -1, 0, 2**63, 10**400, 1e308, "", " ", "\0", "\n", "é" * 300, "x" * 5000, [], [None], {"": {}}]
pieces = st.sampled_from(["api", "API", "vault", "desk", "local", "nowhere", "_", "1", "*", ".", " ", "\0", "\n", "é"])
words = st.lists(pieces, max_size=2).map("".join)
addresses = st.builds(
    lambda project, session, device: project + session + device,
    st.sampled_from(["api", "vault"]) | words,
    st.just("") | words.map("/{}".format),
    st.just("") | words.map("@{}".format) | st.sampled_from(["@desk", "@desk@desk"]),
)


@pytest.fixture(scope="module")
def desk(module_machine):
    return module_machine("desk").start()


@pytest.fixture(scope="module")
def mock(desk, tmp_path_factory):
    mock = MockDevice(tmp_path_factory.mktemp("mock"))
    mock.pair_with(desk)
    return mock


@pytest.fixture(scope="module")
def outsider(desk):
    """A session that may use `api`, and not `vault`."""
    lobby = desk.project("lobby")
    desk.project("api"), desk.project("vault")
    desk.share("vault", "lobby@local", "none")
    return desk.session(lobby)


def shared(desk, name):
    folder = desk.project(name)
    desk.share(name, "mock", "read,task,message")
    return folder


def test_a_message_that_is_sent_again_is_shown_once_though_readers_race_for_it(desk, mock):
    folder = shared(desk, "mail")
    readers = [desk.session(folder) for _ in range(2)]
    letter = LETTER | {"id": "a" * 12, "to": "mail", "expires_at": time.time() + 3600}
    waiting = [reader.begin_call("check_messages", wait_seconds=0.3) for reader in readers * 2]
    for _ in range(2):  # As after an acknowledgement that was lost with its link.
        with mock.linked(desk) as link:
            assert "result" in link.call("deliver", **letter)
        desk.await_link(mock, online=False)
    read = [each.body for reply in waiting for each in letters(text_of(reply.result(PATIENCE)))]
    assert read + bodies(readers[0]) == ["Once"]

    eventually(lambda: any(check(reader, history=True) for reader in readers))
    with mock.linked(desk) as link:
        assert "result" in link.call("deliver", **letter)
    assert list(map(bodies, readers)) == [[], []]


def test_a_task_that_is_sent_again_is_filed_and_announced_once(desk, mock):
    owner = desk.session(folder := shared(desk, "work"))
    address_of(owner)
    with mock.linked(desk) as link:
        first = link.call("file_task", project="work", ref="b" * 12, **TASK)["result"]
        assert len(check(owner)) == 1
        owner.call("update_task", task="once", status="DONE")
        assert link.call("file_task", project="work", ref="b" * 12, **TASK)["result"] == first
    (file,) = folder.rglob("task_*.md")
    assert "Status: DONE" in file.read_text()
    assert check(owner) == []


def test_any_value_in_a_devices_call_gets_a_result_or_an_explanation(desk, mock):
    shared(desk, "odd")
    with mock.linked(desk) as link:
        for operation, arguments in CALLS.items():
            assert "result" in link.call(operation, **arguments), operation
            for name in arguments:
                for value in ODD:
                    reply = json.dumps(link.call(operation, **arguments | {name: value}))
                    assert "unexpectedly" not in reply, (operation, name, value)
                    assert str(desk.folder) not in reply, (operation, name, value)


@settings(max_examples=150)
@given(addresses)
def test_any_address_reaches_the_project_that_it_spells_or_is_explained(outsider, address):
    def outcome(tool, **arguments):
        try:
            return outsider.call(tool, **arguments)
        except ToolError as error:
            assert "unexpectedly" not in str(error)  # noqa: PT017
            return ""

    read = outcome("read_file", project=address, path="README.md")
    assert "This is vault." not in read
    assert ("This is api." in read) == (address.strip().lower() in ("api", "api@desk", "api@local"))
    assert "vault" not in outcome("find_files", project=address, pattern="README.md").lower()
    assert "vault" not in outcome("send_message", to=address, message="Hello").lower()
    assert not outcome("send_message", reply_to=address, message="Hello")
    assert not outcome("check_status", job_id=address)
