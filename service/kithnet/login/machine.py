"""What set-up needs to know about a computer, as a value, so that each system can be tried on any other."""

import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from kithnet import commands


class System(StrEnum):
    LINUX = "linux"
    MACOS = "macos"
    WINDOWS = "windows"


@dataclass(frozen=True)
class Machine:
    system: System
    user_folder: Path
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    applications: Path | None = None
    script_path: Callable[[str], str] = commands.script_path
    # When the oldest running process of each name started.
    processes: Callable[[], Mapping[str, float]] = dict

    @classmethod
    def current(cls) -> "Machine":
        system = {"win32": System.WINDOWS, "darwin": System.MACOS}.get(sys.platform, System.LINUX)
        applications = Path("/Applications") if system is System.MACOS else None
        return cls(system, Path.home(), dict(os.environ), applications, processes=_processes)

    def folder(self, variable: str) -> Path | None:
        """The folder that a variable names. A relative one means something else to each process."""
        value = self.environment.get(variable, "")
        return Path(value) if os.path.isabs(value) else None

    @property
    def app_data(self) -> Path:
        """Where desktop applications keep their settings."""
        if self.system is System.MACOS:
            return self.user_folder / "Library/Application Support"
        return self.config

    @property
    def config(self) -> Path:
        """Where command-line programs keep their settings."""
        if self.system is System.WINDOWS:
            return self.folder("APPDATA") or self.user_folder / "AppData/Roaming"
        return self.folder("XDG_CONFIG_HOME") or self.user_folder / ".config"

    @property
    def local_app_data(self) -> Path | None:
        if self.system is not System.WINDOWS:
            return None
        return self.folder("LOCALAPPDATA") or self.user_folder / "AppData/Local"

    @property
    def has_desktop(self) -> bool:
        given = {name for name, value in self.environment.items() if value}
        # SSH and WSL lend a display, but no session that would run autostart entries.
        own_display = given & {"DISPLAY", "WAYLAND_DISPLAY"} and not given & {"SSH_CONNECTION", "WSL_DISTRO_NAME"}
        return "XDG_CURRENT_DESKTOP" in given or bool(own_display)


def _processes() -> dict[str, float]:
    import psutil  # Slow to load, and seldom needed.

    found = (process.info for process in psutil.process_iter(["name", "create_time"], ad_value=0))
    newest_first = sorted(found, key=lambda info: info["create_time"], reverse=True)
    return {info["name"]: info["create_time"] for info in newest_first}
