"""Arguments that several commands take."""

import os
import re
import sys
from typing import Annotated

import typer

from kithnet.errors import Invalid

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Id = Annotated[str, typer.Argument(metavar="ID")]
Name = Annotated[str, typer.Argument(metavar="NAME")]
ProjectName = Annotated[str, typer.Argument(metavar="PROJECT")]
With = Annotated[str, typer.Option("--with", metavar="CALLER", help="A device, local, mine, or PROJECT@DEVICE.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]


def prose(words: list[str]) -> str:
    """Text from the command line, or from stdin for a lone dash. The hub refuses what is too long."""
    return sys.stdin.buffer.read(2 << 20).decode("utf-8-sig", "replace") if words == ["-"] else " ".join(words)


def folder(path: str) -> str:
    """An empty path, as from an unset shell variable, must not be taken for some other folder."""
    if not path:
        raise Invalid("The folder's name is empty.", "Give a path, or a dot for the current folder.")
    try:
        return os.path.abspath(os.path.expanduser(path))
    except FileNotFoundError:
        raise Invalid("The current folder no longer exists.", "Change to another, then try again.") from None


def listed(text: str) -> list[str]:
    return re.findall(r"[^\s,]+", text)


def tool_names(text: str | None) -> list[str] | None:
    """None stands for all of a server's tools."""
    if text is None:
        return None
    if not (names := listed(text)):
        raise Invalid("--tools names no tool.", "Give a list such as a,b; or none; or leave it out for all.")
    return [] if names == ["none"] else names
