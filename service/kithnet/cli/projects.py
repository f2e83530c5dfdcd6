"""Commands for this device's projects and who may use them."""

import time
from collections.abc import Iterable
from typing import Annotated

import typer

from kithnet.cli.arguments import AsJson, ProjectName, With, folder
from kithnet.cli.hub import call
from kithnet.cli.output import hint, say, say_json, table
from kithnet.control import Json


def add(
    path: Annotated[str, typer.Argument(metavar="PATH")],
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="Default: the folder's name.")] = None,
) -> None:
    """Add a folder as a project."""
    project = call("add", path=folder(path), name=name)
    say(f"Added {project['name']} ({project['path']}).", fg="green")
    hint("Sessions on this machine and on your own devices can now read it and ask it questions.")
    if project["grants"]:
        say(f"It is also shared with {'; '.join(map(_grant, project['grants']))}")


def remove(project: ProjectName) -> None:
    """Remove a project and its grants. Its files stay."""
    say(f"Removed {call('remove', project=project)['name']}. It stays out until you add it again.")


def projects(as_json: AsJson = False) -> None:
    """List the projects here and on paired devices."""
    here = call("projects")["projects"]
    elsewhere = [each for each in call("list_projects")["projects"] if each["device"]]
    if as_json:
        say_json(here + elsewhere)
        return
    if here:
        rows = [[each["name"], each["state"], each["path"], "; ".join(map(_grant, each["grants"]))] for each in here]
        table(["PROJECT", "STATE", "FOLDER", "SHARED WITH"], rows)
    else:
        say("This device has no projects. To add one, run: kithnet add PATH")
    if elsewhere:
        say()
        rows = [[each["address"], ",".join(each["allowed"]), "; ".join(each["remarks"])] for each in elsewhere]
        table(["ON OTHER DEVICES", "YOU MAY", ""], rows)


def share(
    project: ProjectName,
    caller: With,
    allow: Annotated[str, typer.Option(metavar="LIST", help="Of ask,read,task,message,wake,run,in_place; or none.")],
    duration: Annotated[str | None, typer.Option("--for", metavar="TIME", help="Such as 30m, 8h or 7d.")] = None,
) -> None:
    """Set what a caller may do with a project."""
    access = call("share", project=project, caller=caller, allow=allow, duration=duration)
    say(f"{access['project']} is shared with {_grant(access)}", fg="green")
    if "ask" in access["allow"]:
        hint("Questions run on this machine's Claude account, and an answer can quote any visible file.")
    warn_of_jobs(access["allow"])


def warn_of_jobs(allow: Iterable[str]) -> None:
    if {"run", "in_place"} & set(allow):
        say("Allowing jobs amounts to letting that caller run code as you.", fg="yellow")


def unshare(project: ProjectName, caller: With) -> None:
    """End a caller's grant on a project."""
    access = call("unshare", project=project, caller=caller)
    project, caller = access["project"], access["caller"]
    if access["allow"]:
        say(f"The grant is gone, but by a wider one or by default {caller} may still: {', '.join(access['allow'])}")
        say(f"To shut it out: kithnet share {project} --with {caller} --allow none")
    else:
        say(f"{project} is not shared with {caller}.")


def _grant(grant: Json) -> str:
    until = time.strftime(" until %Y-%m-%d %H:%M", time.localtime(grant["expires_at"])) if grant["expires_at"] else ""
    return f"{grant['caller']}: {','.join(grant['allow']) or 'none'}{until}"


def pause() -> None:
    """Refuse all other devices until you resume."""
    call("pause", paused=True)
    say("Paused: every other device is refused, also after a restart. To undo: kithnet resume")


def resume() -> None:
    """Let other devices in again."""
    call("pause", paused=False)
    say("Resumed.")


COMMANDS = (add, remove, projects, share, unshare, pause, resume)
