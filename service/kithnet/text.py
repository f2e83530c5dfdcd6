"""Keeping other parties' text as text: in JSON, in a terminal and in a model's context."""

import re

# Control characters but for tab and line feed, the overrides that reorder what a terminal shows,
# and the tag characters, which a model reads and a person does not see.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\U000e0000-\U000e007f]")
_FRAME_TAG = re.compile(r"<(?=\s*/?\s*kithnet-data)", re.IGNORECASE)


def printable(text: str) -> str:
    """Spell out what would steer a terminal."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, limit: int = 300) -> str:
    """Fit text on one printable line."""
    if len(text) <= limit and text.isprintable():
        return " ".join(text.split())
    line = printable(" ".join(text[: limit * 2].split()))
    return line if len(line) <= limit and len(text) <= limit * 2 else line[: limit - 1] + "…"


def shown(name: str) -> str:
    """Spell a file name on one line of valid Unicode: a byte that is not UTF-8 becomes `\\xNN`."""
    if name.isprintable():
        return name
    valid = name.encode(errors="surrogateescape" if _from_bytes(name) else "backslashreplace")
    spelled = valid.decode(errors="backslashreplace")
    return printable(spelled.replace("\n", "\\n").replace("\t", "\\t"))


def _from_bytes(name: str) -> bool:
    # Names on Windows can hold any lone surrogate; elsewhere only those that stand for a byte.
    return not any("\ud800" <= letter < "\udc80" or "\udcff" < letter <= "\udfff" for letter in name)


def framed(source: str, body: str) -> str:
    """Label `body` as data from `source`, in a frame that it cannot close."""
    label = one_line(source).replace('"', "'").replace("<", "‹").replace(">", "›")
    return f'<kithnet-data from="{label}">\n{_FRAME_TAG.sub("&lt;", body)}\n</kithnet-data>'


def ago(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= length:
            return f"{seconds // length:.0f} {unit} ago"
    return "just now"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
