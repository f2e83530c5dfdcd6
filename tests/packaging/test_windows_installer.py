"""The life of the Windows installer, on Windows or under wine. The tests are its stages, in order."""

import contextlib
import ctypes
import json
import os
import shutil
import subprocess
import winreg
from pathlib import Path

import psutil
import pytest
from keyring.backends.Windows import WinVaultKeyring

from installer.layout import DIST, LICENCES
from kithnet import __version__
from kithnet.identity.key import PASSPHRASE
from kithnet.login.run_key import RUN
from tests.packaging import checks, older
from tests.support.client import text_of, unframed
from tests.support.waiting import PATIENCE, alive, eventually

pytestmark = checks.throwaway
APPS = r"Software\Microsoft\Windows\CurrentVersion\Uninstall\Kithnet"
PROGRAMS = Path(os.environ["LOCALAPPDATA"], "Programs", "Kithnet")
SHORTCUT = Path(os.environ["APPDATA"], r"Microsoft\Windows\Start Menu\Programs\Kithnet.lnk")
# Longer than a string of NSIS's, and with a variable that must stay one.
PATH = ";".join([r"%USERPROFILE%\bin", *(rf"C:\tools\number-{number}" for number in range(80))])


def registry(key, name):
    # A key that the uninstaller deletes while it is open is another error than one that is missing.
    with contextlib.suppress(OSError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, key) as opened:
        return winreg.QueryValueEx(opened, name)[0]
    return None


def install(machine, folder, version):
    setup = folder / f"Kithnet-{version}-Setup.exe"
    subprocess.run([setup, "/S"], env=machine.env, check=True, timeout=10 * PATIENCE)
    return checks.await_version(machine, version)


def uninstall(machine, *options):
    # It goes on in a copy of itself, and removes its entry in Apps last.
    command = " ".join([registry(APPS, "QuietUninstallString"), *options])
    subprocess.run(command, env=machine.env, check=True, timeout=PATIENCE)
    eventually(lambda: registry(APPS, "DisplayName") is None, 6 * PATIENCE)


def passphrase(instance):
    return WinVaultKeyring().get_password("Kithnet", f"{PASSPHRASE} {instance}")


def console_windows():
    found, user32 = set(), ctypes.windll.user32
    for kind in ("ConsoleWindowClass", "WineConsoleClass", "CASCADIA_HOSTING_WINDOW_CLASS"):
        window = 0
        while window := user32.FindWindowExW(None, window, kind, None):
            found |= {window} if user32.IsWindowVisible(window) else set()
    return found


@pytest.fixture(scope="module")
def desk(module_machine):
    made = module_machine("Zoë Smith", programs=PROGRAMS, claude_path=None)
    made.name = made.env["KITHNET_NAME"] = "desk"
    # Python's folders stay off PATH, where they would supply a library that the bundle lacks.
    folders = [os.path.dirname(shutil.which(program)) for program in ("hostname", "git")]
    made.env["PATH"] = ";".join([*folders, str(made.folder)])
    made.env["BROWSER"] = shutil.which("hostname")  # For a panel that has no window.
    del made.env["PYTHON_KEYRING_BACKEND"]
    made.consoles = console_windows()
    checks.install_cursor(made)
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, "Environment") as key:
        winreg.SetValueEx(key, "Path", 0, winreg.REG_EXPAND_SZ, PATH)
    return made


def test_a_silent_install_starts_the_app_which_sets_everything_up(desk):
    status = install(desk, older.folder("win32"), older.VERSION)
    assert psutil.Process(status["pid"]).cmdline() == [str(PROGRAMS / "kithnetw.exe")]
    assert registry(RUN, "kithnet") == f'"{PROGRAMS / "kithnetw.exe"}"'
    assert checks.cursor_servers(desk)["kithnet"]["command"] == str(PROGRAMS / "kithnet-mcp.exe")
    assert registry("Environment", "Path") == f"{PATH};{PROGRAMS}"
    assert registry(APPS, "DisplayVersion") == older.VERSION
    assert SHORTCUT.exists()
    assert "\npywebview " in next(PROGRAMS.glob(f"lib-*/{LICENCES}")).read_text("utf-8")


def test_the_tray_icon_is_up(desk):
    pid, user32 = desk.pid, ctypes.windll.user32

    def classes():
        window, owner, name = 0, ctypes.c_ulong(), ctypes.create_unicode_buffer(200)
        while window := user32.FindWindowExW(None, window, None, None):
            user32.GetWindowThreadProcessId(window, ctypes.byref(owner))
            if owner.value == pid and user32.GetClassNameW(window, name, len(name)):
                yield name.value

    assert eventually(lambda: any(name.endswith("SystemTrayIcon") for name in classes()))


def test_claude_cmd_gets_a_long_question_whole_and_no_console_opens(desk, tmp_path):
    desk.project("api")
    session, question = desk.session(), 'Why & how is "%PATH%" ^ naïve?\n' * 1400
    assert unframed(session.call("ask_cross_project", project="api", question=question)) == f"echo: {question}"

    held = session.begin_call("ask_cross_project", project="api", question=f"hold {tmp_path / 'run'}")
    eventually((tmp_path / "run").exists)
    assert console_windows() <= desk.consoles
    assert str(PROGRAMS) not in psutil.Process(json.loads((tmp_path / "run").read_text())[0]).environ()["PATH"]
    (tmp_path / "run").unlink()
    assert "released" in text_of(held.result(PATIENCE))


def test_an_upgrade_works_while_the_hub_and_a_shim_run_and_keeps_everything(desk, machine):
    laptop = machine("laptop").start()
    desk.pair(laptop)
    desk.share("api", "laptop", "read")
    before, session = desk.call("status"), desk.session()
    assert "Windows Credential Manager" in before["keys"]
    desk.instance = json.loads(Path(desk.home.path("keychain.json")).read_bytes())["instance"]
    assert passphrase(desk.instance)
    assert not os.path.exists(desk.home.path("secrets.json"))

    install(desk, DIST, __version__)
    assert not alive(before["pid"])
    assert registry("Environment", "Path") == f"{PATH};{PROGRAMS}"
    laptop.await_link(desk)
    assert desk.call("status")["fingerprint"] == before["fingerprint"]
    assert "This is api." in laptop.session().call("read_file", project="api@desk", path="README.md")
    assert "This is api." in session.call("read_file", project="api", path="README.md")

    # The old shim can still load what it needs to start a hub, and starts the new one.
    desk.kill()
    eventually(lambda: "notifications/tools/list_changed" in str(session.unasked.queue))
    checks.await_version(desk, __version__)
    assert "api" in session.call("list_projects")


def test_the_bundle_lacks_nothing(desk, free_port):
    checks.lacks_nothing(desk, free_port)


def test_uninstalling_removes_all_but_the_data(desk):
    uninstall(desk)
    assert not PROGRAMS.exists(), list(PROGRAMS.rglob("*"))[:20]
    assert not SHORTCUT.exists()
    assert registry(RUN, "kithnet") is None
    assert registry("Environment", "Path") == PATH
    assert (desk.folder / ".cursor/mcp.json").read_text() == checks.CURSOR
    assert os.path.exists(desk.home.path("identity.pem"))
    assert passphrase(desk.instance)


def test_installing_again_finds_the_data_and_a_purge_deletes_it(desk):
    assert install(desk, DIST, __version__)["devices"] == 1
    assert "kithnet" in checks.cursor_servers(desk)
    uninstall(desk, "/PURGE")
    assert not os.path.exists(desk.home.database)
    assert passphrase(desk.instance) is None
