"""A task file's text: writing a new one, and reading or updating one however a person has saved it."""

import re
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from kithnet.budget import cut_at_line
from kithnet.text import one_line

HEADER_CHARACTERS = 20_000
_BOM = "\ufeff"
# Possessive, so that no line takes longer to match than to read.
_FIELD = r"^(?! {{4}}|\t)[ >*+_-]*+{}[*_ \t]*+:[*_`\"' \t]*+((?:[^\r\n]*[^\r\n*_`\"' \t])?)"
_STATUS, _PRIORITY, _TITLE = (re.compile(_FIELD.format(name), re.I | re.M) for name in ("status", "priority", "title"))
_STATUS_WORD = re.compile(r"(?:open|in[ _-]*progress|done|blocked)(?![^\W_])", re.I)
_HEADING = re.compile(r"^#[ \t]+([^\r\n]*)", re.M)
_NOTES = re.compile(r"^##[ \t]+Notes[ \t]*(?=\r?$)", re.I | re.M)
_HEADER_END = re.compile(r"^(?:#{2,6}[ \t]|```)", re.M)


class Status(StrEnum):
    OPEN = "OPEN"
    IN_PROGRESS = "IN_PROGRESS"
    DONE = "DONE"
    BLOCKED = "BLOCKED"


class Header(NamedTuple):
    title: str
    status: Status
    priority: str
    remark: str  # Why its status could not be read. Such a task counts as open.


def status_word(text: Any) -> Any:
    return re.sub(r"[\s_-]+", "_", text.strip()).upper() if isinstance(text, str) else text


def compose(*, title: str, description: str, priority: str, requester: str, now: datetime) -> str:
    """The sender's words come only on the title's line and below the header's end, so they cannot forge it."""
    return (
        f"# {one_line(title)}\n\n"
        f"- Status: {Status.OPEN}\n- Priority: {priority}\n- Requester: {requester}\n- Created: {_moment(now)}\n\n"
        f"## Description\n\n{_NOTES.sub('### Notes', description.rstrip())}\n"
    )


def read_header(text: str) -> Header:
    text = text.replace("\r", "\n") if _ends_lines_with_cr(text) else text
    header = _header(text.removeprefix(_BOM))
    said, priority = _STATUS.search(header), _PRIORITY.search(header)
    known = _STATUS_WORD.match(said[1]) if said else None
    unknown = "" if known or not said else one_line(said[1], 40)
    title = _HEADING.search(header) or _TITLE.search(header) or re.search(r"(\w[^\r\n]*)", text)
    return Header(
        title=one_line(title[1], 200) if title else "",
        status=Status(status_word(known[0].upper().replace("INP", "IN P"))) if known else Status.OPEN,
        priority=one_line(priority[1], 20).lower() if priority and priority[1] else "normal",
        remark=f'[its status reads "{unknown}", which is none of {", ".join(Status)}]' if unknown else "",
    )


def updated(text: str, *, status: Status, note: str, author: str, now: datetime) -> str:
    """Only the status's own letters change, and the rest is appended with the file's own line ends."""
    if _ends_lines_with_cr(text):
        return updated(text.replace("\r", "\n"), status=status, note=note, author=author, now=now).replace("\n", "\r")
    bom, text = _BOM * text.startswith(_BOM), text.removeprefix(_BOM)
    end = "\r\n" if "\r\n" in text else "\n"
    if said := _STATUS.search(_header(text)):
        if word := _STATUS_WORD.match(text, said.start(1)):
            text = text[: word.start()] + status + text[word.end() :]
        else:  # Someone's own words stay, behind the new status.
            text = text[: said.start(1)] + (f"{status}, was: " if said[1] else status) + text[said.start(1) :]
    elif front_matter := re.match(r"---\r?\n", text):
        text = f"{front_matter[0]}status: {status}{end}{text[front_matter.end() :]}"
    else:
        heading = re.match(r"#[ \t][^\n]*\n", _header(text))
        before = heading[0] + end if heading else ""
        text = f"{before}Status: {status}{end}{'' if heading else end}{text[heading.end() if heading else 0 :]}"
    # Quoted, so that no line of a note can pass for an entry of someone else's.
    quoted = [f"  > {line}".rstrip() for line in note.strip().splitlines()]
    lines = [] if _NOTES.search(text) else ["", "## Notes", ""]
    lines += [f"- {_moment(now)}, {author}: {status}", *quoted]
    return bom + text + ("" if text.endswith("\n") else end) + end.join(lines) + end


def _ends_lines_with_cr(text: str) -> bool:
    return "\r" in text and "\n" not in text


def _header(text: str) -> str:
    """Up to the first subheading or block of code."""
    start = cut_at_line(text, HEADER_CHARACTERS)
    return start[: end.start()] if (end := _HEADER_END.search(start)) else start


def _moment(now: datetime) -> str:
    return now.isoformat(sep=" ", timespec="minutes")
