"""Putting Kithnet on a machine, keeping it there, and taking it off. None of this needs a hub."""

from kithnet.installation.purging import purge
from kithnet.installation.removal import uninstall, withdraw
from kithnet.installation.report import Report
from kithnet.installation.setting_up import first_run, keep_up, set_up, start_hub, switch_login
from kithnet.installation.state import Login, choices, is_new

__all__ = [
    "Login",
    "Report",
    "choices",
    "first_run",
    "is_new",
    "keep_up",
    "purge",
    "set_up",
    "start_hub",
    "switch_login",
    "uninstall",
    "withdraw",
]
