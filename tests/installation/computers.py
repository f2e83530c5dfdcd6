"""Machines for the real `setup`, `uninstall` and `doctor`, on which no service manager is the real one."""

import json
import shutil
import subprocess
import sys

from tests.login.machines import script, write
from tests.support.machines import BIN
from tests.support.needs import need_programs
from tests.support.waiting import PATIENCE, eventually

SHIM = str(BIN / "kithnet-mcp")
DESKTOP = {"XDG_CURRENT_DESKTOP": "XFCE"}
AUTOSTART = ".config/autostart/kithnet.desktop"
UNIT = ".config/systemd/user/kithnet.service"
CURSOR = ".cursor/mcp.json"
WINDSURF = ".codeium/windsurf/mcp_config.json"
VSCODE = ".config/Code/User/mcp.json"
# It knows the unit but declines to start it, so Kithnet starts the hub itself.
SYSTEMCTL = 'case "$*" in *start*) exit 1;; *--value*) echo "$HOME/.config/systemd/user/$5";; esac'
LOCK = "import secretstorage as s; s.get_default_collection(s.dbus_init()).lock()"


def claude(machine, on_status, version="2.1.358"):
    script(machine.folder / "claude", f'if [ "$1" = --version ]; then echo {version}; else {on_status}; fi')


def install(machine, file, content="{}\n"):
    return write(machine.folder / file, content)


def entry(machine, file):
    settings = json.loads((machine.folder / file).read_text())
    return settings.get("mcpServers", settings.get("servers", {})).get("kithnet")


def with_entry(command, **fields):
    return json.dumps({"mcpServers": {"kithnet": {"command": str(command), "args": [], **fields}}})


def run(machine, *arguments):
    """A command's exit status, and all that it said."""
    process = machine.spawn(*arguments, stderr=subprocess.STDOUT)
    said = process.communicate(timeout=3 * PATIENCE)[0]
    assert "Traceback" not in said, said
    return process.returncode, said


def make_key(machine):
    """Showing a code makes the device key and opens the port."""
    showing = machine.spawn("pair")
    assert "Pairing code" in showing.stdout.readline()
    showing.terminate()
    showing.wait()


class Keyring:
    """A real GNOME Keyring on a bus of the machine's own. Both end with the machine."""

    def __init__(self, machine):
        need_programs("dbus-daemon", "gnome-keyring-daemon", "gdbus")
        self._machine = machine
        self._daemon = None
        (machine.folder / "run").mkdir(mode=0o700)
        machine.env["PYTHON_KEYRING_BACKEND"] = "keyring.backends.SecretService.Keyring"
        start_bus(machine)
        self.unlock()

    def unlock(self):
        if self._daemon:
            self._daemon.kill()
            self._daemon.wait()
        command = [shutil.which("gnome-keyring-daemon"), "--unlock", "--components=secrets", "--foreground"]
        self._daemon = background(self._machine, command, stdin=subprocess.PIPE)
        with self._daemon.stdin as password:
            password.write(b"password")
        self._run(shutil.which("gdbus"), "wait", "--session", "org.freedesktop.secrets")

    def lock(self):
        self._run(sys.executable, "-c", LOCK)

    def count(self):
        code = "import secretstorage as s; print(len(list(s.search_items(s.dbus_init(), {'service': 'Kithnet'}))))"
        return int(self._run(sys.executable, "-c", code))

    def _run(self, *command):
        return subprocess.check_output(command, env=self._machine.env, timeout=PATIENCE)


def start_bus(machine):
    """A session bus that starts no service by itself."""
    need_programs("dbus-daemon")
    socket = machine.folder / "bus"
    policy = '<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/>'
    config = f'<busconfig><listen>unix:path={socket}</listen><policy context="default">{policy}</policy></busconfig>'
    background(machine, [shutil.which("dbus-daemon"), f"--config-file={write(machine.folder / 'bus.xml', config)}"])
    eventually(socket.exists)
    machine.env["DBUS_SESSION_BUS_ADDRESS"] = f"unix:path={socket}"


def background(machine, command, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    machine._processes.append(subprocess.Popen(command, env=machine.env, **quiet | options))
    return machine._processes[-1]
