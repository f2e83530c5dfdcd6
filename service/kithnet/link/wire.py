"""Messages over a WebSocket. A large one goes in acknowledged chunks, so small ones can pass it."""

import asyncio
import contextlib
import time

from websockets.asyncio.connection import Connection
from websockets.exceptions import ConnectionClosed

from kithnet.background import Background
from kithnet.errors import Invalid

CHUNK_BYTES = 64 << 10
MAX_FRAME_BYTES = CHUNK_BYTES + 1
WINDOW_CHUNKS = 4
MAX_MESSAGE_BYTES = 72 << 20  # A 32 MB answer, were every character escaped with a backslash.
WHOLE, CHUNK, LAST_CHUNK, ABANDON, ACK = b"m", b"c", b"e", b"x", b"a"


class ChunkedWire:
    """Its tasks run in `background`, which the owner closes when the connection ends."""

    def __init__(self, connection: Connection, background: Background) -> None:
        self.heard_at = time.monotonic()
        self._connection = connection
        self._background = background
        self._large_turn = asyncio.Lock()  # One at a time, so the receiver holds only one in pieces.
        self._unacknowledged = 0
        self._window_moved = asyncio.Event()
        self._pieces = bytearray()
        self._acks_owed = 0

    async def send(self, message: bytes) -> None:
        if len(message) <= CHUNK_BYTES:
            await self._send_frame(WHOLE + message)
        elif len(message) > MAX_MESSAGE_BYTES:
            raise Invalid(f"The message is over the link's limit of {MAX_MESSAGE_BYTES >> 20} MB.")
        else:
            # In a task of its own: a cancelled sender must not leave half a message behind. A lost
            # link cancels that task, which the caller learns from the channel and not from here.
            given_up = asyncio.Event()
            try:
                await asyncio.wait([self._background.spawn(self._send_large(message, given_up))])
            finally:
                given_up.set()

    async def receive(self) -> bytes | bytearray:
        while True:
            try:
                frame = await self._connection.recv(decode=False)
            except ConnectionClosed as error:
                raise ConnectionError from error
            self.heard_at, kind = time.monotonic(), frame[:1]
            if kind == WHOLE:
                return frame[1:]
            if frame == ACK and self._unacknowledged:
                self._unacknowledged -= 1
                self._window_moved.set()
            elif frame == ABANDON:
                self._pieces = bytearray()
            elif kind in (CHUNK, LAST_CHUNK) and len(self._pieces) + len(frame) - 1 <= MAX_MESSAGE_BYTES:
                self._pieces += memoryview(frame)[1:]
                self._acks_owed += 1
                if self._acks_owed == 1:
                    # Not from here: two readers that each wait for room to write would never read again.
                    self._background.spawn(self._acknowledge())
                if kind == LAST_CHUNK:
                    message, self._pieces = self._pieces, bytearray()
                    return message
            else:
                raise ConnectionError("malformed frame")

    async def _acknowledge(self) -> None:
        with contextlib.suppress(ConnectionError):
            while self._acks_owed:
                await self._send_frame(ACK)
                self._acks_owed -= 1

    async def _send_large(self, message: bytes, given_up: asyncio.Event) -> None:
        async with self._large_turn:
            with contextlib.suppress(ConnectionError):
                for start in range(0, len(message), CHUNK_BYTES):
                    while self._unacknowledged >= WINDOW_CHUNKS:
                        self._window_moved.clear()
                        await self._window_moved.wait()
                    if given_up.is_set():
                        await self._send_frame(ABANDON)
                        return
                    self._unacknowledged += 1
                    end = start + CHUNK_BYTES
                    await self._send_frame((LAST_CHUNK if end >= len(message) else CHUNK) + message[start:end])

    async def _send_frame(self, frame: bytes) -> None:
        try:
            await self._connection.send(frame)
        except ConnectionClosed as error:
            raise ConnectionError from error
