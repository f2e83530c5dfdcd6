"""Connecting, disconnecting and refreshing, and what is remembered between them."""

import json
import subprocess
from dataclasses import replace

import pytest

from kithnet.clients import Action, Entry, State, connect, disconnect, refresh, snippet, survey
from kithnet.errors import Invalid, Refused
from kithnet.paths import Home
from tests.login.machines import files_under, installation, write
from tests.support.needs import need_programs

ORIGINAL = '{\n  "mcpServers": {\n    "db": {"command": "db", "env": {"TOKEN": "hunter2"}}\n  }\n}\n'


@pytest.fixture
def cursor(user):
    return write(user / ".cursor/mcp.json", ORIGINAL)


@pytest.fixture
def moved(user, machine):
    return replace(machine, script_path=installation(user / "elsewhere/env/bin"))


def actions(outcomes):
    return {each.client: each.action for each in outcomes}


def finding(home, machine, client="cursor"):
    return next(each for each in survey(home, machine=machine) if each.client == client)


def entry_of(file):
    return json.loads(file.read_text())["mcpServers"].get("kithnet")


def set_entry(file, **fields):
    file.write_text(json.dumps({"mcpServers": {"kithnet": fields}}))


def test_states_follow_the_life_of_an_entry(cursor, home, machine, moved):
    assert finding(home, machine).state is State.PRESENT
    connect(home, machine=machine)
    assert finding(home, machine).state is State.CONNECTED
    assert finding(home, moved).state is State.STALE
    disconnect(home, machine=machine)
    assert finding(home, machine).state is State.DISCONNECTED
    cursor.write_text("{\n?")
    assert (finding(home, machine).state, finding(home, machine).error.line) == (State.BROKEN, 2)


def test_survey_gives_what_the_client_would_run(cursor, home, machine):
    set_entry(cursor, command="wrap", args=["-v"], env={"A": "1"}, disabled=True)
    assert finding(home, machine).entry == Entry("wrap", ("-v",), {"A": "1"}, enabled=False)


def test_restart_is_asked_for_only_where_needed(cursor, user, home, machine):
    write(user / ".config/Code/User/mcp.json")
    assert {each.client: each.restart for each in connect(home, machine=machine)} == {
        "cursor": "Restart Cursor.",
        "vscode": "",
    }
    assert not any(each.restart for each in connect(home, machine=machine))


def test_refresh_sets_up_clients_installed_since(cursor, user, home, machine):
    assert actions(refresh(home, machine=machine)) == {"cursor": Action.ADDED}
    (user / ".codex").mkdir()
    assert actions(refresh(home, machine=machine)) == {"codex": Action.ADDED}
    assert refresh(home, machine=machine) == []


def test_refresh_reports_a_broken_file_unless_disconnected(cursor, home, machine):
    cursor.write_text("{")
    assert actions(refresh(home, machine=machine)) == {"cursor": Action.FAILED}
    assert actions(disconnect(home, machine=machine)) == {"cursor": Action.UNCHANGED}
    assert refresh(home, machine=machine) == []


def test_repair_keeps_the_users_additions(cursor, home, moved):
    mine = {"args": ["--verbose"], "env": {"KITHNET_SESSION_NAME": "me"}, "timeout": 5}
    set_entry(cursor, command="C:\\Old\\kithnet-mcp.exe", **mine)
    assert actions(refresh(home, machine=moved)) == {"cursor": Action.UPDATED}
    assert entry_of(cursor) == {"command": moved.script_path("kithnet-mcp"), **mine}


def test_original_comes_back_after_many_repairs(cursor, user, home, machine, moved):
    cursor.write_text('{"mcpServers": {  }}')
    for each in [machine, moved] * 5:
        assert refresh(home, machine=each)
    assert len(files_under(user / ".kithnet/backups")) == 6
    disconnect(home, machine=machine)
    assert cursor.read_text() == '{"mcpServers": {  }}'


def test_disconnect_keeps_what_changed_since(cursor, home, machine, moved):
    connect(home, machine=machine)
    cursor.write_text(cursor.read_text().replace("hunter2", "hunter3"))
    refresh(home, machine=moved)
    disconnect(home, machine=machine)
    assert cursor.read_text() == ORIGINAL.replace("hunter2", "hunter3")


def test_disconnect_works_without_the_backups(cursor, user, home, machine):
    connect(home, machine=machine)
    for backup in files_under(user / ".kithnet/backups"):
        backup.unlink()
    disconnect(home, machine=machine)
    assert cursor.read_text() == ORIGINAL


@pytest.mark.parametrize("names", [[], ["cursor"]])
def test_disconnected_client_stays_so_until_setup(names, cursor, home, machine):
    connect(home, machine=machine)
    disconnect(home, ["cursor"], machine=machine)
    connect(home, ["codex"], machine=machine)
    assert refresh(home, machine=machine) == []
    assert actions(connect(home, names, machine=machine))["cursor"] is Action.ADDED


@pytest.mark.parametrize("undo", [lambda file: file.write_text(ORIGINAL), lambda file: file.unlink()])
def test_entry_deleted_by_hand_stays_deleted(undo, cursor, home, machine):
    refresh(home, machine=machine)
    undo(cursor)
    assert refresh(home, machine=machine) == refresh(home, machine=machine) == []
    assert finding(home, machine).state is State.DISCONNECTED


def test_reinstalled_client_is_new(cursor, home, machine):
    refresh(home, machine=machine)
    cursor.unlink()
    cursor.parent.rmdir()
    refresh(home, machine=machine)
    cursor.parent.mkdir()
    assert actions(refresh(home, machine=machine)) == {"cursor": Action.ADDED}


def test_edit_that_a_running_claude_desktop_undid_is_made_again(user, home, machine):
    file = write(user / ".config/Claude/claude_desktop_config.json", "{}")
    running = replace(machine, processes=lambda: {"claude-desktop": 100.0})
    assert "may undo" in refresh(home, machine=running)[0].restart
    refresh(home, machine=running)
    file.write_text("{}")
    assert actions(refresh(home, machine=running)) == {"claude-desktop": Action.ADDED}

    # Once the entry has outlived that process, only the user can have removed it.
    refresh(home, machine=replace(machine, processes=lambda: {"claude-desktop": 200.0}))
    file.write_text("{}")
    assert refresh(home, machine=machine) == []


def test_users_wrapper_is_replaced_only_on_request(cursor, home, machine):
    set_entry(cursor, command="/bin/sh", args=["-c", "kithnet-mcp"])
    assert refresh(home, machine=machine) == []
    connect(home, machine=machine)
    assert entry_of(cursor) == {"command": machine.script_path("kithnet-mcp"), "args": []}


def test_instances_leave_each_others_entries_alone(cursor, user, home, machine, moved):
    other = Home(str(user / "second é"))
    assert refresh(other, machine=machine) == []
    connect(other, machine=machine)
    assert entry_of(cursor)["args"] == ["--home", other.folder]
    assert finding(home, machine).state is State.FOREIGN
    assert refresh(home, machine=moved) == []
    assert actions(disconnect(home, machine=machine)) == {"cursor": Action.UNCHANGED}
    assert actions(refresh(other, machine=moved)) == {"cursor": Action.UPDATED}

    connect(home, machine=machine)
    assert entry_of(cursor)["args"] == []
    assert actions(disconnect(other, machine=machine)) == {"cursor": Action.UNCHANGED}


@pytest.mark.parametrize("token", ["hunter2", "changed meanwhile"])
def test_an_entry_taken_from_another_instance_is_given_back(token, cursor, user, home, machine, moved, monkeypatch):
    connect(home, machine=machine)
    before = cursor.read_text()
    monkeypatch.setenv("KITHNET_HOME", str(user / "trial"))
    connect(Home(), machine=moved)
    cursor.write_text(cursor.read_text().replace("hunter2", token))
    disconnect(Home(), machine=moved)
    assert cursor.read_text() == before.replace("hunter2", token)
    disconnect(home, machine=machine)
    assert cursor.read_text() == ORIGINAL.replace("hunter2", token)


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.parametrize("setups", [(0, 1), (0, 1, 0)])
def test_no_entry_is_left_once_both_instances_have_gone(setups, order, cursor, user, home, machine):
    homes = home, Home(str(user / "trial"))
    for each in setups:
        connect(homes[each], machine=machine)
    for each in order:
        disconnect(homes[each], machine=machine)
    assert cursor.read_text() == ORIGINAL


def test_setup_outranks_a_variable_that_names_another_instance(cursor, home, machine):
    set_entry(cursor, command="kithnet-mcp", env={"KITHNET_HOME": "/srv/other"})
    connect(home, machine=machine)
    assert finding(home, machine).state is State.CONNECTED


def test_dry_run_writes_nothing_and_its_diff_applies(cursor, user, home, machine):
    need_programs("patch")
    before = set(user.rglob("*")), files_under(user)
    outcomes = connect(home, ["cursor", "claude-code"], dry_run=True, machine=machine)
    assert (set(user.rglob("*")), files_under(user)) == before
    copy = write(user / "copy", ORIGINAL)
    subprocess.run(["patch", "--quiet", copy], input=outcomes[1].diff.encode(), check=True)
    connect(home, machine=machine)
    assert copy.read_text() == cursor.read_text()


@pytest.mark.parametrize(
    "content",
    [
        ORIGINAL,
        ORIGINAL.replace("\n", ""),
        '{"mcpServers": { /* hunter2 */ "db": {"pin": 424242}}}',
        '{"mcpServers": {"kithnet": {"command": "wrap", "env": {"A": "hunter2"}, "args": ["424242"]}}}',
    ],
)
def test_diff_shows_no_secrets(content, cursor, home, machine):
    cursor.write_text(content)
    (adding,) = connect(home, dry_run=True, machine=machine)
    assert machine.script_path("kithnet-mcp") in adding.diff
    assert "hunter2" not in adding.diff
    assert "424242" not in adding.diff
    assert cursor.read_text() == content


def test_snippet_is_a_whole_settings_file(user, machine):
    other = Home(str(user / "other"))
    entry = {"command": machine.script_path("kithnet-mcp"), "args": ["--home", other.folder]}
    assert json.loads(snippet(other, machine=machine)) == {"mcpServers": {"kithnet": entry}}


def test_first_version_of_the_ledger_is_read(cursor, user, home, machine):
    record = {
        "client": "cursor",
        "written": None,
        "original": None,
        "made_section": False,
        "made_folders": 0,
        "overwriter": None,
    }
    stored = {"version": 1, "disconnected": ["codex"], "files": {str(cursor): record}}
    write(user / ".kithnet/clients.json", json.dumps(stored))
    (user / ".codex").mkdir()
    assert finding(home, machine).state is finding(home, machine, "codex").state is State.DISCONNECTED


@pytest.mark.parametrize(("stored", "error"), [('{"version": 2}', Refused), ("{", Invalid), ("[]", Invalid)])
def test_unreadable_ledger_stops_all_edits(stored, error, cursor, user, home, machine):
    ledger = write(user / ".kithnet/clients.json", stored)
    with pytest.raises(error, match=r"clients\.json"):
        refresh(home, machine=machine)
    assert (ledger.read_text(), cursor.read_text()) == (stored, ORIGINAL)
