"""Putting Kithnet into the user's clients and login, and keeping it there."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import replace

from kithnet import clients
from kithnet.clients import Action
from kithnet.errors import Unavailable
from kithnet.installation.removal import remove_service
from kithnet.installation.report import Report, ServiceOutcome
from kithnet.installation.state import Choices, Login, choosing, is_new
from kithnet.launch import take_control
from kithnet.login import service
from kithnet.paths import Home


def set_up(home: Home, names: Sequence[str] = (), *, login: bool | None = True, dry_run: bool = False) -> Report:
    """Connect the named clients, or all. `login` false declines the service, and None leaves that open."""
    with choosing(home, dry_run=dry_run) as chosen:
        report = Report(clients.connect(home, names, dry_run=dry_run))
        if names and not chosen.follow_clients and not dry_run:
            # Otherwise the next start would take the others for newly installed.
            clients.pass_over(home)
        chosen.follow_clients = True
        if login is False:
            chosen.login = Login.DECLINED
        # Naming a client does not undo an earlier choice about the service.
        elif login and (not names or chosen.login in (Login.UNASKED, Login.WANTED)):
            _install_service(home, chosen, report, dry_run=dry_run)
    return report


def start_hub(home: Home) -> None:
    """Undo a `stop` or an `uninstall`. If the hub cannot start now, a shim may start it later."""
    with contextlib.suppress(OSError):
        os.unlink(home.stopped)
    take_control(home).close()


def first_run(home: Home) -> Report:
    """Set up without being asked: unlike `set_up`, this overrides nothing that the user did before."""
    report = Report()
    with report.step(), choosing(home) as chosen:
        report.clients = clients.refresh(home)
        chosen.follow_clients, chosen.login = True, Login.WANTED
        _keep_service(home, chosen, report)
    return report


def keep_up(home: Home) -> Report:
    """For each start: set up clients installed since, and repair stale paths. Nothing before a set-up."""
    report = Report()
    if not is_new(home):
        with report.step(), choosing(home) as chosen:
            if chosen.follow_clients:
                with report.step():
                    report.clients = clients.refresh(home)
            _keep_service(home, chosen, report)
    # The set-up has said so once.
    return replace(report, no_service=None)


def switch_login(home: Home, *, on: bool) -> Report:
    report = Report()
    with choosing(home) as chosen:
        if on:
            _install_service(home, chosen, report)
        else:
            chosen.login = Login.DECLINED
            remove_service(home, report)
    return report


def _install_service(home: Home, chosen: Choices, report: Report, *, dry_run: bool = False) -> None:
    chosen.login = Login.WANTED
    with report.step():
        try:
            done = service.install(home, dry_run=dry_run)
        except Unavailable as reason:
            report.no_service = reason
            return
        chosen.login = Login.INSTALLED
        action = Action.ADDED if done.changed else Action.UNCHANGED
        report.services.append(ServiceOutcome(action, done.service, done.definition if dry_run else ""))


def _keep_service(home: Home, chosen: Choices, report: Report) -> None:
    with report.step():
        if service.status(home):
            report.services += [ServiceOutcome(Action.UPDATED, each) for each in service.repair(home)]
            if chosen.login is Login.WANTED:
                chosen.login = Login.INSTALLED
        elif chosen.login is Login.WANTED:
            _install_service(home, chosen, report)
