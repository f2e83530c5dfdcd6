"""Calling the hub, and the commands for the hub itself."""

import time
from pathlib import Path
from typing import Annotated, Any

import typer

from kithnet import __version__
from kithnet.cli.arguments import AsJson
from kithnet.cli.output import say, say_json, styled
from kithnet.control import Control, Json
from kithnet.errors import Unavailable
from kithnet.hub.lock import is_held
from kithnet.launch import stop_hub, take_control
from kithnet.paths import Home


def call(operation: str, /, **arguments: Any) -> Json:
    """Run one operation in the hub, starting it if need be."""
    with take_control(Home()) as control:
        return control.call(operation, **arguments)


def stop() -> None:
    """Stop the hub. Sessions will not start it again."""
    say("Kithnet is stopped." if stop_hub(Home()) else "Kithnet was not running.")


def status(as_json: AsJson = False) -> None:
    """Show whether the hub runs, and how it is."""
    home = Home()
    if (control := Control.attach(home)) is None:
        if as_json:
            say_json({"running": False, "pid": None, "home": home.folder})
        if Path(home.endpoint).exists() and is_held(home):
            raise Unavailable("Kithnet is running, but does not answer.", f"If that lasts, end it; see {home.log}")
        why = "stopped" if Path(home.stopped).exists() else "not running"
        raise Unavailable(f"Kithnet is {why}.", "To start it, run: kithnet")
    with control:
        state = control.call("status")
    if as_json:
        say_json(state)
        return
    say(f"Kithnet {state['version']} is running as {state['name']} (pid {state['pid']}).", fg="green")
    facts = {
        "Projects": f"{state['projects']} added",
        "Devices": f"{state['devices_online']} of {state['devices']} online" if state["devices"] else "none paired",
        "Network": f"listening on {state['listen']}" if state["listen"] else "no port is open",
        "Keys": f"in {state['keys']}" if state["keys"] else "none yet; made at the first pairing",
        "Runs": f"{state['runs']} running, {state['runs_queued']} queued",
        "Folder": state["home"],
    }
    for label, fact in facts.items():
        typer.echo(f"  {styled(label.ljust(9), dim=True)} {styled(fact)}")
    for warning in _warnings(state):
        say(warning, fg="yellow")


def _warnings(state: Json) -> list[str]:
    warnings = [f"Discovery by {way} is unavailable: {why}" for way, why in state["discovery_troubles"].items()]
    if state["paused"]:
        warnings.append("Paused: other devices are refused. To undo: kithnet resume")
    if fault := state["fault"]:
        warnings.append(f"{fault['message']} {fault['advice']}")
    if state["version"] != __version__:
        warnings.append(f"Version {__version__} is installed. To run it: kithnet stop, then kithnet")
    return warnings


def log(
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing new entries.")] = False,
    count: Annotated[int, typer.Option("--lines", "-n", metavar="N", help="How many earlier entries.")] = 50,
    as_json: AsJson = False,
) -> None:
    """Show who called what, and what it cost."""
    if follow:
        show = (lambda entry: say_json(entry, indent=None)) if as_json else _show_entry
        with take_control(Home()) as control:
            try:
                control.call("log", on_progress=show, count=count, follow=True)
            except Unavailable:
                say("Kithnet has stopped.", err=True)
    elif as_json:
        say_json(call("log", count=count)["entries"])
    else:
        for entry in call("log", count=count)["entries"]:
            _show_entry(entry)


def _show_entry(entry: Json) -> None:
    moment = time.strftime("%m-%d %H:%M:%S", time.localtime(entry["at"]))
    detail = f'"{entry["detail"]}"' if entry["operation"] and entry["detail"] else entry["detail"]
    what = " ".join(filter(None, [entry["caller"], entry["operation"], entry["project"], detail]))
    results = [entry["outcome"]]
    if (milliseconds := entry["duration_ms"]) is not None:
        results.append(f"{milliseconds:.0f} ms" if milliseconds < 1000 else f"{milliseconds / 1000:.1f} s")
    if entry["cost_usd"] is not None:
        results.append(f"${entry['cost_usd']:.4f}")
    kind = styled(entry["kind"].ljust(10), fg="red" if entry["kind"] == "refusal" else "cyan")
    outcome = styled(f"  -> {', '.join(results)}", dim=True) if entry["outcome"] else ""
    typer.echo(f"{styled(moment, dim=True)} {kind} {styled(what)}{outcome}")


COMMANDS = (stop, status, log)
