"""`setup`, `uninstall` and the app's starts, through the real commands. tests/clients has the editing itself."""

import json
import os
import subprocess
import sys

import pytest

from installer.layout import ROOT
from kithnet.control import Control
from kithnet.errors import NotFound, Unavailable
from tests.installation.computers import (
    AUTOSTART,
    CURSOR,
    DESKTOP,
    SHIM,
    SYSTEMCTL,
    UNIT,
    VSCODE,
    WINDSURF,
    Keyring,
    entry,
    install,
    make_key,
    run,
    with_entry,
)
from tests.login.machines import files_under, script, write
from tests.support.machines import BIN
from tests.support.waiting import PATIENCE, eventually


@pytest.fixture
def desk(computer):
    return computer(env=DESKTOP)


def start_once(machine, *arguments):
    """Run the app until its hub answers, end it, and return all that it said."""
    app = machine.spawn(*arguments, stderr=subprocess.STDOUT)
    eventually(lambda: Control.attach(machine.home)).close()
    app.terminate()
    said = app.communicate(timeout=PATIENCE)[0]
    assert app.returncode == 0, said
    assert "Traceback" not in said, said
    return said


def pasted(said):
    return json.loads(said[said.index("{") : said.rindex("}") + 1])["mcpServers"]["kithnet"]


def test_setup_leaves_nothing_to_do_and_uninstall_undoes_it(desk):
    original = '{\n  // mine\n  "mcpServers": {"other": {"command": "x"}}\n}\n'
    cursor = install(desk, CURSOR, original)
    install(desk, VSCODE)
    desk.cli("stop")

    said = desk.cli("setup")
    assert all(words in said for words in ("~/.cursor/mcp.json", "VS Code", "Restart Cursor.", "kithnet add PATH"))
    assert entry(desk, VSCODE)["command"] == SHIM
    assert not (desk.folder / WINDSURF).parent.exists()
    assert str(BIN / "kithnet") in (desk.folder / AUTOSTART).read_text()
    session = desk.session()
    assert session.request("tools/list")["result"]["tools"]

    written = cursor.read_bytes()
    again = desk.cli("setup")
    assert (again.count("unchanged"), "Restart" in again, cursor.read_bytes()) == (3, False, written)

    assert desk.cli("uninstall").count("removed") == 3
    assert cursor.read_text() == original
    assert not (desk.folder / AUTOSTART).exists()
    assert "Kithnet is stopped" in session.refusal("list_projects")
    assert os.path.exists(desk.home.database)

    install(desk, WINDSURF)
    assert "kithnet setup" in start_once(desk)
    assert (cursor.read_text(), entry(desk, WINDSURF)) == (original, None)
    assert not (desk.folder / AUTOSTART).exists()


def test_dry_run_shows_the_changes_and_makes_none(desk):
    install(desk, CURSOR, '{"mcpServers": {"other": {"env": {"TOKEN": "hunter2"}}}}')
    before = files_under(desk.folder)
    said = desk.cli("setup", "--dry-run")
    assert SHIM in said
    assert "+[Desktop Entry]" in said
    assert "hunter2" not in said
    assert files_under(desk.folder) == before
    assert not os.path.exists(desk.home.folder)


def test_a_broken_file_fails_setup_after_the_others_are_done(desk):
    broken = install(desk, CURSOR, '{\n"a": }')
    install(desk, WINDSURF)
    status, said = run(desk, "setup")
    assert status == 1
    assert f"{broken}, line 2" in said
    assert broken.read_text() == '{\n"a": }'
    assert entry(desk, WINDSURF)
    assert (desk.folder / AUTOSTART).exists()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["setup", "--client", "emacs"], "Choose from: claude-code"),
        (["uninstall", "--client", "emacs"], "Choose from: claude-code"),
        (["uninstall", "--client", "cursor", "--purge"], "does not go with"),
    ],
)
def test_bad_arguments_change_nothing(desk, arguments, complaint):
    before = files_under(desk.folder)
    assert complaint in desk.cli(*arguments, ok=False)
    assert files_under(desk.folder) == before


def test_setup_and_uninstall_work_when_the_hub_cannot_start(desk):
    install(desk, CURSOR)
    desk.cli("stop")
    install(desk, ".kithnet/config.toml", "listen = [")
    assert "not valid TOML" in desk.cli("setup")
    assert entry(desk, CURSOR)
    assert not os.path.exists(desk.home.stopped)
    desk.cli("uninstall", "--purge")
    assert (entry(desk, CURSOR), os.listdir(desk.home.folder)) == (None, ["stopped"])


def test_choices_of_clients_and_of_no_service_are_remembered(desk):
    install(desk, VSCODE)
    desk.cli("setup", "--client", "cursor", "--client", "codex", "--no-service")
    assert entry(desk, CURSOR)
    desk.cli("uninstall", "--client", "cursor")
    assert desk.pid
    assert SHIM in (desk.folder / ".codex/config.toml").read_text()

    install(desk, CURSOR)
    install(desk, WINDSURF)
    said = desk.cli()
    assert "already running" in said
    assert "Restart Windsurf" in said
    assert [bool(entry(desk, file)) for file in (WINDSURF, CURSOR, VSCODE)] == [True, False, False]
    desk.cli("setup", "--client", "vscode")
    assert not (desk.folder / AUTOSTART).exists()

    desk.cli("setup")
    assert entry(desk, CURSOR)
    assert (desk.folder / AUTOSTART).exists()


def test_first_run_sets_up_and_later_starts_keep_up(desk):
    install(desk, CURSOR)
    said = start_once(desk)
    for words in ("Cursor", "Login service", "Restart Cursor.", "kithnet add PATH", "kithnet pair", "headless"):
        assert words in said
    assert "mcpServers" not in said

    autostart = desk.folder / AUTOSTART
    current = autostart.read_text()
    autostart.write_text(current.replace(str(BIN), "/moved"))
    install(desk, CURSOR, with_entry("/moved/kithnet-mcp"))
    install(desk, WINDSURF)
    said = start_once(desk, "serve")
    assert said.startswith("Kithnet is running")
    assert (entry(desk, CURSOR)["command"], entry(desk, WINDSURF)["command"]) == (SHIM, SHIM)
    assert autostart.read_text() == current

    autostart.unlink()
    install(desk, CURSOR)
    assert len(start_once(desk).splitlines()) == 2
    assert (autostart.exists(), entry(desk, CURSOR)) == (False, None)


def test_the_hub_answers_while_a_later_start_waits_for_a_client(desk):
    start_once(desk)
    install(desk, ".claude.json")
    (lock := desk.folder / ".claude.json.lock").mkdir()
    desk.start()
    eventually(lambda: os.path.exists(desk.home.path("clients.json.lock")))
    assert desk.pid
    assert entry(desk, ".claude.json") is None
    lock.rmdir()
    eventually(lambda: entry(desk, ".claude.json"))


def test_first_run_beside_a_running_hub_respects_an_earlier_disconnection(desk):
    install(desk, CURSOR)
    install(desk, WINDSURF)
    desk.cli("uninstall", "--client", "cursor")
    desk.session()
    assert entry(desk, WINDSURF) is None
    assert "already running" in desk.cli()
    assert (bool(entry(desk, WINDSURF)), entry(desk, CURSOR)) == (True, None)


def test_a_bare_server_gets_a_note_and_an_entry_to_paste_then_a_unit_once_it_can(computer):
    server = computer()
    said = start_once(server)
    assert "no desktop and no systemd" in said
    assert pasted(said) == {"command": SHIM, "args": []}
    assert "no desktop and no systemd" in server.cli("setup")
    script(server.folder / "bin/systemctl", SYSTEMCTL)
    assert "systemd user unit" in server.cli("serve")
    assert f"{BIN / 'kithnet'} serve" in (server.folder / UNIT).read_text()


def test_hubs_that_nobody_asked_to_set_up_do_not(desk):
    install(desk, CURSOR)
    start_once(desk, "serve")
    assert entry(desk, CURSOR) is None
    assert not (desk.folder / AUTOSTART).exists()

    start_once(desk)
    install(desk, WINDSURF)
    desk.cli("projects")
    desk.cli("stop")
    assert entry(desk, WINDSURF) is None


def test_another_home_sets_up_only_when_asked(desk):
    install(desk, CURSOR)
    desk.home = type(desk.home)(str(desk.folder / "other é"))
    desk.env["KITHNET_HOME"] = desk.home.folder
    assert pasted(start_once(desk)) == {"command": SHIM, "args": ["--home", desk.home.folder]}
    assert entry(desk, CURSOR) is None
    assert not (desk.folder / ".config").exists()

    desk.cli("setup", "--no-service")
    assert entry(desk, CURSOR)["args"] == ["--home", desk.home.folder]
    install(desk, WINDSURF)
    desk.cli()
    assert entry(desk, WINDSURF) is None


def test_the_app_needs_no_console(desk):
    install(desk, CURSOR)
    desk.prefix = ["/bin/sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"]
    assert start_once(desk) == ""
    assert entry(desk, CURSOR)


def test_damaged_choices_are_reported_and_do_not_stop_the_hub(desk):
    install(desk, ".kithnet/installation.json", "[")
    assert "installation.json is damaged" in start_once(desk)
    assert "Delete it" in desk.cli("setup", ok=False)
    desk.cli("uninstall")


def test_after_an_uninstaller_the_next_start_is_a_first_run_that_spares_disconnected_clients(desk):
    def withdraw():
        subprocess.run([sys.executable, "-m", "installer.frozen.steps", "withdraw"], env=desk.env, cwd=ROOT, check=True)
        assert (entry(desk, CURSOR), (desk.folder / AUTOSTART).exists()) == (None, False)

    install(desk, CURSOR)
    install(desk, WINDSURF)
    desk.cli("setup")
    desk.cli("uninstall", "--client", "windsurf")
    withdraw()
    assert "Setting up Kithnet" in start_once(desk)
    assert (bool(entry(desk, CURSOR)), entry(desk, WINDSURF)) == (True, None)
    install(desk, ".kithnet/installation.json", "[")
    withdraw()


def test_purge_deletes_all_state_and_running_shims_do_not_bring_it_back(desk):
    install(desk, CURSOR)
    desk.cli("setup")
    desk.cli("config", "set", "model", "haiku")
    make_key(desk)
    desk.cli("panel", "--browser")
    session = desk.session()
    desk.cli("uninstall", "--purge")
    assert "Kithnet is stopped" in session.refusal("list_projects")
    assert desk.session().request("tools/list")["result"]["tools"] == []
    assert os.listdir(desk.home.folder) == ["stopped"]


def test_purge_spares_jobs_and_whatever_else_is_in_the_folder(desk):
    folder = desk.folder / "shared"
    desk.env["KITHNET_HOME"] = str(folder)
    install(desk, CURSOR)
    desk.cli("setup")
    desk.cli("stop")
    for name in ("jobs/1/work.py", "notes.txt", "backups/cursor-old/mine", "secrets.json", "config.toml"):
        write(folder / name, "theirs = 1")
    said = desk.cli("uninstall", "--purge")
    assert f"Kept {folder / 'jobs'}" in said
    assert "Kept 4 other items" in said
    assert sorted(files_under(folder).values()) == [b"", *[b"theirs = 1"] * 5]


def test_nothing_is_purged_while_an_entry_could_not_be_removed(desk):
    install(desk, CURSOR)
    desk.cli("setup")
    install(desk, CURSOR, with_entry(SHIM) + "}")
    assert "Nothing was purged" in desk.cli("uninstall", "--purge", ok=False)
    assert files_under(desk.home.path("backups"))
    assert not (desk.folder / AUTOSTART).exists()


def test_purge_waits_for_a_locked_keychain_and_then_empties_it(desk):
    keyring = Keyring(desk)
    make_key(desk)
    desk.cli("uninstall")
    before = files_under(desk.home.folder)
    keyring.lock()
    assert "Unlock the keychain, then run: kithnet uninstall --purge" in desk.cli("uninstall", "--purge", ok=False)
    assert files_under(desk.home.folder) == before

    keyring.unlock()
    assert keyring.count() == 1
    desk.cli("uninstall", "--purge")
    assert (keyring.count(), os.listdir(desk.home.folder)) == (0, ["stopped"])


def test_the_control_api_does_the_same(computer):
    desk = computer(systemd=True).start()
    install(desk, CURSOR, with_entry("/moved/kithnet-mcp", env={"TOKEN": "hunter2"}))
    install(desk, WINDSURF, "{")

    def states():
        listed = desk.call("clients")["clients"]
        assert "hunter2" not in str(listed)
        return {each["client"]: each["state"] for each in listed if each["client"] in ("cursor", "windsurf")}

    assert states() == {"cursor": "stale", "windsurf": "broken"}
    cursor, windsurf = desk.call("connect_clients", clients=["cursor", "windsurf"])["clients"]
    assert (cursor["action"], cursor["restart"]) == ("updated", "Restart Cursor.")
    assert "line 1" in windsurf["error"]["message"]
    assert states()["cursor"] == "connected"
    desk.call("disconnect_clients", clients=["cursor"])
    assert states()["cursor"] == "disconnected"
    with pytest.raises(NotFound):
        desk.call("connect_clients", clients=["emacs"])

    assert desk.call("login_service")["services"] == []
    assert desk.call("switch_login_service", on=True)["services"][0]["location"] == str(desk.folder / UNIT)
    assert desk.call("switch_login_service", on=False)["services"] == []
    script(desk.folder / "bin/systemctl", "exit 1")
    with pytest.raises(Unavailable, match="no systemd"):
        desk.call("switch_login_service", on=True)

    tools = {tool["name"] for tool in desk.session().request("tools/list")["result"]["tools"]}
    assert not tools & {"clients", "connect_clients", "switch_login_service", "doctor", "check_programs"}


def test_neither_the_commands_nor_the_hub_load_set_up_before_it_is_used(desk):
    code = "import sys, kithnet_app.main, kithnet.hub.wiring; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], env=desk.env, text=True).split())
    assert "kithnet.cli.setup" in loaded
    assert not loaded & {"kithnet.installation", "kithnet.clients", "kithnet.login.service", "kithnet.doctor"}
