"""The command that finds faults."""

from typing import Annotated

import typer

from kithnet.cli.arguments import AsJson
from kithnet.cli.output import say, say_json
from kithnet.cli.rows import Row, show_rows
from kithnet.paths import Home
from kithnet.text import counted


def doctor(
    as_json: AsJson = False,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", min=1, max=600, help="For each answer.")] = 15,
) -> None:
    """Try each part, and say how to mend what fails."""
    import asyncio
    from dataclasses import asdict

    from kithnet.doctor.checks import Level
    from kithnet.doctor.examination import examine

    checks = asyncio.run(examine(Home(), timeout))
    faults, warnings = (sum(check.level is level for check in checks) for level in (Level.FAULT, Level.WARNING))
    if as_json:
        say_json({"ok": not faults, "checks": list(map(asdict, checks))})
    else:
        show_rows([Row(check.level, check.name, check.message, check.fix) for check in checks])
        verdict = counted(faults, "fault") if faults else "No faults"
        verdict += f", {counted(warnings, 'warning')}." if warnings else "."
        say(f"\n{verdict}", fg="red" if faults else "green", bold=True)
    raise typer.Exit(bool(faults))
