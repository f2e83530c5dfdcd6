"""What the human is told, and where each thing is dealt with."""

from typing import NamedTuple

from kithnet.control import Json
from kithnet.errors import KithnetError
from kithnet.text import one_line


class Notice(NamedTuple):
    title: str
    body: str
    page: str = ""  # Of the panel, for a click.
    remedy: str = ""  # The `operation` of the attention entry that it came from.
    project: str = ""
    caller: str = ""


_SAID = "{caller} {detail}"
_WORDING = {
    "approve": ("Approval needed in {project}", _SAID, "jobs"),
    "add": ("Add {project} to Kithnet?", _SAID, "sharing"),
    "tasks": ("New task in {project}", "From {caller}: {detail}", "tasks"),
    "messages": ("Message for {caller}", _SAID, "sessions"),
    "release": ("Messages for {caller} are held", _SAID, "sessions"),
    "pair": ("Paired with {caller}", _SAID, "sharing"),
    "accept": ("New tools on {caller}", _SAID, "servers"),
    "web": ("A web connector asks for access", _SAID, "web"),
    "reconnect": ("A web client must connect again", _SAID + ". {outcome}", "web"),
}
_OTHER = ("Kithnet needs you", _SAID, "activity")


def of_entry(entry: Json) -> Notice:
    title, body, page = _WORDING.get(entry["operation"], _OTHER)
    title, body = one_line(title.format_map(entry)), one_line(body.format_map(entry))
    return Notice(title, body, page, entry["operation"], entry["project"], entry["caller"])


def of_error(title: str, error: KithnetError, page: str = "doctor") -> Notice:
    return Notice(title, one_line(str(error)), page)


def spaced(code: str) -> str:
    return f"{code[:3]} {code[3:]}"
