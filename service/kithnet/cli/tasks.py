"""The command that lists tasks."""

from typing import Annotated

import typer

from kithnet.cli.arguments import AsJson
from kithnet.cli.hub import call
from kithnet.cli.output import say, say_json, table
from kithnet.errors import NotFound, Refused


def tasks(
    project: Annotated[str, typer.Argument(metavar="[PROJECT]", help="Default: this folder's, else all here.")] = "",
    status: Annotated[str | None, typer.Option(metavar="STATUS", help="OPEN, IN_PROGRESS, DONE or BLOCKED.")] = None,
    as_json: AsJson = False,
) -> None:
    """List a project's tasks."""
    names = [project]
    if not project:
        here = [each for each in call("list_projects")["projects"] if not each["device"] and "task" in each["allowed"]]
        names = [each["name"] for each in [each for each in here if each["current"]] or here]
    listings = []
    for name in names:
        try:
            listings.append(call("list_tasks", project=name, status=status))
        except (NotFound, Refused) as error:
            if len(names) == 1:
                raise
            say(f"{name}: {error.message}", err=True, fg="yellow")
    found = [{"project": listing["source"], **task} for listing in listings for task in listing["tasks"]]
    if as_json:
        say_json(found)
    elif found:
        rows = [
            [t["project"], t["status"], t["priority"], t["requester"] or "", f"{t['title']} {t['remark']}", t["task"]]
            for t in found
        ]
        table(["PROJECT", "STATUS", "PRIORITY", "FROM", "TITLE", "FILE"], rows)
    else:
        say("No tasks.")
    if omitted := sum(listing["omitted"] for listing in listings):
        say(f"{omitted} more did not fit. Filter with --status.", err=True)
