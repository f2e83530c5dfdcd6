"""Commands for claude.ai and other web clients."""

import sys
import time
from typing import Annotated

import typer

from kithnet.cli.arguments import AsJson, Name, Yes, listed, tool_names
from kithnet.cli.hub import call
from kithnet.cli.output import hint, say, say_json, table
from kithnet.cli.projects import warn_of_jobs
from kithnet.control import Json
from kithnet.errors import Invalid, KithnetError
from kithnet.text import ago

DEFAULT_ALLOW = "read,ask"
group_of_commands = typer.Typer(help="Let claude.ai and other web clients in.", rich_markup_mode=None)
command = group_of_commands.command


@group_of_commands.callback(invoke_without_command=True)
def web(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        status(as_json)
    elif as_json:
        raise Invalid("--json goes after the command.", "For example: kithnet web status --json")


@command()
def on(
    port: Annotated[int | None, typer.Option(metavar="N", help="On loopback. The default is 47480.")] = None,
    tunnel: Annotated[str, typer.Option(metavar="quick|NAME", help="Run a Cloudflare tunnel to it.")] = "",
    url: Annotated[str, typer.Option("--url", metavar="URL", help="The public address that leads to it.")] = "",
    as_json: AsJson = False,
) -> None:
    """Serve the tools over HTTP, to clients that you let in."""
    state = call("web_on", port=port, tunnel=tunnel, url=url)
    if as_json:
        say_json(state)
        return
    _say_address(state)
    if state["public"]:
        say("Add that URL as a custom connector in your client. For the code that the browser then shows, run:")
        say(f"  kithnet web approve CODE --share PROJECT={DEFAULT_ALLOW}")
    if tunnel == "quick":
        hint("A quick tunnel's address ends with this run of Kithnet. For daily use, name a tunnel or give --url.")
    hint("For a client that takes a header: kithnet web token NAME")


@command()
def off() -> None:
    """Close the port and the tunnel. Connectors keep their tokens and grants."""
    call("web_off")
    say("The web is off.")


@command()
def status(as_json: AsJson = False) -> None:
    """Show the address, the connectors, and who is asking for access."""
    state = call("web_status")
    if as_json:
        say_json(state)
        return
    _say_address(state)
    if state["connectors"]:
        say()
        table(["CONNECTOR", "FROM", "LAST CALL", "TODAY", "MAY USE"], list(map(_row, state["connectors"])))
    if state["waiting"]:
        say()
        rows = [[each["id"], each["returns_to"], each["client"]] for each in state["waiting"]]
        table(["WAITING", "ACCESS WOULD GO TO", "CALLS ITSELF"], rows)
        hint("If you started one, enter the code from your browser: kithnet web approve CODE")


@command()
def approve(
    code: Annotated[list[str], typer.Argument(metavar="CODE", help="As your browser shows it.")],
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="An existing connector's name keeps its grants.")
    ] = None,
    share: Annotated[
        list[str] | None, typer.Option(metavar="PROJECT[=LIST]", help=f"What it may do; {DEFAULT_ALLOW} if not said.")
    ] = None,
    server: Annotated[list[str] | None, typer.Option(metavar="NAME[=TOOLS]", help="A hosted server to share.")] = None,
    duration: Annotated[str | None, typer.Option("--for", metavar="TIME", help="How long projects are shared.")] = None,
    yes: Yes = False,
) -> None:
    """Let in the web client whose code your browser shows, and say what to share with it."""
    if duration is not None and (server or not share):
        raise Invalid("--for limits only what --share names.", "A server stays shared until: kithnet server unshare")
    projects = [
        {"project": project, "allow": allow or DEFAULT_ALLOW, "duration": duration}
        for project, allow in map(_split, share or [])
    ]
    servers = [{"server": hosted, "tools": tool_names(tools)} for hosted, tools in map(_split, server or [])]
    typed = "".join(code)
    if sys.stdin.isatty() and not yes:
        asking = call("web_look_up", code=typed)
        say(f'A client that calls itself "{asking["client"]}" asks for access, which goes to {asking["returns_to"]}.')
        typer.confirm("Did you start this yourself, just now?", abort=True)
    connector = call("web_consent", code=typed, name=name, projects=projects, servers=servers)
    say(f"{connector['name']} is let in, at {connector['returns_to']}. It may use: {_reach(connector)}", fg="green")
    warn_of_jobs(permission for allow in connector["projects"].values() for permission in allow)
    hint(_how_to_share(connector["name"]))


@command()
def deny(request: Annotated[str | None, typer.Argument(metavar="[ID]", help="None is all.")] = None) -> None:
    """Turn down requests for access. They also end by themselves."""
    call("web_deny", id=request)
    say("Denied.")


@command()
def token(name: Name) -> None:
    """Print a bearer token for a client that takes a header. It replaces any that NAME had."""
    made = call("web_token", name=name)
    print(made["token"])
    if sys.stderr.isatty():
        follows = "Its earlier tokens have ended." if made["replaced"] else _how_to_share(made["name"])
        say(f"It is not shown again. {follows}", err=True, dim=True)


@command()
def revoke(name: Name) -> None:
    """End a connector's tokens, grants, questions and jobs."""
    say(f"{call('web_revoke', name=name)['name']} is revoked.")


def _split(option: str) -> tuple[str, str | None]:
    """An empty list, as from an unset shell variable, must not be taken for the wider default."""
    name, equals, rest = option.partition("=")
    words = ",".join(listed(rest))
    if equals and not words:
        raise Invalid(f'"{option}" lists nothing after the "=".', 'Give a list such as a,b; or leave the "=" out.')
    return name, words or None


def _say_address(state: Json) -> None:
    tunnel = state["tunnel"]
    if not state["on"]:
        say("The web is off. To turn it on, run: kithnet web on --tunnel quick")
    elif state["fault"]:
        say(str(KithnetError.from_wire(**state["fault"])), fg="red")
    else:
        say(f"The web is on: {state['url']}", bold=True)
        if tunnel and tunnel["state"] != "up":
            say(f"The tunnel is {tunnel['state']}. {tunnel['trouble']}", fg="yellow")
        elif tunnel and not state["public"]:
            say("The tunnel is up, but its hostname is not known, so nothing that comes by it is served.", fg="yellow")
            say(f"Run: kithnet web on --tunnel {tunnel['name']} --url https://HOSTNAME")
        elif not state["public"]:
            hint("Only this machine can reach it. claude.ai and ChatGPT need --tunnel or --url.")
        elif not tunnel:
            hint(f"Your tunnel or proxy must lead to http://127.0.0.1:{state['port']}")
    if state["on"] and state["paused"]:
        say("Kithnet is paused, and refuses every call. To undo: kithnet resume", fg="yellow")


def _row(connector: Json) -> list[str]:
    source = (connector["returns_to"] or "a token") + ("" if connector["signed_in"] else " (signed out)")
    used = ago(time.time() - connector["used_at"]) if connector["used_at"] else "never"
    spent = f"${connector['spent_today_usd']:.2f} of ${connector['daily_budget_usd']:.2f}"
    return [connector["name"], source, used, spent, _reach(connector)]


def _reach(connector: Json) -> str:
    projects = [f"{name} ({','.join(allow)})" for name, allow in connector["projects"].items()]
    servers = [
        f"server {name} ({'all tools' if tools is None else ','.join(tools) or 'no tools'})"
        for name, tools in connector["servers"].items()
    ]
    return ", ".join(projects + servers) or "nothing yet"


def _how_to_share(name: str) -> str:
    return f"To share a project with it: kithnet share PROJECT --with {name} --allow {DEFAULT_ALLOW}"
