"""Commands for setting Kithnet up, taking it off and finding faults. Each imports its work when it runs."""

import contextlib
import os
import shutil
import sys
import textwrap
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from kithnet.cli import hub
from kithnet.cli.output import AsJson, complain, hint, say, say_json, styled
from kithnet.control import Control
from kithnet.errors import Invalid, KithnetError
from kithnet.launch import stop_older_hub
from kithnet.paths import Home
from kithnet.text import counted, shown

if TYPE_CHECKING:
    from kithnet.installation import Report

READY_POLL_SECONDS = 0.1
SERVICE = "Login service"
_COLOURS = {
    **dict.fromkeys(("ok", "added", "updated", "removed"), "green"),
    **dict.fromkeys(("fault", "failed"), "red"),
    **dict.fromkeys(("note", "add", "update"), "cyan"),
    "warning": "yellow",
}
_PLANNED = {"added": "add", "updated": "update"}

Clients = Annotated[list[str] | None, typer.Option("--client", metavar="NAME", help="Only this client. Repeatable.")]


class Row(NamedTuple):
    word: str
    name: str
    text: str
    advice: str = ""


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
        hint(f"Settings, pairings and keys stay in {_short(home.folder)}. To delete them, add --purge.")


def doctor(
    as_json: AsJson = False,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", min=1, max=600, help="For each answer.")] = 15,
) -> None:
    """Try each part, and say how to mend what fails."""
    import asyncio
    from dataclasses import asdict

    from kithnet.doctor.checks import Level
    from kithnet.doctor.examination import examine

    checks = asyncio.run(examine(Home(), timeout))
    faults, warnings = (sum(check.level is level for check in checks) for level in (Level.FAULT, Level.WARNING))
    if as_json:
        say_json({"ok": not faults, "checks": list(map(asdict, checks))})
    else:
        _show_rows([Row(check.level, check.name, check.message, check.fix) for check in checks])
        verdict = counted(faults, "fault") if faults else "No faults"
        verdict += f", {counted(warnings, 'warning')}." if warnings else "."
        say(f"\n{verdict}", fg="red" if faults else "green", bold=True)
    raise typer.Exit(bool(faults))


def serve() -> None:
    """Run the hub in the foreground, with no tray."""
    make_way(Home())
    ended = threading.Event()
    upkeep = threading.Thread(target=_keep_up_once_ready, args=(Home(), ended))
    upkeep.start()
    try:
        hub.host_hub()
    finally:
        ended.set()
        upkeep.join()


def _keep_up_once_ready(home: Home, ended: threading.Event) -> None:
    """Begins once the hub answers, so as not to compete with its start."""
    while not ended.wait(READY_POLL_SECONDS):
        if control := Control.attach(home):
            control.close()
            break
    keep_up(home)


def keep_up(home: Home) -> None:
    from kithnet import installation

    report = installation.keep_up(home)
    with contextlib.suppress(OSError):  # The terminal may be gone.
        show_report(report)


def show_report(report: "Report", *, dry_run: bool = False) -> None:
    rows = [
        Row(each.action, each.title, *((each.error.message, each.error.advice) if each.error else (str(each.path),)))
        for each in report.clients
    ]
    for each in report.services:
        advice = "" if each.action == "removed" else each.service.advice
        rows.append(Row(each.action, SERVICE, f"{each.service.location} ({each.service.mechanism})", advice))
    if reason := report.no_service:
        rows.append(Row("note", SERVICE, reason.message, reason.advice))
    _show_rows([row._replace(word=_PLANNED.get(row.word, row.word)) for row in rows] if dry_run else rows)
    for error in report.errors:
        complain(error)
    if dry_run:
        _show_plan(report)
    elif restarts := dict.fromkeys(each.restart for each in report.clients if each.restart):
        say("\nFor the change to take effect:", bold=True)
        for restart in restarts:
            say(f"  {restart}")


def make_way(home: Home) -> None:
    if older := stop_older_hub(home):
        say(f"Stopped Kithnet {older}, which this version replaces.")


def explain_missing_git() -> KithnetError | None:
    from kithnet.installation.prerequisites import git_trouble

    if trouble := git_trouble():
        say(f"\n{trouble}", fg="yellow")
    return trouble


def offer_entry(home: Home, reason: str) -> None:
    from kithnet.clients import snippet

    entry = snippet(home)
    say(f"\n{reason} To connect a client yourself, paste this into its MCP settings:")
    say(entry)


def suggest_next_steps(heading: str = "Next:") -> None:
    say(f"\n{heading}", bold=True)
    steps = {
        "kithnet add PATH": "let your other sessions read a project and ask it questions",
        "kithnet pair": "link another machine",
        "kithnet doctor": "check that everything works",
    }
    for command, purpose in steps.items():
        typer.echo(f"  {styled(command.ljust(18), fg='cyan')}{purpose}")


def _show_plan(report: "Report") -> None:
    texts = [each.diff for each in report.clients]
    for each in report.services:
        if each.action != "unchanged":
            added = textwrap.indent(each.definition, "+", lambda line: True)
            texts.append(f"+++ {each.service.location}\n{added}")
    for text in filter(None, texts):
        say()
        for line in text.splitlines():
            say(line, fg={"+": "green", "-": "red", "@": "cyan"}.get(line[:1]))


def _show_rows(rows: Sequence[Row]) -> None:
    """Three columns, with the advice under the third. Into a pipe, no line is wrapped."""
    words, names = (max((len(row[column]) for row in rows), default=0) + 2 for column in (0, 1))
    room = max(shutil.get_terminal_size().columns - words - names - 1, 30) if sys.stdout.isatty() else sys.maxsize
    for row in rows:
        lead = styled(row.word.ljust(words), fg=_COLOURS.get(row.word)) + styled(row.name.ljust(names), bold=True)
        urgent = row.word in ("fault", "failed", "warning")
        text = row.text if urgent else _short(row.text)
        for paragraph, mark in [(text, ""), *((advice, "> ") for advice in row.advice.splitlines())]:
            wrapper = textwrap.TextWrapper(room, mark, " " * len(mark), break_long_words=False, break_on_hyphens=False)
            for line in wrapper.wrap("\n".join(map(shown, paragraph.splitlines()))):
                style = {} if not mark else {"fg": "cyan"} if urgent else {"dim": True}
                typer.echo(lead + styled(line, **style))
                lead = " " * (words + names)


def _short(text: str) -> str:
    user_folder = os.path.expanduser("~").rstrip(os.sep)
    return f" {text}".replace(f" {user_folder}{os.sep}", f" ~{os.sep}")[1:] if user_folder else text


COMMANDS = (serve, setup, uninstall, doctor)
