"""Taking Kithnet out of the user's clients and login. Their data stays."""

from pathlib import Path

from kithnet import clients
from kithnet.clients import Action
from kithnet.clients.results import explain
from kithnet.installation.report import Report, ServiceOutcome
from kithnet.installation.state import choosing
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


def remove_service(home: Home, report: Report) -> None:
    with report.step():
        report.services += [ServiceOutcome(Action.REMOVED, each) for each in service.remove(home)]
