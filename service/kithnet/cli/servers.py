"""Commands for hosted MCP servers."""

import json
import os
import re
import sys
from typing import Annotated

import typer

from kithnet.cli.arguments import AsJson, Name, With, Yes, folder, tool_names
from kithnet.cli.hub import call
from kithnet.cli.output import hint, say, say_json, table
from kithnet.control import Json
from kithnet.errors import Invalid
from kithnet.text import counted, one_line

ToolName = Annotated[str, typer.Argument(metavar="TOOL", help="As sessions call it: SERVER_TOOL.")]
group_of_commands = typer.Typer(help="Host MCP servers, and share them.", no_args_is_help=True, rich_markup_mode=None)
command = group_of_commands.command


@command()
def add(
    name: Name,
    words: Annotated[list[str] | None, typer.Argument(metavar="[-- COMMAND...]", help="A stdio server.")] = None,
    url: Annotated[str, typer.Option("--url", metavar="URL", help="A Streamable HTTP server.")] = "",
    ollama: Annotated[bool, typer.Option("--ollama", help="The models of this machine's Ollama.")] = False,
    env: Annotated[
        list[str] | None, typer.Option("--env", "-e", metavar="K=V", help="K alone is taken from the shell, or asked.")
    ] = None,
    header: Annotated[
        list[str] | None, typer.Option("--header", "-H", metavar="'K: V'", help="For a URL. K alone is asked.")
    ] = None,
) -> None:
    """Host a server. Its variables and headers go in the keychain."""
    variables = dict(_pair(each, "=", os.environ.get(each)) for each in env or [])
    if ollama and not url and "OLLAMA_HOST" in os.environ:
        variables.setdefault("OLLAMA_HOST", os.environ["OLLAMA_HOST"])
    headers = dict(_pair(each, ":=", None) for each in header or [])
    shell = {"folder": folder(os.curdir), "search_path": os.environ.get("PATH", "")}
    added = call(
        "add_server", name=name, command=words, url=url, ollama=ollama, env=variables, headers=headers, **shell
    )
    _say_added(added)
    hint(f"To let your other devices use it: kithnet server share {name} --with mine")


def _pair(text: str, separators: str, known: str | None) -> tuple[str, str]:
    name, *value = re.split(f"[{separators}]", text, maxsplit=1)
    if value or known is not None:
        return name, value[0] if value else known or ""
    if not sys.stdin.isatty():
        raise Invalid("A variable or a header has no value.", "Write it as: --env K=V, or --header 'K: V'")
    return name, typer.prompt(f"Value of {name}", hide_input=True)


def _say_added(server: Json) -> None:
    name = server["name"]
    if server["health"] == "failed":
        say(f"Added {name}, but it does not start. {server['last_error']}", fg="yellow")
        hint(f"Kithnet keeps trying for a while, and at each call. To take it out: kithnet server remove {name}")
    elif server["health"] == "starting":
        say(f"Added {name}. It is still starting; see: kithnet server list", fg="yellow")
    else:
        names = one_line(", ".join(tool["called"] for tool in server["tools"]))
        say(f"Added {name}, with {counted(len(server['tools']), 'tool')}{': ' if names else '.'}{names}", fg="green")


@command("import")
def import_(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME...]", help="Default: ask for each.")] = None,
    everything: Annotated[bool, typer.Option("--all", "--yes", "-y", help="Import all that can be.")] = False,
    as_json: AsJson = False,
) -> None:
    """Host servers that your AI clients have. Their settings are not changed."""
    environment = {name: value for name, value in os.environ.items() if (name + value).isprintable()}
    found = call("importable_servers", environment=environment)
    new = [each["name"] for each in found["servers"] if each["state"] == "new"]
    if not names and not everything:
        if as_json:
            say_json(found)
            return
        _show_importable(found)
        if new and not sys.stdin.isatty():
            hint("To import some or all: kithnet server import NAME..., or kithnet server import --all")
            return
        names = [name for name in new if typer.confirm(f"Import {name}?")]
    elif everything and not as_json:
        _show_importable(found)
    added = call("import_servers", names=new if everything else names, environment=environment)["servers"]
    if as_json:
        say_json(added)
    else:
        for server in added:
            _say_added(server)


def _show_importable(found: Json) -> None:
    states = {"new": "can be imported", "hosted": "hosted already"}
    rows = [
        [each["name"], ", ".join(each["clients"]), each["target"], states.get(each["state"], each["obstacle"])]
        for each in found["servers"]
    ]
    table(["SERVER", "IN", "RUNS", ""], rows) if rows else say("Your AI clients have no other MCP servers.")
    for trouble in found["unreadable"]:
        say(trouble, fg="yellow")


@command("list")
def list_(
    tools: Annotated[bool, typer.Option("--tools", help="List each tool.")] = False, as_json: AsJson = False
) -> None:
    """List the servers here and on paired devices, with their health."""
    servers = call("servers")["servers"]
    if as_json:
        say_json(servers)
    elif not servers:
        say("No servers are within reach. To host one: kithnet server add, or kithnet server import")
    elif tools and any(server["tools"] for server in servers):
        table(["TOOL", "SERVER", "", "DESCRIPTION"], [_tool_row(each, it) for each in servers for it in each["tools"]])
    else:
        table(["SERVER", "HEALTH", "TOOLS", "SHARED WITH", "RUNS"], list(map(_server_row, servers)))
        for server in servers:
            if server["last_error"]:
                say(f"Last error of {server['name']}: {server['last_error']}", fg="yellow")
            if held := _held(server):
                address = server["address"]
                say(f"{address} has {counted(len(held), 'tool')} to review: kithnet server accept {address}", fg="cyan")


def _server_row(server: Json) -> list[str]:
    name = (server["address"] if server["device"] else server["name"]) + (" (grouped)" if server["grouped"] else "")
    count, held = len(server["tools"]), len(_held(server))
    tools = f"{count - held} of {count} accepted" if held else str(count)
    return [name, server["health"], tools, "; ".join(map(_grant, server["grants"])), server["target"] or ""]


def _tool_row(server: Json, tool: Json) -> list[str]:
    marks = {"not accepted": not tool["called"], "pinned": tool["pinned"], "listed": tool["listed"], "": True}
    mark = next(mark for mark, applies in marks.items() if applies)
    return [tool["called"] or one_line(tool["name"]), server["address"], mark, one_line(tool["description"], 100)]


def _held(server: Json) -> list[Json]:
    return [tool for tool in server["tools"] if not tool["called"]]


def _grant(grant: Json) -> str:
    return f"{grant['caller']}: {'all tools' if grant['tools'] is None else ','.join(grant['tools']) or 'none'}"


@command()
def remove(name: Name) -> None:
    """Stop hosting a server, and delete its grants and secrets."""
    say(f"Removed {call('remove_server', server=name)['name']}.")


@command()
def share(
    name: Name,
    caller: With,
    tools: Annotated[str | None, typer.Option(metavar="LIST", help="Only these, as a,b; or none.")] = None,
) -> None:
    """Let a caller use a server's tools."""
    grant = call("share_server", server=name, caller=caller, tools=tool_names(tools))
    say(f"{grant['server']} is shared with {_grant(grant)}", fg="green")
    if grant["tools"] != []:
        hint("Its calls run on this machine, with your credentials for the server.")


@command()
def unshare(name: Name, caller: With) -> None:
    """End a caller's grant on a server, and its running calls."""
    left = call("unshare_server", server=name, caller=caller)
    if left["tools"] == []:
        say(f"{left['server']} is not shared with {left['caller']}.")
    else:
        say(f"The grant is gone, but by a wider one or by default there remains {_grant(left)}")
        say(f"To shut it out: kithnet server share {left['server']} --with {left['caller']} --tools none")


@command()
def accept(
    address: Annotated[str, typer.Argument(metavar="NAME@DEVICE")],
    yes: Yes = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take its tools away from your sessions again.")] = False,
) -> None:
    """Review someone else's server, and let your sessions use it."""
    if undo:
        say(f"Your sessions no longer get the tools of {call('accept_server', server=address, digests=[])['address']}.")
        return
    server = call("offered_server", server=address)
    if not (held := _held(server)):
        say(f"{server['address']} has nothing new to accept.")
        return
    for tool in held:
        say(one_line(tool["name"]), bold=True)
        rest = json.dumps({"inputSchema": tool["input_schema"], **tool["details"]}, ensure_ascii=False)
        for line in [*tool["description"].splitlines(), rest]:
            say(f"    {line}")
    say(f"Your models will read the above, and {server['device']} will see the arguments of their calls.", fg="yellow")
    if sys.stdin.isatty() and not yes:
        typer.confirm("Accept?", abort=True)
    call("accept_server", server=address, digests=[tool["digest"] for tool in server["tools"]])
    say(f"Accepted {counted(len(held), 'tool')} of {server['address']}.", fg="green")


@command()
def group(
    name: Name,
    devices: Annotated[list[str], typer.Argument(metavar="DEVICE...", help="Two or more; this one is local.")],
) -> None:
    """Say that servers of one name are interchangeable, so that calls fail over."""
    members = call("group_servers", server=name, devices=devices)["members"]
    say(f"Calls go to the nearest healthy one of {', '.join(each['address'] for each in members)}.", fg="green")
    for member in members:
        if member["lacks"]:
            say(f"{member['address']} lacks: {one_line(', '.join(member['lacks']))}", fg="yellow")


@command()
def ungroup(name: Name) -> None:
    """Keep servers of one name apart again."""
    call("group_servers", server=name, devices=[])
    say(f"The servers named {name} are apart again.")


@command()
def pin(tool: ToolName) -> None:
    """Always list a tool directly to sessions."""
    say(f"Pinned {call('pin_tool', tool=tool)['tool']}.")


@command()
def unpin(tool: ToolName) -> None:
    """List a tool directly only if there is room."""
    say(f"Unpinned {call('pin_tool', tool=tool, pinned=False)['tool']}.")
