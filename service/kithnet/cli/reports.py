"""What set-up tells the user, from a command, the app or an uninstaller."""

import textwrap
from typing import TYPE_CHECKING

import typer

from kithnet.cli.output import complain, say, say_diff, styled
from kithnet.cli.rows import Row, show_rows
from kithnet.errors import KithnetError
from kithnet.paths import Home

if TYPE_CHECKING:
    from kithnet.installation import Report

SERVICE = "Login service"
_PLANNED = {"added": "add", "updated": "update"}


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
    show_rows([row._replace(word=_PLANNED.get(row.word, row.word)) for row in rows] if dry_run else rows)
    for error in report.errors:
        complain(error)
    if dry_run:
        _show_plan(report)
    elif restarts := dict.fromkeys(each.restart for each in report.clients if each.restart):
        say("\nFor the change to take effect:", bold=True)
        for restart in restarts:
            say(f"  {restart}")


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
        say_diff(text)
