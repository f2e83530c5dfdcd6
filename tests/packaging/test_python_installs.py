"""Kithnet as a Python package, installed outside the checkout. `KITHNET_TESTS_PYTHONS` lists two interpreters."""

import os
import subprocess
import sys

import pytest

from installer.layout import INSTALLER, ROOT
from tests.packaging import checks

PYTHONS = os.environ.get("KITHNET_TESTS_PYTHONS", sys.executable).split(os.pathsep)
# How this machine reaches its package index.
INDEX = {name: value for name, value in os.environ.items() if name.startswith(("PIP_", "SSL_CERT", "REQUESTS_CA"))}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=400, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run("uv", "build", "--out-dir", folder, ROOT)  # The wheel is made from the source distribution.
    return {"wheel": next(folder.glob("*.whl")), "git": f"git+{ROOT.as_uri()}"}


@pytest.mark.parametrize(("python", "source"), [(PYTHONS[0], "git"), (PYTHONS[-1], "wheel")], ids=os.path.basename)
def test_the_demo_passes(machine, tmp_path, sources, python, source):
    places = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    pins = INSTALLER / "constraints.txt"
    run("uv", "tool", "install", "--python", python, "-c", pins, sources[source], cwd=tmp_path, env=os.environ | places)
    checks.passes_the_demo(machine("desk", programs=tmp_path / "bin"))


@pytest.mark.timeout(600)
def test_the_script_installs_upgrades_and_uninstalls(machine, tmp_path):
    desk = machine("my desk", programs=tmp_path / "my desk/.local/bin")
    desk.env["KITHNET_NAME"] = "desk"
    checks.install_cursor(desk)
    script, entry = INSTALLER / "linux/install.sh", desk.folder / ".local/share/applications/kithnet.desktop"
    (python := tmp_path / "my python").symlink_to(PYTHONS[0])
    env = desk.env | INDEX | {"PYTHON": str(python)}
    assert "Kithnet is running" in run(script, env=env)
    run("desktop-file-validate", entry)
    assert os.path.samefile(checks.cursor_servers(desk)["kithnet"]["command"], desk.programs / "kithnet-mcp")
    assert "No projects" in desk.session().call("list_projects")

    before = desk.pid
    desk.cli("uninstall", "--client", "cursor")
    for link in desk.folder.glob(".local/share/kithnet/environment/bin/python*"):
        link.unlink()
        link.symlink_to("a Python that has been removed")
    run(script, env=env)
    assert desk.pid != before
    assert "kithnet" not in checks.cursor_servers(desk)

    desk.cli("setup")
    (other := desk.programs / "kithnet-mcp").unlink()
    other.write_text("Another installation's.")
    run(script, "--uninstall", env=env)
    assert (desk.folder / ".cursor/mcp.json").read_text() == checks.CURSOR
    assert [path for path in (desk.folder / ".local").rglob("*") if not path.is_dir()] == [other]
    assert os.path.exists(desk.home.database)
