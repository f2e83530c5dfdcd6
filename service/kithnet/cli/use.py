"""Commands that use a project, as a session's tools do."""

import re
from typing import Annotated

import typer

from kithnet.cli.arguments import AsJson, ProjectName, prose
from kithnet.cli.hub import call
from kithnet.cli.output import hint, say, say_json, styled

_HIT = re.compile(r"(.+?)(:\d+:|-\d+-)( .*)", re.DOTALL)


def ask(
    project: ProjectName,
    question: Annotated[list[str], typer.Argument(metavar="QUESTION", help="Or - to read it from stdin.")],
    as_json: AsJson = False,
) -> None:
    """Ask a project a question."""
    answer = call(
        "ask_cross_project",
        on_progress=lambda step: say(f"… {step}", err=True, dim=True),
        project=project,
        question=prose(question),
    )
    if as_json:
        say_json({"project": answer["source"], "answer": answer["text"]})
    else:
        say(answer["text"])


def search(
    pattern: Annotated[str, typer.Argument(metavar="PATTERN")],
    project: Annotated[
        str, typer.Option("--in", metavar="PROJECT", help="Or *@DEVICE, or *@*. Default: all on your own devices.")
    ] = "",
    regex: Annotated[bool, typer.Option("--regex", "-e", help="The pattern is a regex.")] = False,
    case_sensitive: Annotated[bool, typer.Option("--case-sensitive", "-s", help="Match letter case.")] = False,
    glob: Annotated[str, typer.Option("--glob", "-g", metavar="GLOB", help="Only these files.")] = "",
    context: Annotated[int, typer.Option("--context", "-C", metavar="N", help="Lines around each hit.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Search the code of one project, or of all."""
    options = {"regex": regex, "case_sensitive": case_sensitive, "glob": glob, "context": context}
    findings = call("search_code", pattern=pattern, project=project, **options)
    if as_json:
        say_json(findings)
        return
    # A regex is git's dialect, which Python's may not match, so only plain text is highlighted.
    marked = re.compile(f"({'(?!)' if regex else re.escape(pattern)})", 0 if case_sensitive else re.IGNORECASE)
    for group in findings["groups"]:
        say(group["heading"], bold=True)
        typer.echo("".join(f"{_coloured(line, marked)}\n" for line in group["lines"]))
    for note in findings["notes"]:
        hint(note)


def _coloured(line: str, marked: re.Pattern[str]) -> str:
    if (hit := _HIT.fullmatch(line)) is None:
        return styled(line)
    parts = marked.split(hit[3])
    text = (styled(part, fg="red", bold=True) if index % 2 else styled(part) for index, part in enumerate(parts))
    return styled(hit[1], fg="magenta") + styled(hit[2], fg="green") + "".join(text)


COMMANDS = (ask, search)
