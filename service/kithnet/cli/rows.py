"""The three columns in which set-up and the doctor report."""

import os
import shutil
import sys
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import typer

from kithnet.cli.output import styled
from kithnet.text import shown

_COLOURS = {
    **dict.fromkeys(("ok", "added", "updated", "removed"), "green"),
    **dict.fromkeys(("fault", "failed"), "red"),
    **dict.fromkeys(("note", "add", "update"), "cyan"),
    "warning": "yellow",
}


class Row(NamedTuple):
    word: str
    name: str
    text: str
    advice: str = ""


def show_rows(rows: Sequence[Row]) -> None:
    """Three columns, with the advice under the third. Into a pipe, no line is wrapped."""
    words, names = (max((len(row[column]) for row in rows), default=0) + 2 for column in (0, 1))
    room = max(shutil.get_terminal_size().columns - words - names - 1, 30) if sys.stdout.isatty() else sys.maxsize
    for row in rows:
        lead = styled(row.word.ljust(words), fg=_COLOURS.get(row.word)) + styled(row.name.ljust(names), bold=True)
        urgent = row.word in ("fault", "failed", "warning")
        text = row.text if urgent else shortened(row.text)
        for paragraph, mark in [(text, ""), *((advice, "> ") for advice in row.advice.splitlines())]:
            wrapper = textwrap.TextWrapper(room, mark, " " * len(mark), break_long_words=False, break_on_hyphens=False)
            for line in wrapper.wrap("\n".join(map(shown, paragraph.splitlines()))):
                style = {} if not mark else {"fg": "cyan"} if urgent else {"dim": True}
                typer.echo(lead + styled(line, **style))
                lead = " " * (words + names)


def shortened(text: str) -> str:
    user_folder = os.path.expanduser("~").rstrip(os.sep)
    return f" {text}".replace(f" {user_folder}{os.sep}", f" ~{os.sep}")[1:] if user_folder else text
