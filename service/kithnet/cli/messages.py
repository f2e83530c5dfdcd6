"""Commands for sessions and their messages."""

import time
from typing import Annotated

import typer

from kithnet.cli.arguments import AsJson, prose
from kithnet.cli.hub import call
from kithnet.cli.output import hint, say, say_json, table
from kithnet.text import ago, counted


def sessions(as_json: AsJson = False) -> None:
    """List the live AI sessions, here and on paired devices."""
    found = call("list_peers")
    for peer in found["peers"]:
        peer["address"] += f"@{peer['device']}" if peer["device"] else ""
        del peer["remotes"]
    if as_json:
        say_json(found["peers"])
        return
    rows = [
        [
            *(peer["address"], peer["client"], peer["folder"], peer["branch"], ago(peer["idle_seconds"])),
            *("wakes" if peer["wakes"] else "polls", peer["summary"]),
        ]
        for peer in found["peers"]
    ]
    if rows:
        table(["SESSION", "CLIENT", "FOLDER", "BRANCH", "ACTIVE", "MAIL", "SUMMARY"], rows)
    else:
        say("No sessions are open.")
    if found["unreached"]:
        hint(f"Offline, paused or slow: {', '.join(found['unreached'])}")


def send(
    to: Annotated[str, typer.Argument(metavar="TO", help="A session such as api/1@desk, or a project.")],
    message: Annotated[list[str], typer.Argument(metavar="MESSAGE", help="Or - to read it from stdin.")],
    as_json: AsJson = False,
) -> None:
    """Send a message to a session, or to a project's next reader."""
    (posted,) = call("send_message", to=to, message=prose(message))["messages"]
    if as_json:
        say_json(posted)
    else:
        explained = {"waiting": "queued until that device is back", "away": "queued, but that session is closed"}
        state = explained.get(posted["state"], posted["state"])
        say(f"Message {posted['id']} to {posted['to']}: {state}.")
        hint("An answer will show in: kithnet messages")


def messages(
    history: Annotated[bool, typer.Option("--history", help="Also earlier ones, and the fate of yours.")] = False,
    as_json: AsJson = False,
) -> None:
    """Read the answers to what you sent."""
    mail = call("check_messages", history=history)
    if as_json:
        say_json(mail)
        return
    for message in mail["messages"]:
        say(f"From {message['sender']}, {ago(time.time() - message['at'])}", bold=True)
        say("".join(f"  {line}\n" for line in message["body"].split("\n")))
    if not mail["messages"]:
        say("No unread messages.")
    if mail["more"]:
        hint(f"{mail['more']} more are unread: run this again.")
    for sent in mail["sent"]:
        hint(f'To {sent["to"]}, "{sent["about"]}": {sent["state"]}')


def release() -> None:
    """Push the messages that were held as a likely loop."""
    say(f"Released {counted(call('release')['messages'], 'held message')}.")


COMMANDS = (sessions, send, messages, release)
