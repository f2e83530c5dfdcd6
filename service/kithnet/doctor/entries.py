"""Each AI client's entry, launched as a desktop client would: with a bare PATH, from another folder."""

import os
import sys
import tempfile
from functools import partial

from kithnet.clients import Entry, Finding, State, survey
from kithnet.clients.ledger import Ledger
from kithnet.clients.probe import Probe
from kithnet.doctor.checks import Check, Level, blocking, together
from kithnet.doctor.hub import HubView
from kithnet.errors import KithnetError
from kithnet.processes.environment import child_environment
from kithnet.text import counted, shown

CLIENTS = "AI clients"
BARE_PATH = os.path.expandvars(r"%SystemRoot%\System32") if sys.platform == "win32" else "/usr/bin:/bin"


async def check_entries(view: HubView, seconds: float) -> list[Check]:
    installed: list[Finding] = []
    declined: set[str] = set()

    def look() -> list[Check]:
        installed.extend(each for each in survey(view.home) if each.state is not State.ABSENT)
        declined.update(Ledger(view.home).disconnected)
        fix = "For an entry to paste into another, run: kithnet setup --dry-run"
        return [] if installed else [Check(CLIENTS, Level.NOTE, "None that Kithnet knows is installed.", fix)]

    if checks := await blocking(seconds, CLIENTS, look, "Check that your home folder can be read."):
        return checks
    return await together(
        *(
            blocking(seconds, each.title, partial(_check, each, view, each.client in declined, seconds), _redo(each))
            for each in installed
        )
    )


def _check(finding: Finding, view: HubView, declined: bool, seconds: float) -> list[Check]:
    title, file, entry = finding.title, shown(str(finding.path)), finding.entry
    expected = view.home.is_default and not declined
    if finding.error:
        return [Check.of(title, finding.error, Level.FAULT if expected else Level.WARNING)]
    if finding.state is State.PRESENT and expected:
        return [Check(title, Level.FAULT, f"{file} has no entry for Kithnet.", f"Run: {_setup(finding)}")]
    if entry is None or finding.state is State.FOREIGN:
        why = f"The entry in {file} leads elsewhere." if entry else f"Not connected, in {file}"
        return [Check(title, Level.NOTE, why, f"To connect it, run: {_setup(finding)}")]
    if not entry.enabled:
        return [Check(title, Level.WARNING, f"The entry in {file} is switched off.", f"Switch it on in {title}.")]
    try:
        result = _launch(entry, view, seconds)
    except KithnetError as error:
        raise KithnetError(f"The entry in {file} does not work. {error.message}") from error
    if finding.state is State.STALE:
        other = f"The entry in {file} runs another installation: {shown(entry.command)}"
        return [Check(title, Level.WARNING, other, f"To use this one, run: {_setup(finding)}")]
    return [Check(title, Level.OK if view.status else Level.NOTE, f"{result} ({file})")]


def _launch(entry: Entry, view: HubView, seconds: float) -> str:
    if not view.status and not view.stopped:
        # The shim would only try again, and slowly, to start the hub.
        if os.path.isabs(entry.command) and not os.path.exists(entry.command):
            raise KithnetError(f"{shown(entry.command)} is gone.")
        return "Not tried without a hub"
    environment = child_environment() | {"PATH": BARE_PATH, **entry.env}
    with (
        tempfile.TemporaryDirectory(prefix="kithnet-doctor-", ignore_cleanup_errors=True) as elsewhere,
        # It ends before the check's own deadline, so that the process is not left behind.
        Probe([entry.command, *entry.args], cwd=elsewhere, env=environment, seconds=seconds * 0.8) as probe,
    ):
        try:
            return f"It starts and lists {counted(len(probe.shake_hands()), 'tool')}"
        except KithnetError as error:
            if view.stopped and error.message.startswith("Kithnet is stopped"):
                return "It starts and waits for the hub"
            raise


def _setup(finding: Finding) -> str:
    return f"kithnet setup --client {finding.client}"


def _redo(finding: Finding) -> str:
    return f"Run: {_setup(finding)}\nIf that changes nothing, remove what you added to the entry."
