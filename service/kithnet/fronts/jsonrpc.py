"""JSON-RPC as MCP uses it, over a shim's connection, with proof that a reply reached the client."""

import asyncio
import contextlib
import itertools
import json
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from kithnet.background import Background
from kithnet.fronts.loopback import LineWire
from kithnet.local import INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST, PARSE_ERROR, encode, guess_id
from kithnet.rpc import unexpected

# A client that never answers a ping has had its reply all the same, if it calls again this much later.
ALIVE_AFTER_SECONDS = 1.0
Parameters = dict[str, Any]


class Answer(NamedTuple):
    data: bytes  # `{"result":…}` or `{"error":…}`, on one line.
    on_delivery: Callable[[bool], object] | None = None


def result(value: object) -> Answer:
    return Answer(to_json({"result": value}))


def error(code: int, message: str) -> Answer:
    return Answer(to_json({"error": {"code": code, "message": message}}))


class Endpoint:
    def __init__(self, wire: LineWire, background: Background) -> None:
        self._wire = wire
        self._background = background
        self._ids = (f"kithnet-{number}" for number in itertools.count(1))
        self._serving: dict[int | str, asyncio.Task[None]] = {}
        self._asked: dict[str, asyncio.Future[object]] = {}
        self._unproven: dict[asyncio.Future[object], float] = {}

    async def serve(
        self,
        on_request: Callable[[str, Parameters], Awaitable[Answer]],
        on_notification: Callable[[str], Coroutine[Any, Any, None]],
    ) -> None:
        """Handlers start in the order in which their messages came."""
        with contextlib.suppress(ConnectionError):
            while True:
                line = await self._wire.receive()
                try:
                    message = from_json(line)
                except ValueError as problem:  # The shim lets through half a surrogate pair, and deep nesting.
                    await self._reply(guess_id(line), error(PARSE_ERROR, f"The request is not valid JSON: {problem}"))
                    continue
                message = message if isinstance(message, dict) else {"method": None, "id": None}
                number, method, parameters = message.get("id"), message.get("method"), message.get("params")
                if "method" not in message:
                    if isinstance(number, str) and (asked := self._asked.get(number)) and not asked.done():
                        asked.set_result(message.get("result"))
                elif "id" not in message:
                    if method == "notifications/cancelled":
                        self._cancel(parameters)
                    elif isinstance(method, str):
                        self._background.spawn(on_notification(method))
                elif type(number) not in (int, str) or not isinstance(method, str):
                    await self._reply(number, error(INVALID_REQUEST, "A request needs an id and a method."))
                elif not isinstance(parameters, dict | None):
                    await self._reply(number, error(INVALID_PARAMS, "params must be an object."))
                else:
                    self._note_alive()
                    self._serving[message["id"]] = self._background.spawn(
                        self._answer(message["id"], method, parameters or {}, on_request)
                    )

    async def notify(self, method: str, parameters: Parameters) -> None:
        await self._send(encode({"jsonrpc": "2.0", "method": method, "params": parameters})[:-1])

    async def ask(self, method: str, reply: asyncio.Future[object] | None = None) -> object:
        """The client's result, or None if it answers with an error."""
        number = next(self._ids)
        reply = self._asked[number] = reply or asyncio.get_running_loop().create_future()
        try:
            await self._send(to_json({"jsonrpc": "2.0", "id": number, "method": method}))
            return await reply
        finally:
            del self._asked[number]

    async def _answer(
        self,
        number: int | str,
        method: str,
        parameters: Parameters,
        handle: Callable[[str, Parameters], Awaitable[Answer]],
    ) -> None:
        try:
            try:
                answer = await handle(method, parameters)
            except Exception as fault:
                answer = error(INTERNAL_ERROR, str(unexpected(method, fault)))
            if answer.on_delivery:
                await self._reply_with_proof(number, answer, answer.on_delivery)
            else:
                await self._reply(number, answer)
        finally:
            if self._serving.get(number) is asyncio.current_task():
                del self._serving[number]

    async def _reply_with_proof(self, number: int | str, answer: Answer, settle: Callable[[bool], object]) -> None:
        """The proof is a ping sent behind the reply: a client that answers it has read past the reply.

        One that cancels meanwhile will throw the reply away, and so has not had it.
        """
        proof: asyncio.Future[object] = asyncio.get_running_loop().create_future()
        try:
            await self._reply(number, answer)
            self._unproven[proof] = time.monotonic()
            await self.ask("ping", proof)
        finally:
            self._unproven.pop(proof, None)
            settle(proof.done() and not proof.cancelled())

    def _note_alive(self) -> None:
        for proof, written_at in self._unproven.items():
            if not proof.done() and time.monotonic() - written_at > ALIVE_AFTER_SECONDS:
                proof.set_result(None)

    def _cancel(self, parameters: object) -> None:
        number = parameters.get("requestId") if isinstance(parameters, dict) else None
        if isinstance(number, int | str) and (task := self._serving.pop(number, None)):
            task.cancel()

    async def _reply(self, number: object, answer: Answer) -> None:
        """With the keys in the order that the shim relies on."""
        spelled = b"%d" % number if type(number) is int else json.dumps(number).encode()
        await self._send(b'{"jsonrpc":"2.0","id":%b,' % spelled, memoryview(answer.data)[1:])

    async def _send(self, message: bytes, rest: bytes | memoryview = b"") -> None:
        with contextlib.suppress(ConnectionError):
            await self._wire.send(message, rest)
