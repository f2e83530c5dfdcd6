import json
import shutil
import sys

import pytest

from tests.installation.computers import SYSTEMCTL, claude
from tests.login.machines import script

LOGGED_IN = {"loggedIn": True, "apiProvider": "firstParty", "email": "zoe@example.com", "subscriptionType": "max"}


@pytest.fixture
def computer(machine):
    """Makes machines whose PATH has only stand-ins, so that no client of the developer's counts as installed."""
    if sys.platform != "linux":
        pytest.skip("the login services here are Linux's")

    def make(name="desk", *, systemd=False, env=None, **settings):
        made = machine(name, **settings)
        programs = made.folder / "bin"
        script(programs / "systemctl", SYSTEMCTL if systemd else "exit 1")
        script(programs / "loginctl", "echo Linger=yes")
        (programs / "git").symlink_to(shutil.which("git"))
        claude(made, f"echo '{json.dumps(LOGGED_IN)}'")
        made.env |= {"PATH": str(programs), **(env or {})}
        return made

    return make
