"""What installers and uninstallers call, as `kithnet -m installer.frozen.steps STEP`."""

import contextlib
import os
import shutil
import signal
import sys
from pathlib import Path

import psutil

from installer.frozen.environment import library_folder
from installer.frozen.running import PROGRAMS, end, running
from installer.frozen.user_path import put_on_path
from kithnet import clients, installation
from kithnet.cli.output import complain, say
from kithnet.cli.reports import show_report
from kithnet.errors import KithnetError
from kithnet.launch import stop_hub
from kithnet.login import service
from kithnet.paths import Home


def vacate() -> None:
    """Before an upgrade. Shims stay: their clients would not start them again."""
    with contextlib.suppress(KithnetError):  # One that does not answer is ended below.
        stop_hub(Home())
    end([process for process, name in running().items() if not name.startswith("kithnet-mcp")])


def restart() -> None:
    """After a package upgrade; see `installer.frozen.restart`."""
    if sys.platform != "win32":
        for process in running():
            with contextlib.suppress(psutil.Error):
                process.send_signal(signal.SIGURG)


def register() -> None:
    """After installing on Windows."""
    put_on_path(str(PROGRAMS), wanted=True)
    for folder in set(PROGRAMS.glob("lib-*.*.*-????????")) - {Path(library_folder())}:
        # Windows refuses to delete a loaded library. A shim still runs from there, and needs all the rest too.
        with contextlib.suppress(OSError):
            for library in folder.glob("python3??.dll"):
                library.unlink()
            shutil.rmtree(folder)
    for program in PROGRAMS.glob("kithnet*.old"):
        with contextlib.suppress(OSError):
            program.unlink()


def withdraw() -> None:
    """Take this installation out of one user's clients and login."""
    home = Home()
    if installation.is_new(home) or _serves_another_installation(home):
        return
    show_report(report := installation.withdraw(home))
    if report.failed:
        raise KithnetError("Kithnet could not be taken out of everything.", "Remove its entry from the files above.")
    say(f"Settings, pairings and keys stay in {home.folder}.")


def leave() -> None:
    """Before the files are deleted."""
    put_on_path(str(PROGRAMS), wanted=False)
    end(list(running()))


def _serves_another_installation(home: Home) -> bool:
    commands = [each.entry.command for each in clients.survey(home) if each.entry and each.entry.serves(home)]
    commands += [each.command[0] for each in service.status(home) if each.command]
    folders = {Path(command).resolve().parent for command in commands if os.path.isfile(command)}
    return bool(folders) and PROGRAMS.resolve() not in folders


if __name__ == "__main__":
    try:
        {step.__name__: step for step in (vacate, restart, register, withdraw, leave)}[sys.argv[1]]()
    except KithnetError as error:
        complain(error)
        sys.exit(1)
