"""The login service and the tray."""

import os

from kithnet.doctor.checks import Check, Level
from kithnet.errors import Unavailable
from kithnet.installation import Login, choices
from kithnet.login import service
from kithnet.login.machine import Machine, System
from kithnet.login.managers import Systemd
from kithnet.login.service import Service
from kithnet.paths import Home
from kithnet.text import shown
from kithnet.tray_hosts import find_tray, has_display

SERVICE, TRAY = "Login service", "Tray"
_SETUP = "Run: kithnet setup"


def check_login_service(home: Home, machine: Machine) -> list[Check]:
    wish = choices(home).login
    if installed := service.status(home, machine=machine):
        return [_judge(each, home, machine) for each in installed]
    if wish is Login.DECLINED or (wish is Login.UNASKED and not home.is_default):
        left_out = "Left out. Kithnet starts when an AI client needs it."
        return [Check(SERVICE, Level.NOTE, left_out, "To start it at login, run: kithnet setup")]
    try:
        service.install(home, dry_run=True, machine=machine)
    except Unavailable as reason:
        return [Check.of(SERVICE, reason, Level.NOTE)]
    return [Check(SERVICE, Level.WARNING, "Not installed, so Kithnet starts only when an AI client needs it.", _SETUP)]


def _judge(installed: Service, home: Home, machine: Machine) -> Check:
    what = f"The {installed.mechanism} {shown(installed.location)}"
    if not installed.command:
        return Check(SERVICE, Level.FAULT, f"{what} names no program.", _SETUP)
    if installed.stale:
        level, fate = (
            (Level.WARNING, "another installation") if os.path.exists(installed.command[0]) else (Level.FAULT, "gone")
        )
        return Check(SERVICE, level, f"{what} runs {shown(installed.command[0])}, which is {fate}.", _SETUP)
    if not installed.enabled:
        return Check(SERVICE, Level.NOTE, f"{what} is switched off.", "To switch it on, run: kithnet setup")
    systemd = Systemd(home, str(machine.user_folder), machine.environment)
    if installed.location == systemd.file and not systemd.reads_our_file():
        return Check(SERVICE, Level.WARNING, f"{what} is not loaded.", "Run: systemctl --user daemon-reload")
    level = Level.WARNING if installed.advice else Level.OK
    return Check(SERVICE, level, f"{what} starts Kithnet.", installed.advice)


def check_tray(machine: Machine) -> list[Check]:
    if not has_display(machine.environment):
        return [Check(TRAY, Level.NOTE, "There is no display here, so Kithnet runs headless.")]
    if machine.system is System.LINUX and (trouble := find_tray(machine.environment).trouble):
        return [Check.of(TRAY, trouble, Level.WARNING)]
    return [Check(TRAY, Level.OK, "This desktop can show Kithnet's icon.")]
