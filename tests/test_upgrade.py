"""What the installers count on: an older hub makes way, a missing git is explained, and no console window opens."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

from kithnet import __version__
from kithnet.installation import prerequisites
from tests.support.waiting import PATIENCE, eventually

ROOT = Path(__file__).parents[1]
OTHER_VERSION = "import kithnet; kithnet.__version__ = {!r}; from kithnet_app.main import main; main()"
STARTERS = {"subprocess.run", "subprocess.Popen", "subprocess.call", "subprocess.check_output", "subprocess.check_call"}
NEVER_ON_WINDOWS = {"login/managers.py", "login/shell.py", "tray/macos.py"}


def serve_as(machine, version):
    command = [sys.executable, "-c", OTHER_VERSION.format(version), "serve"]
    hub = subprocess.Popen(command, env=machine.env, stdout=subprocess.PIPE, text=True)
    with hub.stdout:
        assert "Kithnet is running" in hub.stdout.readline()
    return hub


@pytest.mark.parametrize("command", [(), ("serve",), ("setup", "--no-service")], ids=["app", "serve", "setup"])
def test_an_older_hub_is_replaced_and_its_sessions_go_on(machine, command):
    desk = machine("desk", env={"SSH_CONNECTION": "which means no tray, on every system"})
    older = serve_as(desk, "0.0.9")
    desk.project("api")
    session = desk.session()
    desk.spawn(*command)
    older.wait(PATIENCE)
    assert session.unasked.get(timeout=PATIENCE)["method"] == "notifications/tools/list_changed"
    assert eventually(lambda: desk.call("status")["version"] == __version__)
    assert "api" in session.call("list_projects")


def test_a_newer_hub_is_left_alone(machine):
    desk = machine("desk")
    newer = serve_as(desk, "10.0.0")
    assert "already running" in desk.cli("serve")
    assert desk.pid == newer.pid
    desk.cli("stop")
    newer.wait(PATIENCE)


def test_a_missing_git_is_explained(monkeypatch, tmp_path):
    assert prerequisites.git_trouble() is None
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(prerequisites, "shell_path", lambda: str(tmp_path))
    assert "Git is not installed" in prerequisites.git_trouble().message


def test_every_child_is_started_with_creation_flags():
    """Without CREATE_NO_WINDOW, each child of the windowed app flashes a console on Windows."""
    bare = [
        f"{file}:{call.lineno}"
        for folder in ("service", "app")
        for file in (ROOT / folder).rglob("*.py")
        if "/".join(file.parts[-2:]) not in NEVER_ON_WINDOWS
        for call in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(call, ast.Call)
        and (ast.unparse(call.func) in STARTERS or ast.unparse(call.func).endswith("subprocess_exec"))
        and "creationflags" not in [each.arg for each in call.keywords]
    ]
    assert bare == []
