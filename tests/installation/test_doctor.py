"""`doctor`, with each fault made for real where one machine can make it."""

import asyncio
import json
import os
import shutil
import signal
import socket
from ipaddress import IPv4Interface

import pytest

from kithnet.doctor.hub import HubView
from kithnet.doctor.network import check_discovery, check_port
from kithnet.doctor.programs import check_programs
from kithnet.doctor.reach import judge
from kithnet.link import troubles
from kithnet.login.machine import System
from kithnet.paths import Home
from kithnet.processes.children import Children
from kithnet.settings import Settings
from tests.installation.computers import (
    AUTOSTART,
    CURSOR,
    DESKTOP,
    SHIM,
    VSCODE,
    WINDSURF,
    Keyring,
    claude,
    install,
    make_key,
    run,
    with_entry,
)
from tests.login.machines import script
from tests.support.machines import BIN
from tests.support.needs import need_namespaces, real_claude
from tests.support.waiting import eventually

LAN = {IPv4Interface("192.168.1.5/24"): "eth0"}


def examine(machine, *options):
    """Each name's last check, as one line. The exit status must agree with them, and each trouble have a fix."""
    status, said = run(machine, "doctor", "--json", *options)
    report = json.loads(said)
    faulty = any(check["level"] == "fault" for check in report["checks"])
    assert (status, report["ok"]) == (int(faulty), not faulty)
    assert all(check["fix"] for check in report["checks"] if check["level"] in ("fault", "warning"))
    return {check["name"]: line(**check) for check in report["checks"]}


def line(name, level, message, fix):
    return f"{level}: {message} {fix}"


def says(text, level, *phrases):
    return text.startswith(f"{level}:") and all(str(phrase) in text for phrase in phrases)


def faults(checks):
    return {name for name, text in checks.items() if says(text, "fault")}


def test_a_healthy_machine_has_no_fault_by_command_or_by_control_api(computer):
    desk, laptop = computer(systemd=True), computer("laptop").start()
    install(desk, CURSOR)
    desk.cli("setup")
    desk.pair(laptop)
    checks = examine(desk)
    assert {name for name, text in checks.items() if not says(text, "ok")} == {"Tray", "Discovery"}
    assert says(checks["Hub"], "ok", desk.pid)
    assert says(checks["Cursor"], "ok", "tools")
    assert says(checks["Claude login"], "ok", "your Claude login (zoe@example.com, max)")
    assert says(checks["Keychain"], "ok", "owner-only file")
    assert says(checks["Port"], "ok", desk.call("status")["listen"])
    assert says(checks["Device laptop"], "ok", "Online")
    assert says(checks["Tray"], "note", "runs headless", "no display")
    assert [check["name"] for check in desk.call("doctor")["checks"]] == list(checks)
    assert desk.cli("doctor").endswith("\nNo faults.\n")
    assert desk.json("projects") == []


def test_it_starts_the_hub_unless_the_user_stopped_it(computer):
    desk = computer()
    checks = examine(desk)
    assert not faults(checks)
    assert says(checks["AI clients"], "note", "paste")
    assert says(checks["Login service"], "note", "no systemd")
    assert not os.path.exists(desk.home.path("keychain.json"))
    desk.call("pause", paused=True)
    assert says(examine(desk)["Hub"], "warning", "kithnet resume")

    desk.cli("stop")
    install(desk, CURSOR, with_entry(SHIM))
    checks = examine(desk)
    assert says(checks["Hub"], "warning", "stopped")
    assert says(checks["Cursor"], "note", "waits for the hub")
    assert not faults(checks)
    assert "stopped" in desk.cli("status", ok=False)


def test_a_hub_that_cannot_start_is_explained_and_the_rest_is_still_checked(computer):
    desk = computer()
    config = install(desk, ".kithnet/config.toml", "max_concurrent = 0")
    install(desk, CURSOR, with_entry("/moved/kithnet-mcp"))
    install(desk, WINDSURF, with_entry(SHIM))
    checks = examine(desk)
    assert faults(checks) == {"Hub", "Settings", "Cursor"}
    assert says(checks["Settings"], "fault", config, "max_concurrent")
    assert says(checks["Git"], "ok")

    config.unlink()
    install(desk, ".kithnet/kithnet.db", "not a database" * 100)
    checks = examine(desk)
    assert says(checks["Hub"], "fault", "cannot use its database", "undamaged")
    assert says(checks["Claude login"], "ok")


def test_a_frozen_hub_is_named_by_its_process(computer):
    desk = computer().start()
    os.kill(pid := desk.pid, signal.SIGSTOP)
    try:
        assert says(examine(desk, "--timeout", "1")["Hub"], "fault", "does not answer", f"End process {pid}")
    finally:
        os.kill(pid, signal.SIGCONT)


def test_what_hangs_is_a_fault_and_holds_up_nothing_else(computer):
    desk = computer().start()
    (desk.folder / "bin/git").unlink()
    hang = f"exec {shutil.which('sleep')} 300"
    script(desk.folder / "bin/git", hang)
    script(desk.folder / "claude", hang)
    install(desk, CURSOR, with_entry(script(desk.folder / "wrapper", hang)))
    checks = examine(desk, "--timeout", "2")
    assert all(says(checks[name], "fault", "did not answer") for name in ("Git", "Claude CLI", "Cursor"))
    assert "Devices" in checks


def test_each_entry_is_launched_with_a_bare_path_from_another_folder(computer):
    desk = computer().start()
    desk.env["PATH"] = f"{desk.folder / 'bin'}:{BIN}"
    script(desk.folder / "relative", f'exec "{SHIM}"')
    other = script(desk.folder / "other/kithnet-mcp", f'[ "$WANTED" = yes ] && exec "{SHIM}"')
    install(desk, CURSOR, with_entry(script(desk.folder / "needs-path", "exec kithnet-mcp")))
    install(desk, WINDSURF, with_entry("./relative"))
    install(desk, ".gemini/settings.json", with_entry(other, env={"WANTED": "yes"}))
    install(desk, ".gemini/config/mcp_config.json", with_entry(SHIM, disabled=True))
    install(desk, ".config/Claude/claude_desktop_config.json", with_entry(SHIM, args=["--home", "/elsewhere"]))
    install(desk, ".claude.json", "{\n,}")
    install(desk, VSCODE)
    install(desk, ".codex/config.toml", "")
    desk.cli("uninstall", "--client", "codex")
    checks = examine(desk)
    assert says(checks["Cursor"], "fault", "does not work", "kithnet setup --client cursor")
    assert says(checks["Windsurf"], "fault", "cannot be started")
    assert says(checks["Gemini CLI"], "warning", "another installation")
    assert says(checks["Antigravity"], "warning", "switched off")
    assert says(checks["Claude Desktop"], "note", "leads elsewhere")
    assert says(checks["Claude Code"], "fault", "line 2")
    assert says(checks["VS Code"], "fault", "no entry", "kithnet setup --client vscode")
    assert says(checks["Codex"], "note", "Not connected")
    assert "\n4 faults, 2 warnings.\n" in run(desk, "doctor")[1]


def test_faults_of_git_and_of_the_claude_cli(computer):
    desk = computer().start()

    def programs():
        return {check["name"]: line(**check) for check in desk.call("check_programs")["checks"]}

    claude(desk, "echo what")
    assert says(programs()["Claude login"], "fault", "did not say", "claude auth status")
    claude(desk, """echo '{"loggedIn": true, "apiProvider": "bedrock"}'""")
    assert says(programs()["Claude login"], "ok", "your bedrock account")
    claude(desk, "true", version="2.0.1")
    assert says(programs()["Claude CLI"], "fault", "too old", "Run: claude update")
    (desk.folder / "claude").unlink()
    (desk.folder / "bin/git").unlink()
    script(desk.folder / "bin/git", "echo no developer tools >&2; exit 1")
    checks = examine(desk)
    assert says(checks["Claude CLI"], "fault", "not found", "kithnet config set claude_path")
    assert says(checks["Git"], "fault", "no developer tools", "Reinstall git")


def test_missing_git(monkeypatch, tmp_path):
    # Not by command: the hub would find it in the usual folders.
    monkeypatch.setenv("PATH", str(tmp_path))
    children = Children()
    children.path_known.set()
    git = asyncio.run(check_programs(children, None, 60))[0]
    assert (git.level, git.fix) == ("fault", "Install git, then try again.")


def test_the_real_cli_is_asked_as_a_run_would_be(computer):
    need_namespaces()
    key = {"ANTHROPIC_API_KEY": "made-up"}
    # Each command has its own hub, and no network.
    apart = [shutil.which("unshare"), "--net", "--pid", "--mount-proc", "--fork", "--kill-child", "/bin/sh", "-c"]
    apart += [f'{shutil.which("ip")} link set lo up && "$@"; exit $?', "sh"]
    desk = computer(claude_path=real_claude(), env=key, prefix=apart)
    install(desk, ".claude/settings.json", json.dumps({"env": key}))
    checks = examine(desk)
    assert says(checks["Claude CLI"], "ok", "2.1.358")
    assert says(checks["Claude login"], "fault", "claude auth login", "claude_env ANTHROPIC_API_KEY")

    install(desk, ".claude/settings.json", json.dumps({"apiKeyHelper": "echo made-up"}))
    assert says(examine(desk)["Claude login"], "ok", "API key from apiKeyHelper")
    install(desk, ".claude/settings.json")
    desk.env["KITHNET_CLAUDE_ENV"] = "ANTHROPIC_API_KEY"
    assert says(examine(desk)["Claude login"], "ok", "API key from ANTHROPIC_API_KEY")


def test_the_login_is_judged_by_the_hubs_environment_not_the_terminals(computer):
    desk = computer(claude_env="WORK_KEY").start()
    claude(desk, """[ "$WORK_KEY" ] && echo '{"loggedIn": true}' || echo '{"loggedIn": false}'""")
    desk.env["WORK_KEY"] = "made-up"
    assert says(examine(desk)["Claude login"], "fault", "what claude_env names: WORK_KEY")


def test_login_service_faults(computer):
    desk = computer(env=DESKTOP).start()
    assert says(examine(desk)["Login service"], "warning", "Not installed", "kithnet setup")
    desk.cli("setup", "--no-service")
    assert says(examine(desk)["Login service"], "note", "Left out")
    for content, level, phrase in [
        ("Exec=/moved/kithnet", "fault", "gone"),
        (f"Exec={BIN / 'kithnet'}\nHidden=true", "note", "switched off"),
    ]:
        install(desk, AUTOSTART, f"[Desktop Entry]\n{content}\n")
        assert says(examine(desk)["Login service"], level, phrase, "kithnet setup")


def test_a_unit_that_ends_at_logout_or_is_not_loaded(computer):
    server = computer(systemd=True)
    script(server.folder / "bin/loginctl", "echo Linger=no")
    assert "enable-linger" in server.cli("setup")
    assert says(examine(server)["Login service"], "warning", "enable-linger")
    script(server.folder / "bin/systemctl", "exit 1")
    assert says(examine(server)["Login service"], "warning", "daemon-reload")


def test_a_locked_keychain_is_a_fault_only_while_the_hub_needs_it(computer):
    desk, laptop = computer(), computer("laptop").start()
    keyring = Keyring(desk)
    assert says(examine(desk)["Keychain"], "ok", "will use the keychain (Secret Service)")
    assert keyring.count() == 0
    desk.pair(laptop)
    keyring.lock()
    assert says(examine(desk)["Keychain"], "ok")
    desk.kill(signal.SIGTERM)
    checks = examine(desk)
    assert says(checks["Keychain"], "fault", "Unlock the keychain")
    assert faults(checks) == {"Keychain"}


def test_a_lost_key_is_found_before_the_next_start(computer):
    desk = computer()
    make_key(desk)
    os.unlink(desk.home.path("identity.pem"))
    assert says(examine(desk)["Keychain"], "fault", "is missing", "backup")


def test_a_taken_port_before_and_after_pairing(computer, free_port):
    desk, laptop = computer(listen=f"127.0.0.1:{free_port}"), computer("laptop").start()
    with socket.create_server(("127.0.0.1", free_port)):
        assert says(examine(desk)["Port"], "fault", free_port, "kithnet config set listen")
    desk.pair(laptop)
    desk.kill(signal.SIGTERM)
    with socket.create_server(("127.0.0.1", free_port)):
        checks = examine(desk)
    assert says(checks["Port"], "fault", "cannot listen", "kithnet config set listen")
    assert faults(checks) == {"Port"}


def test_devices_that_are_away_warn_and_one_that_forgot_us_is_a_fault(computer, free_port):
    desk, laptop = computer().start(), computer("laptop", listen=f"127.0.0.1:{free_port}").start()
    desk.pair(laptop)

    def check_once(*wanted):
        eventually(lambda: desk.call("devices")["devices"][0]["trouble"] in wanted)
        return examine(desk)["Device laptop"]

    laptop.kill(signal.SIGTERM)
    assert says(check_once(troubles.NOT_RUNNING), "warning", "not running there")
    with socket.create_server(("127.0.0.1", free_port)):  # It never answers, as behind a firewall.
        assert says(check_once(troubles.NO_ANSWER), "warning", "firewall", "ufw allow")
    laptop.start().await_link(desk)
    laptop.call("unpair", device="desk")
    assert says(check_once(troubles.FORGOTTEN, troubles.HUNG_UP), "fault", "kithnet pair")


@pytest.mark.parametrize(
    ("system", "trouble", "host", "interfaces", "level", "wanted", "unwanted"),
    [
        (System.MACOS, troubles.NO_ROUTE, "192.168.1.9", LAN, "warning", "Privacy & Security > Local Network", "VPN"),
        (System.LINUX, troubles.NO_ROUTE, "10.0.0.9", LAN, "warning", "another network", "Local Network"),
        (System.WINDOWS, troubles.NO_ANSWER, "laptop.example", LAN, "warning", "Windows Security", "another network"),
        (System.LINUX, troubles.NO_ANSWER, "100.101.1.2", LAN, "warning", "tailscale status", "another network"),
        (
            *(System.MACOS, troubles.NO_ANSWER, "192.168.1.9", LAN | {IPv4Interface("10.8.0.2/32"): "utun4"}),
            *("warning", "A VPN is up (utun4)", "Local Network"),
        ),
        (System.LINUX, troubles.OTHER_VERSION, "192.168.1.9", LAN, "fault", "same version", "firewall"),
    ],
)
def test_likely_causes_of_an_unreachable_device(system, trouble, host, interfaces, level, wanted, unwanted):
    device = {"name": "laptop", "online": False, "trouble": trouble, "address": f"{host}:47474"}
    check = judge(device, system, 47474, interfaces)
    assert check.level == level
    assert wanted in check.fix
    assert unwanted not in check.fix


def test_discovery_and_a_fallback_port_from_what_the_hub_reports(tmp_path):
    def view(listen="127.0.0.1:1", **broken):
        status = {"listen": listen, "fault": None, "discovery_troubles": broken}
        return HubView(Home(str(tmp_path)), Settings(), status)

    (one,) = check_discovery(view(mDNS="Address already in use"))
    assert says(line(**vars(one)), "warning", "already in use", "5353", "--host")
    assert {check.level for check in check_discovery(view(mDNS="no", broadcast="no"))} == {"fault"}
    assert says(line(**vars(check_discovery(view())[0])), "warning", "no IPv4 network", "listen 0.0.0.0:47474")
    with socket.create_server(("127.0.0.1", 0)) as port:
        fallback = view(f"127.0.0.1:{port.getsockname()[1]}")
        assert says(line(**vars(check_port(fallback, 60)[0])), "warning", "47474 was taken")
    assert says(line(**vars(check_port(fallback, 60)[0])), "fault", "cannot connect", "firewall")
