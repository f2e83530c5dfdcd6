"""The tray and the hub: who hosts it, what ends it, and desktops that lack something."""

import os
import signal
import subprocess
from pathlib import Path

from kithnet_app.tray.picture import Look
from tests.support.needs import need_programs
from tests.support.waiting import PATIENCE, eventually
from tests.tray.conftest import await_panel, block, hub_pid, launch

NOTIFICATIONS = "org.freedesktop.Notifications"


def said_until(process, words):
    said = ""
    while words not in said:
        said += (line := process.stdout.readline())
        assert line, said
    return said


def tray_check(machine):
    return next(check for check in machine.call("doctor")["checks"] if check["name"] == "Tray")


def test_it_attaches_takes_over_opens_the_panel_when_launched_again_and_quits(seat):
    desk = seat("desk").start()
    served, tray = desk.pid, launch(desk)
    assert desk.pid == served
    desk.kill()
    eventually(lambda: hub_pid(desk) == tray.pid)
    desk.project("api")
    desk.bar.find("Projects", "api")

    assert "Opening its panel" in desk.cli()
    await_panel(desk, "")
    desk.bar.click("Quit")
    assert tray.wait(PATIENCE) == 0
    assert "Traceback" not in tray.stderr.read()
    assert "is stopped" in desk.cli("status", ok=False)


def test_stop_ends_the_tray_for_good_and_a_signal_only_for_now(seat):
    desk = seat("desk")
    tray = launch(desk)
    desk.cli("stop")
    assert tray.wait(PATIENCE) == 0
    assert os.path.exists(desk.home.stopped)

    tray = launch(desk)
    tray.terminate()
    assert tray.wait(PATIENCE) == 0
    assert not os.path.exists(desk.home.stopped)
    assert not os.path.exists(desk.home.endpoint)


def test_a_hub_that_cannot_start_is_a_fault_until_it_is_mended(seat):
    desk = seat("desk")
    Path(desk.home.config).write_text("not toml")
    tray = desk.spawn()
    desk.bar.await_look(Look.FAULT)
    assert "config.toml" in "".join(desk.bar.labels())
    assert "config.toml" in desk.bar.told("Kithnet cannot run").body
    os.unlink(desk.home.config)
    desk.bar.await_look(Look.IDLE)
    assert desk.pid == tray.pid
    assert len(desk.bar.notifications) == 1
    assert "config.toml" in tray.stderr.readline()


def test_the_hub_outlives_a_tray_that_raises(seat, tmp_path):
    desk = seat("desk")
    (tmp_path / "path/pystray.py").write_text("raise RuntimeError('broken')")
    tray = desk.spawn()
    said_until(tray, "The tray failed")
    eventually(lambda: hub_pid(desk) == tray.pid)
    tray.send_signal(signal.SIGINT)
    assert tray.wait(PATIENCE) == 0
    Path(desk.home.log).unlink()  # It may hold the fault that this test made.


def test_with_no_tray_host_it_opens_the_panel_and_shows_its_icon_once_one_comes(seat):
    from tests.tray.bar import WATCHER, Bar

    desk = seat("desk", names=[NOTIFICATIONS])
    tray = desk.spawn(stderr=subprocess.STDOUT)
    assert "gnome-shell-extension-appindicator" in said_until(tray, "Opening the panel")
    await_panel(desk, "")
    assert "no tray host" in desk.bar.told("Kithnet has no tray icon").body
    assert tray_check(desk)["level"] == "warning"
    late = Bar(desk.desktop, [WATCHER])
    try:
        late.find("Open panel")
        assert tray_check(desk)["level"] == "ok"
    finally:
        late.close()


def test_without_the_gtk_extra_it_says_what_to_install_and_still_notifies(seat, tmp_path):
    desk = seat("desk")
    block(tmp_path / "path", "gi")
    tray = desk.spawn(stderr=subprocess.STDOUT)
    assert "'.[gtk]'" in said_until(tray, "Opening the panel")
    await_panel(desk, "")
    eventually(lambda: hub_pid(desk) == tray.pid)
    desk.session(desk.project("api")).call("submit_task", project="api", title="Look", description="Here")
    desk.bar.told("New task in api")


def test_on_an_xembed_tray_with_no_bus_the_mouse_and_keys_work_the_menu(seat):
    need_programs("xdotool")
    desk = seat("desk", names=[], env={"DBUS_SESSION_BUS_ADDRESS": "unix:path=/nonexistent"})
    desk.desktop.spawn("trayer", "--edge", "top", "--align", "left", "--widthtype", "pixel", "--width", "32")
    tray = desk.spawn()
    said_until(tray, "is in the tray")

    def quit_by_hand():
        desk.desktop.run("xdotool", "mousemove", 12, 12, "click", 3, "sleep", 0.4, "key", "End", "Return")
        return tray.poll() is not None

    eventually(quit_by_hand)
    assert tray.returncode == 0
    assert os.path.exists(desk.home.stopped)


def test_commands_load_nothing_of_the_tray(seat):
    desk = seat("desk", env={"PYTHONPROFILEIMPORTTIME": "1"})
    with open(desk.folder / "imports", "w") as imports:
        assert "is running" in desk.spawn("serve", stderr=imports).stdout.readline()
        for command in ("--help", "status"):
            assert desk.spawn(command, stderr=imports).wait(PATIENCE) == 0
    loaded = {line.rpartition("|")[2].strip() for line in (desk.folder / "imports").read_text().splitlines()}
    assert {"kithnet.hub.wiring", "kithnet.cli"} <= loaded
    assert not loaded & {"kithnet_app.tray", "kithnet_app.start", "pystray", "PIL", "gi", "Xlib"}


def test_a_first_run_under_uv_says_how_to_give_the_next_commands(machine):
    desk = machine("desk", env={"UV_RUN_RECURSION_DEPTH": "1", "SSH_CONNECTION": "which means no tray"})
    assert "with `uv run` in front" in said_until(desk.spawn(), "kithnet add PATH")
