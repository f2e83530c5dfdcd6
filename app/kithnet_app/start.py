"""Bare `kithnet`: it sets up on its first run, says what to do next, and runs the tray, or else headless."""

import os
from functools import partial

from kithnet import installation
from kithnet.cli.output import complain, hint, say
from kithnet.cli.reports import explain_missing_git, offer_entry, show_report, suggest_next_steps
from kithnet.cli.serving import keep_up, make_way, serve
from kithnet.clients import State, survey
from kithnet.errors import KithnetError
from kithnet.paths import Home
from kithnet.tray_hosts import has_display


def run() -> None:
    home = Home()
    first = home.is_default and installation.is_new(home)
    make_way(home)
    try:
        troubles = _introduce(home)
    except KithnetError as error:  # The hub is of use even where set-up fails.
        complain(error)
        troubles = [error]
    if has_display(os.environ):
        from kithnet_app.tray import app

        app.run(home, page="welcome" if first else None, on_ready=partial(keep_up, home), troubles=troubles)
    else:
        hint("There is no display here, so Kithnet runs headless, with no tray icon.")
        serve()


def _introduce(home: Home) -> list[KithnetError]:
    """Returns what went wrong, for someone who opened the app with no terminal."""
    troubles = []
    if not home.is_default:
        offer_entry(home, "An instance with its own folder sets up nothing unasked.")
    elif installation.is_new(home):
        say("Setting up Kithnet. To undo: kithnet uninstall\n", bold=True)
        report = installation.first_run(home)
        show_report(report)
        if not report.errors and all(each.state is State.ABSENT for each in survey(home)):
            offer_entry(home, "No AI client that Kithnet knows is installed.")
        troubles = list(filter(None, [*report.errors, explain_missing_git()]))
        # `uv run` puts `kithnet` on the PATH for that one command.
        how = ", from this folder and with `uv run` in front" if "UV_RUN_RECURSION_DEPTH" in os.environ else ""
        suggest_next_steps(f"Next, in another terminal{how}:")
    elif not installation.choices(home).follow_clients:
        say("Kithnet is not set up in your AI clients. To do that, run: kithnet setup")
    else:
        return []
    say()
    return troubles
