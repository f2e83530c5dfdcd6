"""Where an instance keeps its settings and state. The shim imports this, so it avoids `pathlib`."""

import os

HOME_VARIABLE = "KITHNET_HOME"
DEFAULT_FOLDER = os.path.join("~", ".kithnet")


class Home:
    """One instance's folder: `KITHNET_HOME`, else `~/.kithnet`.

    The default depends on the user's home alone. Some clients start their servers without the XDG
    variables, and MSIX Claude Desktop redirects its children's writes to AppData; with the platform's
    usual folders their shims would find a different hub, with a different identity.
    """

    def __init__(self, folder: str | None = None) -> None:
        default = os.path.expanduser(DEFAULT_FOLDER)
        chosen = folder or os.environ.get(HOME_VARIABLE) or default
        self.folder = os.path.abspath(os.path.expanduser(chosen))
        self.is_default = self.folder == os.path.abspath(default)
        self.config = self.path("config.toml")
        self.database = self.path("kithnet.db")
        self.endpoint = self.path("hub.endpoint")
        self.lock = self.path("hub.lock")
        self.tray_lock = self.path("tray.lock")
        self.log = self.path("hub.log")
        self.panel_log = self.path("panel.log")
        self.panel_endpoint = self.path("panel.endpoint")
        self.stopped = self.path("stopped")
        self.scratch = self.path("hub.scratch")

    def path(self, *names: str) -> str:
        return os.path.join(self.folder, *names)

    def create(self) -> None:
        os.makedirs(self.folder, mode=0o700, exist_ok=True)
