"""The demo's devices and sample projects. No process of theirs outlives the demo, however it ends."""

import contextlib
import os
import secrets
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from kithnet.clients.probe import Probe
from kithnet.commands import module_command
from kithnet.control import Control, Json
from kithnet.launch import stop_hub, take_control
from kithnet.paths import Home
from kithnet.processes.children import start_reaper
from kithnet.processes.reaper import MARK_VARIABLE
from kithnet.settings import Config

SESSION_SECONDS = 900
API = {
    "README.md": "# Orders API\n\nTakes orders from the web shop.\n",
    "AGENTS.md": "Money is always in cents.\n",
    "orders.py": (
        "from dataclasses import dataclass\n\n\n"
        "@dataclass\nclass Order:\n    customer_id: str\n    total_cents: int\n\n\n"
        "def create_order(customer_id: str, total_cents: int) -> Order:\n"
        '    """POST /orders"""\n'
        "    if total_cents <= 0:\n"
        '        raise ValueError("an order must cost something")\n'
        "    return Order(customer_id, total_cents)\n"
    ),
    ".env": "DATABASE_PASSWORD=not-for-sharing\n",
}
WEB = {"checkout.js": "export const price = (order) => `$${order.total_cents / 100}`;\n"}


@dataclass(frozen=True)
class DemoDevice:
    home: Home
    project: Path

    def control(self) -> Control:
        return take_control(self.home)

    def call(self, operation: str, /, **arguments: Json) -> Json:
        with self.control() as control:
            return control.call(operation, **arguments)

    def open_session(self, *, in_project: bool = True) -> Probe:
        command = [*module_command("kithnet.shim"), "--home", self.home.folder]
        folder = self.project if in_project else self.project.parent
        return Probe(command, cwd=str(folder), env=os.environ, seconds=SESSION_SECONDS)


@contextlib.contextmanager
def two_devices(claude_settings: dict[str, str]) -> Iterator[tuple[DemoDevice, DemoDevice]]:
    for name in [name for name in os.environ if name.startswith("KITHNET_") or name == "CLAUDE_PROJECT_DIR"]:
        del os.environ[name]
    os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"  # Throwaway keys stay in files.
    mark = secrets.token_hex(8)
    with contextlib.ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="kithnet-demo-")))
        cleanup.callback(start_reaper(mark).communicate)
        os.environ[MARK_VARIABLE] = mark
        # Windows shows a process's present environment, not its first, so the reaper would end this one too.
        cleanup.callback(os.environ.pop, MARK_VARIABLE)
        devices = []
        for name, project, files in (("desk", "api", API), ("laptop", "web", WEB)):
            device = DemoDevice(Home(str(folder / name)), folder / project)
            for key, value in {"name": name, "listen": "127.0.0.1:0", "discovery": "false", **claude_settings}.items():
                Config(device.home).store(key, value)
            device.project.mkdir()
            for path, text in files.items():
                (device.project / path).write_text(text, encoding="utf-8")
            cleanup.callback(stop_hub, device.home)
            device.call("add", path=str(device.project))
            devices.append(device)
        yield devices[0], devices[1]
