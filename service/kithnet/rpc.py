"""Calls in both directions over one connection, with progress and cancel.

The link and the control API both speak this; docs/protocol.md describes the messages.
"""

import asyncio
import contextlib
import errno
import itertools
import logging
import re
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, NamedTuple, Protocol

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import to_json

from kithnet.awaited import Awaited
from kithnet.background import Background
from kithnet.errors import Invalid, KithnetError, Unavailable
from kithnet.names import PROJECT_NAME
from kithnet.validation import matching

MAX_IN_FLIGHT = 256
MAX_SERVING_BYTES = 64 << 20  # A call is held in memory until its caller has read the reply.
KEPT_UPDATES = 256
MAX_VALUES = 1_000_000  # Parsed, each takes up to a hundred bytes, and the hub does nothing else meanwhile.
Report = Callable[[Any], Awaitable[None]]
logger = logging.getLogger(__name__)
_VERBATIM = re.compile(rb'\{"id":(\d{1,18}),"verbatim":true,"result":')
_UP_TO_A_VALUE = rb'(?:[^"\[{,]++|"(?:[^"\\]++|\\.)*+")*+[\[{,]'


class Wire(Protocol):
    """Whole messages. Both methods raise `ConnectionError` once the connection is gone."""

    async def send(self, message: bytes) -> None:
        """If cancelled, the message is dropped, or else arrives before any that is sent later."""

    async def receive(self) -> bytes | bytearray: ...


class Problem(BaseModel):
    kind: str
    message: str
    advice: str = ""


class Verbatim(BaseModel):
    """A result that is JSON already. It is sent as it is, and arrives unparsed: its receiver must check it."""

    data: bytes


class Message(BaseModel):
    id: int
    call: str | None = Field(None, max_length=64)
    arguments: dict[str, Any] = Field(default_factory=dict)
    origin: Annotated[str, matching(PROJECT_NAME)] | None = None
    cancel: bool = False
    progress: Any = None
    result: Any = None
    error: Problem | None = None


class Incoming(NamedTuple):
    operation: str
    arguments: dict[str, Any]
    origin: str | None
    report: Report


Handler = Callable[[Incoming], Awaitable[object]]


async def ignore_progress(update: object) -> None:
    pass


class Channel:
    def __init__(self, wire: Wire, handler: Handler) -> None:
        self._wire = wire
        self._handler = handler
        self._ids = itertools.count(1)
        self._waiting: dict[int, Awaited[Message | None]] = {}  # None if the connection ends first.
        self._serving: dict[int, asyncio.Task[None]] = {}
        self._serving_bytes = 0
        self._room = asyncio.Semaphore(MAX_IN_FLIGHT // 2)
        self._background = Background()
        self._closed = False

    async def run(self) -> None:
        """Serve until the connection ends. All work on it, either way, ends then too."""
        try:
            with contextlib.suppress(ConnectionError):
                while True:
                    await self._receive(await self._wire.receive())
        except (ValidationError, Invalid):
            logger.warning("Closed a connection that sent a malformed message")
        finally:
            self._closed = True
            for waiting in self._waiting.values():
                waiting.settle(None)
            await self._background.close()

    async def call(
        self, operation: str, arguments: object, *, origin: str | None = None, report: Report = ignore_progress
    ) -> Any:
        """Return the result, or raise the other side's `KithnetError` or `ConnectionError`."""
        async with self._room:
            if self._closed:
                raise ConnectionError
            call_id = next(self._ids)
            waiting = self._waiting[call_id] = Awaited(backlog=KEPT_UPDATES)
            try:
                await self._send(id=call_id, call=operation, arguments=arguments, origin=origin)
                reply = await waiting.outcome(report)
            finally:
                del self._waiting[call_id]
                if not waiting.settled:
                    self._background.spawn(self._cancel(call_id))
        if reply is None:
            raise ConnectionError
        if problem := reply.error:
            raise KithnetError.from_wire(problem.kind, problem.message, problem.advice)
        return reply.result

    async def _receive(self, data: bytes | bytearray) -> None:
        message = _decode(data)
        if message.call is not None:
            full = len(self._serving) >= MAX_IN_FLIGHT or self._serving_bytes > MAX_SERVING_BYTES
            if full or message.id in self._serving:
                busy = Unavailable("Too many calls are running at once.", "Try again when some have finished.")
                await self._send(id=message.id, error=busy.to_wire())
                return
            call_id, size = message.id, len(data)
            self._serving_bytes += size
            task = self._serving[call_id] = self._background.spawn(self._serve(message.call, message))
            task.add_done_callback(lambda _: self._served(call_id, size))
        elif message.cancel:
            if serving := self._serving.get(message.id):
                serving.cancel()
        elif waiting := self._waiting.get(message.id):
            if message.progress is None:
                waiting.settle(message)
            else:
                waiting.progress(message.progress)

    def _served(self, call_id: int, size: int) -> None:
        del self._serving[call_id]
        self._serving_bytes -= size

    async def _serve(self, operation: str, message: Message) -> None:
        async def report(update: object) -> None:
            with contextlib.suppress(ConnectionError):
                await self._send(id=message.id, progress=update)

        with contextlib.suppress(ConnectionError):
            try:
                await self._send(id=message.id, **await self._outcome(operation, message, report))
            except ConnectionError:
                raise
            except Exception as error:  # The reply is too large, or cannot be written as JSON.
                await self._send(id=message.id, error=_problem(operation, error))

    async def _outcome(self, operation: str, message: Message, report: Report) -> dict[str, object]:
        try:
            return {"result": await self._handler(Incoming(operation, message.arguments, message.origin, report))}
        except Exception as error:  # A handler's ConnectionError too: it is about some other connection.
            return {"error": _problem(operation, error)}

    async def _cancel(self, call_id: int) -> None:
        with contextlib.suppress(ConnectionError):
            await self._send(id=call_id, cancel=True)

    async def _send(self, **fields: object) -> None:
        await self._wire.send(_encode(fields))


def _encode(fields: dict[str, object]) -> bytes:
    if isinstance(result := fields.get("result"), Verbatim):
        return b'{"id":%b,"verbatim":true,"result":%b}' % (to_json(fields["id"]), result.data)
    message = to_json(fields)
    if "call" in fields:
        _check_values(message)
    return message


def _decode(message: bytes | bytearray) -> Message:
    if head := _VERBATIM.match(message):
        result = Verbatim(data=bytes(memoryview(message)[head.end() : -1]))
        return Message(id=int(head[1]), call=None, origin=None, result=result)
    _check_values(message)
    return Message.model_validate_json(message)


def _check_values(message: bytes | bytearray) -> None:
    """Counting every mark is quick. Only if they are many must those within strings be told apart."""
    many = len(message) > MAX_VALUES and sum(map(message.count, b"[{,")) > MAX_VALUES
    if many and re.match(b"(?:%b){%d}+" % (_UP_TO_A_VALUE, MAX_VALUES + 1), message):
        raise Invalid(f"The call has over {MAX_VALUES:,} JSON values, which is the limit.", "Send the data as text.")


def _problem(operation: str, error: Exception) -> dict[str, str]:
    problem = (error if isinstance(error, KithnetError) else unexpected(operation, error)).to_wire()
    # A message may quote a file name that is not UTF-8.
    return {field: text.encode(errors="backslashreplace").decode() for field, text in problem.items()}


def unexpected(operation: str, error: Exception) -> KithnetError:
    """Log a fault of ours. Its text may hold paths or file content, so the caller gets only its type."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return Unavailable(f"{operation} failed: the disk is full.", "Make room on the machine that ran it.")
    logger.error("%s failed", operation, exc_info=error)
    return KithnetError(
        f"{operation} failed unexpectedly ({type(error).__name__}).",
        "The details are in hub.log, in the Kithnet folder of the machine that ran it.",
    )
