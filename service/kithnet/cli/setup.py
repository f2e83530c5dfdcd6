"""Commands for setting Kithnet up and taking it off. Each imports its work when it runs."""

from typing import Annotated

import typer

from kithnet.cli.output import hint, say
from kithnet.cli.reports import explain_missing_git, offer_entry, show_report, suggest_next_steps
from kithnet.cli.rows import shortened
from kithnet.cli.serving import make_way
from kithnet.errors import Invalid, KithnetError
from kithnet.paths import Home
from kithnet.text import counted, shown

Clients = Annotated[list[str] | None, typer.Option("--client", metavar="NAME", help="Only this client. Repeatable.")]


def setup(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the changes, and make none.")] = False,
    names: Clients = None,
    no_service: Annotated[bool, typer.Option("--no-service", help="Do not start Kithnet at login.")] = False,
) -> None:
    """Set up your AI clients, and start Kithnet at login."""
    from kithnet import installation

    home = Home()
    report = installation.set_up(home, names or (), login=not no_service, dry_run=dry_run)
    show_report(report, dry_run=dry_run)
    if not report.clients:
        offer_entry(home, "No AI client that Kithnet knows is installed.")
    if dry_run:
        hint("\nThis was a dry run: nothing was changed.")
    else:
        try:
            explain_missing_git()
            make_way(home)
            installation.start_hub(home)
        except KithnetError as error:
            say(f"\n{error}", fg="yellow")
        else:
            say("\nKithnet is running.", fg="green")
            suggest_next_steps()
    raise typer.Exit(report.failed)


def uninstall(
    names: Clients = None,
    purge: Annotated[bool, typer.Option("--purge", help="Also delete settings, pairings and keys.")] = False,
) -> None:
    """Take Kithnet out of your clients and your login."""
    from kithnet import clients, installation

    if names and purge:
        raise Invalid("--purge removes everything, so it does not go with --client.")
    home = Home()
    report = installation.Report(clients.disconnect(home, names)) if names else installation.uninstall(home)
    report.clients = [each for each in report.clients if each.action is not clients.Action.UNCHANGED]
    show_report(report)
    if report.failed:
        if purge:
            say("Nothing was purged, so that you can mend the above and run this again.", err=True)
        raise typer.Exit(1)
    say("" if report.clients or report.services else "There was no entry of Kithnet's to remove.")
    if names:
        say(f"Kithnet stays out of {', '.join(names)}. To undo: kithnet setup --client NAME")
    elif purge:
        left = installation.purge(home)
        say("Kithnet is stopped, and its settings, pairings and keys are deleted.", fg="green")
        if left.jobs:
            say(f"Kept {shown(str(left.jobs))}: it holds work of jobs that may exist nowhere else.", fg="yellow")
        if left.others:
            say(f"Kept {counted(len(left.others), 'other item')} in {shown(home.folder)}.")
        hint(f"The empty file {shown(home.stopped)} keeps open sessions from starting Kithnet again.")
    else:
        say("Kithnet is stopped. To undo: kithnet setup", fg="green")
        hint(f"Settings, pairings and keys stay in {shortened(home.folder)}. To delete them, add --purge.")


COMMANDS = (setup, uninstall)
