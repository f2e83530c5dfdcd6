"""Cutting a hosted server's output into lines, in bounded memory."""

from collections.abc import Iterator
from typing import NamedTuple

END_BYTES = 256


class Oversized(NamedTuple):
    ends: bytearray  # The first and the last `END_BYTES` of the line.


class Lines:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._unfinished = bytearray()
        self._oversized = False

    def feed(self, chunk: bytes) -> Iterator[bytearray | Oversized]:
        """The lines that `chunk` completes, without their line feeds."""
        start = 0
        while (end := chunk.find(b"\n", start)) >= 0:
            self._unfinished += chunk[start:end]
            line, start = self._unfinished, end + 1
            oversized, self._oversized, self._unfinished = self._oversized, False, bytearray()
            yield Oversized(line[:END_BYTES] + line[-END_BYTES:]) if oversized or len(line) > self._limit else line
        self._unfinished += memoryview(chunk)[start:]
        if len(self._unfinished) > self._limit:
            del self._unfinished[END_BYTES:-END_BYTES]
            self._oversized = True
