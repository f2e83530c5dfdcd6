"""What a hosted server answers. A reply is checked at each hop, and travels as the bytes that the server wrote."""

import contextlib
import json
import re
from typing import Any, Self

from pydantic import BaseModel, ConfigDict
from pydantic_core import from_json

from kithnet.errors import Invalid, KithnetError, Unavailable
from kithnet.operations.table import Result
from kithnet.rpc import Verbatim

MAX_PAYLOAD_BYTES = 32 << 20
_OTHER = rb'\s*(?:"jsonrpc"\s*:\s*"2\.0"|"id"\s*:\s*(?P<id>\d{1,18}))\s*'
_HEAD = re.compile(rb"\s*\{(?:" + _OTHER + rb',){0,2}\s*"(?P<member>result|error)"\s*:\s*')
_TAIL = re.compile(rb"\}\s*(?:," + _OTHER + rb"){0,2}\}\s*\Z")
_TAIL_BYTES = 128


class Undelivered(KithnetError):
    """The server never saw the call, so it may go elsewhere."""

    kind = Unavailable.kind


class Progress(BaseModel):
    model_config = ConfigDict(defer_build=True, allow_inf_nan=False)

    progress: int | float
    total: int | float | None = None
    message: str | None = None

    def __str__(self) -> str:
        return self.message or f"{self.progress}" + (f" of {self.total}" if self.total else "")


class Reply(Result, Verbatim):
    """`data` is one line: `{"result":{...}}`, or `{"error":{...}}` for a JSON-RPC error."""

    failed: bool

    @classmethod
    def of(cls, member: str, value: object) -> Self:
        return cls._checked(json.dumps({member: value}, separators=(",", ":")).encode(), {member: value})

    @classmethod
    def cut_from(cls, message: bytes | bytearray) -> tuple[int | None, Self] | None:
        """The id and the reply, if the message is a response laid out in a usual way."""
        head = _HEAD.match(message)
        tail = head and _TAIL.search(message, max(head.end(), len(message) - _TAIL_BYTES))
        if not head or not tail or tail.start() - head.end() >= MAX_PAYLOAD_BYTES:
            return None
        member, payload = b'{"%b":' % head["member"], memoryview(message)[head.end() : tail.start() + 1]
        is_bare = len(member) + len(payload) + 1 == len(message)  # As from another device, and then not copied.
        data = bytes(message) if is_bare else b"".join((member, payload, b"}"))
        try:
            # Only if the cut is one whole value can it not smuggle a second message or an id into a session.
            reply = cls._checked(data, parse(data))
        except (ValueError, Invalid):
            return None
        number = tail["id"] or head["id"]
        return int(number) if number else None, reply

    @classmethod
    def _checked(cls, data: bytes, parsed: dict[str, object]) -> Self:
        (member, value), *others = parsed.items()
        if others or not isinstance(value, dict):
            raise Invalid("The server's reply is not a JSON object.")
        if member == "error" and not (type(value.get("code")) is int and isinstance(value.get("message"), str)):
            raise Invalid("The server replied with a malformed error.")
        if len(data) - len(f'{{"{member}":}}') > MAX_PAYLOAD_BYTES:
            raise too_large("result")
        line = data.replace(b"\n", b" ").replace(b"\r", b" ")  # In valid JSON these are only ever spacing.
        return cls(data=line, failed=member == "error" or value.get("isError") is True)

    def value(self) -> dict[str, Any]:
        parsed: dict[str, Any] = parse(self.data)
        return parsed

    def render(self) -> str:
        """The text, as a job's output. The rest goes with it in `attachments`."""
        if error := (reply := self._valid_value()).get("error"):
            return f"{error['message']} (error {error['code']})"
        return "\n".join(str(block.get("text", "")) for block in _blocks(reply) if block.get("type") == "text")

    def attachments(self) -> list[dict[str, Any]]:
        reply = self._valid_value()
        attached = [block for block in _blocks(reply) if block.get("type") != "text"]
        if (structured := reply.get("result", {}).get("structuredContent")) is not None:
            with contextlib.suppress(ValueError):
                if json.loads(self.render()) == structured:  # Most servers repeat it as text.
                    return attached
            attached.append({"type": "text", "text": json.dumps(structured, ensure_ascii=False)})
        return attached

    def is_failure(self) -> bool:
        return self.failed

    def _valid_value(self) -> dict[str, Any]:
        value: dict[str, Any] = json.loads(valid_json(self.value()))
        return value


def _blocks(reply: dict[str, Any]) -> list[dict[str, Any]]:
    content = reply.get("result", {}).get("content")
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def valid_json(value: object) -> bytes:
    """Without any lone surrogate, which would fail whatever encodes it next."""
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")


def parse(text: bytes) -> Any:
    """Raises `ValueError` unless the text is JSON in UTF-8."""
    try:
        return from_json(text, cache_strings=False)
    except ValueError:
        try:  # The fast parser refuses half a surrogate pair, which JavaScript leaves when it cuts a string.
            return json.loads(text.decode())
        except RecursionError:
            raise ValueError("nested too deeply") from None


def too_large(what: str) -> Invalid:
    return Invalid(f"The {what} is over the limit of {MAX_PAYLOAD_BYTES >> 20} MB for a hosted tool.")
