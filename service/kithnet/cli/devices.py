"""Commands for pairing and for paired devices."""

import sys
from typing import Annotated

import typer

from kithnet.cli.arguments import AsJson
from kithnet.cli.hub import call
from kithnet.cli.output import hint, say, say_json, table
from kithnet.control import Json
from kithnet.errors import Invalid

_IS_MINE = "is one of your own devices: it can read and ask every project that is added here."
DeviceName = Annotated[str, typer.Argument(metavar="DEVICE")]


def pair(
    code: Annotated[list[str] | None, typer.Argument(metavar="[CODE]", help="As the other device shows it.")] = None,
    host: Annotated[str, typer.Option(metavar="HOST:PORT", help="The other device, if it is not found.")] = "",
    mine: Annotated[bool, typer.Option("--mine", help="The other machine is your own: trust it.")] = False,
) -> None:
    """Show a pairing code, or enter another device's."""
    if code:
        typed = "".join(code)
        device = call("enter_code", code=typed, host=host or _choose(typed), mine=mine)
    elif host:
        raise Invalid(
            "--host goes with a code.", "Run kithnet pair on the other device, then: kithnet pair CODE --host …"
        )
    else:
        device = call("show_code", on_progress=_invite, mine=mine)
    say(f"Paired with {device['name']}.", fg="green")
    if mine:
        say(f"It {_IS_MINE}")
    else:
        say("It reaches only what you share with it:")
        say(f"  kithnet share PROJECT --with {device['name']} --allow read,ask")
        hint(f"If it is your own machine, run instead: kithnet trust {device['name']} --mine")


def _invite(invitation: Json) -> None:
    code, addresses = invitation["code"], invitation["addresses"]
    say(f"Pairing code: {code[:3]} {code[3:]}", bold=True)
    say(f"On the other machine, within {invitation['seconds'] / 60:g} minutes, run:")
    say(f"  kithnet pair {code}" + ("" if invitation["discovery"] else f" --host {addresses[0]}"))
    if invitation["discovery"] or addresses[1:]:
        hint(f"If it does not find this one, add: {' or '.join(f'--host {address}' for address in addresses[:4])}")


def _choose(code: str) -> str:
    """A code is tried on one device only, since each try is a guess at that device's code."""
    found = call("find_pairing", code=code)["devices"]
    if len(found) == 1:
        return str(found[0]["address"])
    choices = [f"{device['name']} at {device['address']}" for device in found]
    if not sys.stdin.isatty():
        raise Invalid(f"Several devices are showing a code: {', '.join(choices)}.", "Choose one with --host HOST:PORT")
    say("Several devices are showing a code:")
    for number, choice in enumerate(choices, start=1):
        say(f"  {number}. {choice}")
    while not 1 <= (chosen := typer.prompt("Which one shows this code?", type=int)) <= len(found):
        say(f"Enter a number from 1 to {len(found)}.")
    return str(found[chosen - 1]["address"])


def devices(as_json: AsJson = False) -> None:
    """List the paired devices."""
    listed = call("devices")["devices"]
    if as_json:
        say_json(listed)
    elif not listed:
        say("No devices are paired. To pair one, run: kithnet pair")
    else:
        table(["DEVICE", "WHOSE", "ADDRESS", "FINGERPRINT", "STATE"], list(map(_row, listed)))


def _row(device: Json) -> list[str]:
    state = "online" if device["online"] else f"offline: {device['trouble'] or 'not reached yet'}"
    whose = "mine" if device["mine"] else "other"
    return [device["name"], whose, device["address"] or "", device["fingerprint"][:16], state]


def trust(
    device: DeviceName,
    mine: Annotated[bool, typer.Option("--mine/--not-mine", help="Whether it is your own machine.")],
) -> None:
    """Say whether a paired device is your own."""
    name = call("trust", device=device, mine=mine)["name"]
    if mine:
        say(f"{name} {_IS_MINE}")
    else:
        say(f"{name} is someone else's device: it reaches only what you share with it.")


def unpair(device: DeviceName) -> None:
    """Forget a device, its grants and its running work."""
    say(f"Unpaired {call('unpair', device=device)['name']}.")


COMMANDS = (pair, devices, trust, unpair)
