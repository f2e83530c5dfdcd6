"""A range of lines from a file of any size, in bounded memory."""

import os
from typing import BinaryIO

from kithnet.budget import RESULT_CHARACTERS
from kithnet.errors import Invalid
from kithnet.operations.table import ProjectResult
from kithnet.text import counted

BLOCK_BYTES = 1 << 17
SNIFFED_BYTES = 8000  # As git does, so that reading and searching agree on what is binary.
LINE_CHARACTERS = 2000


class Excerpt(ProjectResult):
    text: str = ""
    size: int
    binary: bool = False
    first_line: int = 1
    last_line: int = 0
    more: bool = False  # Lines that were asked for did not fit.
    at_end: bool = True
    cut_lines: int = 0

    def body(self) -> str:
        return self.text.removesuffix("\n")

    def render(self) -> str:
        if self.binary:
            return f"This is a binary file, or text that is not UTF-8 ({counted(self.size, 'byte')}). It is not shown."
        return super().render()

    def note(self) -> str:
        notes = [] if self.size else ["The file is empty."]
        if self.more or self.first_line > 1 or not self.at_end:
            notes.append(f"Lines {self.first_line}-{self.last_line}{', the last' * self.at_end}.")
        if self.more:
            notes.append(
                f"Cut to fit; the file has {self.size:,} bytes. Continue with start_line={self.last_line + 1}."
            )
        if self.cut_lines:
            notes.append(
                f"{counted(self.cut_lines, 'long line')} cut at […]. Reading one line alone gives up to "
                f"{RESULT_CHARACTERS:,} characters of it; search_code shows the text around any match."
            )
        return " ".join(notes)


def is_binary(opening: bytes) -> bool:
    return b"\0" in opening[:SNIFFED_BYTES]


def excerpt(file: BinaryIO, start_line: int, end_line: int | None, budget: int = RESULT_CHARACTERS) -> Excerpt:
    size = os.fstat(file.fileno()).st_size
    head = file.read(budget + 1)
    if is_binary(head):
        return Excerpt(size=size, binary=True)
    if start_line == 1 and end_line is None and len(head) <= budget and not _has_long_line(head):
        return Excerpt(text=_decoded(head, first=True), size=size)
    _seek_line(file, start_line)
    limit = budget if start_line == end_line else LINE_CHARACTERS
    found = Excerpt(size=size, first_line=start_line, last_line=start_line - 1)
    lines: list[str] = []
    while found.last_line != end_line and (raw := file.readline(4 * limit + 8)):
        line = _decoded(raw, first=found.last_line == 0).removesuffix("\n")
        if lines and (budget := budget - min(len(line), limit + 3) - 1) < LINE_CHARACTERS:
            found.more = True
            break
        if len(line) > limit:
            line = f"{line[:limit]}[…]"
            found.cut_lines += 1
            while raw and not raw.endswith(b"\n"):
                raw = file.readline(BLOCK_BYTES)
        lines.append(line)
        found.last_line += 1
    found.at_end = not found.more and not file.read(1)
    found.text = "".join(f"{line}\n" for line in lines)
    return found


def _has_long_line(content: bytes) -> bool:
    start = 0
    while len(content) - start > LINE_CHARACTERS:
        if (start := content.rfind(b"\n", start, start + LINE_CHARACTERS + 1) + 1) == 0:
            return True
    return False


def _decoded(raw: bytes, *, first: bool) -> str:
    text = raw.decode("utf-8-sig" if first else "utf-8", "replace")
    return text.replace("\r\n", "\n") if "\r" in text else text  # Looking for one letter is far quicker.


def _seek_line(file: BinaryIO, line: int) -> None:
    file.seek(0)
    passed, block = 0, b""
    while passed < line - 1:
        unfinished = bool(block) and not block.endswith(b"\n")
        if not (block := file.read(BLOCK_BYTES)):
            raise _past_end(line, passed + unfinished)
        if passed + (count := block.count(b"\n")) >= line - 1:
            rest = block.split(b"\n", line - 1 - passed)[-1]
            if not rest and not file.read(1):
                raise _past_end(line, line - 1)
            file.seek(-(len(rest) or 1), os.SEEK_CUR)
            return
        passed += count


def _past_end(line: int, lines: int) -> Invalid:
    return Invalid(f"start_line {line} is past the end: the file has {counted(lines, 'line')}.")
