"""The life of the .deb, for a user who is not root. The tests are its stages, in order. Run them with `overlay`."""

import contextlib
import os
import subprocess
from pathlib import Path

import psutil
import pytest

from installer.layout import DIST, LICENCES
from kithnet import __version__
from kithnet.errors import Unavailable
from tests.packaging import checks, older
from tests.support import desktop
from tests.support.machines import Machine, script
from tests.support.waiting import PATIENCE, alive, eventually
from tests.tray.bar import Bar

pytestmark = checks.throwaway
USER, PROGRAMS = "kithnet-tester", Path("/opt/kithnet")
AS_USER = ["setpriv", f"--reuid={USER}", f"--regid={USER}", "--init-groups"]


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=6 * PATIENCE)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(folder, version):
    (package,) = folder.glob(f"kithnet_{version}_*.deb")
    run("dpkg", "--install", package)


def hand_over(machine):
    run("chown", "-R", f"{USER}:", machine.folder)


def launch(machine):
    machine.bar.item = None
    tray = machine.spawn()
    machine.bar.find("Open panel")
    return tray


def running():
    return [each for each in psutil.process_iter(["exe"]) if (each.info["exe"] or "").startswith(str(PROGRAMS))]


@pytest.fixture(scope="module")
def desk():
    run("useradd", "--no-create-home", "--user-group", USER)
    with contextlib.ExitStack() as cleanup:
        patch = cleanup.enter_context(pytest.MonkeyPatch.context())
        patch.setattr(desktop, "BUS", desktop.BUS.replace("</policy>", '<allow user="*"/></policy>'))
        screen = cleanup.enter_context(desktop.Desktop(Path("/tmp/desktop")))
        env = screen.env | {"LD_LIBRARY_PATH": "/the/users/own", "SHELL": f"/home/{USER}/shell"}
        made = Machine(
            Path("/home", USER), "desk", prefix=AS_USER, env=env, programs=Path("/usr/bin"), discovery="true"
        )
        cleanup.callback(made.close)
        made.screen, made.bar = screen, cleanup.enter_context(contextlib.closing(Bar(screen)))
        script(made.folder / "shell", 'env > "$HOME/inherited.part" && mv "$HOME/inherited.part" "$HOME/inherited"')
        checks.install_cursor(made)
        hand_over(made)
        yield made


def test_installing_sets_nothing_up_for_anyone(desk):
    install(older.folder("linux"), older.VERSION)
    assert not os.path.exists(desk.home.folder)
    assert not (Path.home() / ".kithnet").exists()
    run("desktop-file-validate", "/usr/share/applications/kithnet.desktop")
    assert Path("/usr/share/icons/hicolor/48x48/apps/kithnet.png").exists()
    licences = Path("/usr/share/doc/kithnet", LICENCES).read_text()
    assert all(words in licences for words in ("\npystray ", "\nzeroconf ", "LESSER GENERAL", "Python Software"))


def test_the_first_launch_sets_the_user_up_and_explains_a_missing_git(desk):
    gits = [
        path.rename(f"{path}.hidden") for path in map(Path, ("/usr/bin/git", "/usr/local/bin/git")) if path.exists()
    ]
    try:
        desk.tray = launch(desk)
        assert "apt install git" in desk.bar.told("Kithnet is not fully set up").body
    finally:
        for path in gits:
            path.rename(path.with_suffix(""))
    assert checks.cursor_servers(desk)["kithnet"]["command"] == "/opt/kithnet/kithnet-mcp"
    assert "Exec=/opt/kithnet/kithnet\n" in (desk.folder / ".config/autostart/kithnet.desktop").read_text()
    assert checks.await_version(desk, older.VERSION)["pid"] == desk.tray.pid


def test_the_panel_opens_in_a_window_and_reaches_the_hub(desk):
    desk.screen.run("xdotool", "search", "--sync", "--onlyvisible", "--name", "^Kithnet$")
    (panel,) = [each for each in running() if "kithnet_app.panel" in each.cmdline()]
    port = int(Path(desk.home.endpoint).read_text().split()[0])
    # Only the page's own scripts make the panel call the hub.
    eventually(lambda: any(each.raddr and each.raddr.port == port for each in panel.net_connections()))
    assert any(child.name().startswith("WebKitWeb") for child in panel.children(recursive=True))


def test_children_inherit_nothing_of_the_bundle(desk):
    eventually((desk.folder / "inherited").exists)
    inherited = (desk.folder / "inherited").read_text().splitlines()
    assert "LD_LIBRARY_PATH=/the/users/own" in inherited
    assert [line for line in inherited if str(PROGRAMS) in line or line.startswith("_PYI")] == []


def test_an_upgrade_replaces_the_running_tray_and_keeps_everything(desk, machine):
    laptop = machine("laptop").start()
    desk.pair(laptop)
    desk.project("api")
    hand_over(desk)
    desk.share("api", "laptop", "read")
    before, session = desk.call("status"), desk.session()

    desk.bar.item = None
    install(DIST, __version__)
    after = checks.await_version(desk, __version__)
    assert (after["pid"], after["projects"]) == (desk.tray.pid, 1)
    desk.bar.find("Open panel")
    laptop.await_link(desk)
    after = desk.call("status")
    assert (after["fingerprint"], after["discovery_troubles"]) == (before["fingerprint"], {})
    assert "This is api." in laptop.session().call("read_file", project="api@desk", path="README.md")
    assert "This is api." in session.call("read_file", project="api", path="README.md")


def test_the_bundle_lacks_nothing(desk, free_port):
    checks.lacks_nothing(desk, free_port)


def test_purging_takes_it_out_of_the_users_clients_and_keeps_their_data(desk):
    pids = [each.pid for each in running()]
    run("dpkg", "--purge", "kithnet")
    assert not any(map(alive, pids))
    assert not PROGRAMS.exists()
    assert not os.path.lexists("/usr/bin/kithnet")
    assert (desk.folder / ".cursor/mcp.json").read_text() == checks.CURSOR
    assert not (desk.folder / ".config/autostart/kithnet.desktop").exists()
    assert os.path.exists(desk.home.path("identity.pem"))
    assert run("find", desk.folder, "-user", "root", "-not", "-path", "*/api/*") == ""


def test_installing_again_sets_the_user_up_again_and_a_shim_starts_the_hub(desk):
    install(DIST, __version__)
    tray = launch(desk)
    assert "kithnet" in checks.cursor_servers(desk)
    tray.terminate()
    assert tray.wait(PATIENCE) == 0
    assert "api" in desk.session().call("list_projects")
    assert desk.call("status")["devices"] == 1


def test_a_hub_with_no_tray_restarts_at_an_upgrade_too(desk):
    def starts():
        with contextlib.suppress(TypeError, Unavailable):  # It is away for a moment.
            return sum(entry["detail"].startswith("started") for entry in desk.activity(kind="hub"))

    before, second = starts(), desk.spawn("serve", "--home=second")
    assert "Kithnet is running" in second.stdout.readline()
    install(DIST, __version__)
    eventually(lambda: starts() == before + 1)
    assert "Kithnet is running" in second.stdout.readline()


def test_removal_leaves_alone_a_user_of_another_installation(desk):
    other = script(desk.folder / "kithnet-mcp", "true")
    (desk.folder / ".config/autostart/kithnet.desktop").unlink()
    config = desk.folder / ".cursor/mcp.json"
    config.write_text(config.read_text().replace("/opt/kithnet/kithnet-mcp", str(other)))
    run("dpkg", "--remove", "kithnet")
    assert checks.cursor_servers(desk)["kithnet"]["command"] == str(other)
