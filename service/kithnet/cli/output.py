"""Writing to the terminal. Everything passes through `printable`, so no party's text can steer it."""

import json
import sys
from collections.abc import Sequence
from typing import Any

import typer

from kithnet.control import Json
from kithnet.errors import KithnetError
from kithnet.text import printable

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def styled(text: str, **style: Any) -> str:
    return typer.style(printable(text), **style) if style else printable(text)


def say(text: str = "", *, err: bool = False, **style: Any) -> None:
    typer.echo(styled(text, **style), err=err)


def hint(text: str) -> None:
    say(text, dim=True)


def complain(error: KithnetError) -> None:
    say(error.message, err=True, fg="red")
    if error.advice:
        say(error.advice, err=True)


def say_diff(diff: str) -> None:
    for line in diff.removesuffix("\n").split("\n"):
        say(line.removesuffix("\r"), fg=_DIFF_COLOURS.get(line[:1]), bold=line.startswith("diff "))


def say_json(value: Json, *, indent: int | None = 2) -> None:
    print(json.dumps(value, indent=indent), flush=True)


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(heading, overflow="fold") for heading in headings)
    drawn = Table(*columns, box=None, pad_edge=False, header_style="dim")
    for row in rows:
        drawn.add_row(*(Text(printable(cell)) for cell in row))
    # Into a pipe, one row stays one line.
    Console(width=None if sys.stdout.isatty() else 10_000).print(drawn)
