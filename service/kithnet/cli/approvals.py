"""Commands that answer what a job asks for."""

from typing import Annotated

import typer

from kithnet.cli.arguments import Id
from kithnet.cli.hub import call
from kithnet.cli.output import hint, say
from kithnet.control import Json
from kithnet.errors import NotFound

_QUESTION = "Allow it? (y)es, (a)lways, (n)o"


def approve(
    approval_id: Id,
    always: Annotated[bool, typer.Option("--always", help="This very command, for this caller and project.")] = False,
) -> None:
    """Let a job start, or run the command that it asks for."""
    approval = call("answer_approval", id=approval_id, allow=True, always=always)["approval"]
    say(f"Approved{' for good' * always}: {approval['text'][:300]}")
    if always:
        hint("To see or undo: kithnet jobs --allowed, kithnet disallow NUMBER")


def deny(approval_id: Id) -> None:
    """Refuse what a job asks for."""
    say(f"Denied: {call('answer_approval', id=approval_id, allow=False)['approval']['text'][:300]}")


def disallow(number: Annotated[int, typer.Argument(metavar="NUMBER")]) -> None:
    """Take a command off the allow list."""
    call("disallow", id=number)
    say("That command will be asked for again.")


def show_approval(approval: Json, *, err: bool = False) -> None:
    is_command = approval["kind"] == "command"
    wish = "to run this command" if is_command else "to start this job"
    say(f"\n{approval['caller']} asks {wish} in {approval['project']}:", err=err, bold=True)
    say("\n".join(f"  | {line}" for line in approval["text"].split("\n")), err=err)
    say(approval["warning"], err=err, fg="yellow")
    always = " [--always]" if is_command else ""
    say(f"  kithnet approve {approval['id']}{always}    kithnet deny {approval['id']}", err=err)


def ask_the_user(approval: Json) -> None:
    # Whole words, since "abort" begins as "always" does.
    answers = {spelling: word for word in ("yes", "always", "no") for spelling in (word, word[0])}
    while not (answer := answers.get(typer.prompt(_QUESTION, default="n", err=True).strip().lower())):
        say("Enter y, a or n.", err=True)
    try:
        call("answer_approval", id=approval["id"], allow=answer != "no", always=answer == "always")
    except NotFound:
        say("That was answered elsewhere meanwhile, or has timed out.", err=True, fg="yellow")


COMMANDS = (approve, deny, disallow)
