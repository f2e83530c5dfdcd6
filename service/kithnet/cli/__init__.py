"""The `kithnet` command. It is a client of the hub, and imports none of it unless asked to serve."""

import io
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from kithnet import __version__
from kithnet.cli import (
    approvals,
    config,
    demo,
    devices,
    doctor,
    hub,
    jobs,
    messages,
    projects,
    servers,
    serving,
    setup,
    tasks,
    use,
    web,
)
from kithnet.cli.arguments import folder
from kithnet.cli.output import complain
from kithnet.errors import KithnetError
from kithnet.paths import HOME_VARIABLE
from kithnet.text import shown

COMMANDS: tuple[Callable[..., None], ...] = (
    *devices.COMMANDS,
    *projects.COMMANDS,
    *use.COMMANDS,
    *messages.COMMANDS,
    tasks.tasks,
    *jobs.COMMANDS,
    *approvals.COMMANDS,
    serving.serve,
    *hub.COMMANDS,
    config.config,
    demo.demo,
    *setup.COMMANDS,
    doctor.doctor,
)


def run(default: Callable[[], None], *more: Callable[..., None]) -> None:
    """Run the command on the command line, or `default` if it names none. `more` are the app's own commands."""
    app = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )

    @app.callback(invoke_without_command=True)
    def kithnet(
        context: typer.Context,
        home: Annotated[str | None, typer.Option(metavar="FOLDER", help="Keep all settings and state here.")] = None,
        version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
    ) -> None:
        """Join your AI coding sessions across repositories and machines. With no command, run the app."""
        if home is not None:
            os.environ[HOME_VARIABLE] = folder(home)
        if version:
            print(__version__)
            raise typer.Exit
        if context.invoked_subcommand is None:
            default()

    for command in (*COMMANDS, *more):
        app.command()(command)
    app.add_typer(servers.group_of_commands, name="server")
    app.add_typer(web.group_of_commands, name="web")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A pipe on Windows is not UTF-8.
            stream.reconfigure(errors="backslashreplace")
    try:
        app(_home_first(sys.argv[1:]), prog_name="kithnet")
    except KithnetError as error:
        complain(error)
        sys.exit(1)
    except OSError as error:
        what = shown(str(error.filename)) if error.filename else "The command failed"
        advice = "Check the path and its permissions, and that the disk has room."
        complain(KithnetError(f"{what}: {error.strerror or error}.", advice))
        sys.exit(1)


def _home_first(words: list[str]) -> list[str]:
    """`--home` belongs to no command, but may be written after one."""
    for at, word in enumerate(words[: words.index("--")] if "--" in words else words):
        if word == "--home" or word.startswith("--home="):
            end = at + (2 if word == "--home" else 1)
            return [*words[at:end], *words[:at], *words[end:]] if end <= len(words) else words
    return words
