"""Taking Kithnet out of the user's clients and login. Their data stays."""

import contextlib
import os
from pathlib import Path

from kithnet import clients
from kithnet.clients import Action
from kithnet.clients.ledger import Ledger
from kithnet.clients.results import explain
from kithnet.errors import Invalid
from kithnet.installation.report import Report, ServiceOutcome
from kithnet.installation.state import CHOICES, choices, choosing
from kithnet.launch import stop_hub
from kithnet.login import service
from kithnet.paths import Home


def uninstall(home: Home) -> Report:
    """Stop the hub, and remove every entry and the login service. No later start puts them back."""
    report = Report()
    # First, because launchd is told to forget a job only while it is idle.
    with report.step():
        try:
            stop_hub(home)
        except OSError as error:
            raise explain(error, Path(home.folder)) from error
    with report.step(), choosing(home, afresh=True):
        with report.step():
            report.clients = clients.disconnect(home)
        remove_service(home, report)
    return report


def withdraw(home: Home) -> Report:
    """`uninstall`, when the program goes too: the next one has a first run, and spares the disconnected clients."""
    declined: set[str] = set()
    with contextlib.suppress(Invalid):  # A damaged record is no reason to leave entries that lead nowhere.
        if choices(home).follow_clients:
            declined = Ledger(home).disconnected
    if not (report := uninstall(home)).failed:
        with Ledger.held(home) as ledger:
            ledger.disconnected = declined
        os.unlink(home.path(CHOICES))
    return report


def remove_service(home: Home, report: Report) -> None:
    with report.step():
        report.services += [ServiceOutcome(Action.REMOVED, each) for each in service.remove(home)]
