import contextlib
import json
import os
import sys

import psutil
import pytest

from kithnet.control import Control
from kithnet.errors import Unavailable
from kithnet.tray_hosts import has_library
from tests.support.desktop import Desktop
from tests.support.needs import need
from tests.support.waiting import eventually


@pytest.fixture
def seat(machine, tmp_path):
    """Makes a machine with a desktop of its own. Its `bar` owns `names` on the bus; by default, a full desktop's."""
    need(sys.platform == "linux", "Linux")
    need(has_library("AyatanaAppIndicator3", "0.1"), "the gtk extra and gir1.2-ayatanaappindicator3-0.1")
    from tests.tray.bar import Bar

    with contextlib.ExitStack() as cleanup:

        def make(name, *, env=None, login="declined", **options):
            desktop = cleanup.enter_context(Desktop(tmp_path / f"{name}-desktop"))
            # The panel's web view is heavy, and not what is tested here.
            light = {"PYTHONPATH": str(tmp_path / "path"), "BROWSER": "true", "TMPDIR": str(desktop.folder)}
            made = machine(name, env=desktop.env | light | (env or {}))
            made.desktop, made.bar = desktop, cleanup.enter_context(contextlib.closing(Bar(desktop, **options)))
            if login:  # Else it has never been set up.
                made.home.create()
                with open(made.home.path("installation.json"), "w") as file:
                    json.dump({"follow_clients": True, "login": login}, file)
            return made

        block(tmp_path / "path", "webview")
        yield make


def block(folder, module):
    """As if it were not installed, for a program with `folder` on its path."""
    folder.mkdir(exist_ok=True)
    (folder / f"{module}.py").write_text(f"raise ModuleNotFoundError('No module named {module}')\n")
    return str(folder)


def launch(machine):
    """Run bare `kithnet`, and wait for its menu."""
    machine.bar.item = None
    tray = machine.spawn()
    machine.bar.find("Open panel")
    return tray


def hub_pid(machine):
    if control := Control.attach(machine.home):
        with control, contextlib.suppress(Unavailable):
            return control.call("status")["pid"]
    return None


def await_panel(machine, page):
    """Wait for the process of this machine's panel, started on `page`."""

    def started():
        for process in psutil.process_iter(["cmdline", "cwd"]):
            words, folder = process.info["cmdline"] or [], process.info["cwd"]
            if words[-2:] == ["kithnet_app.panel", page] and folder == os.path.realpath(machine.home.folder):
                return True
        return False

    eventually(started)
