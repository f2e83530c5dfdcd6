"""What Kithnet needs that its installers cannot bring along."""

import os
import shutil
import sys

from kithnet.errors import Unavailable
from kithnet.login import shell_path
from kithnet.login.managers import ask

_GETTING_GIT = {"win32": "winget install Git.Git", "darwin": "xcode-select --install", "linux": "sudo apt install git"}


def git_trouble() -> Unavailable | None:
    git = shutil.which("git") or shutil.which("git", path=shell_path())
    # Every Mac has this file. Without the developer tools it only opens a dialog.
    if git and not (sys.platform == "darwin" and git == "/usr/bin/git" and not ask(["xcode-select", "-p"], os.environ)):
        return None
    return Unavailable(
        "Git is not installed, and Kithnet needs it to read and search this machine's projects.",
        f"Install it, for example with `{_GETTING_GIT.get(sys.platform, 'pkg install git')}`. Then restart Kithnet.",
    )
