"""Handing on a request whose body has been read."""

from starlette.requests import Request
from starlette.types import Message, Receive


def replaying(request: Request, body: bytes) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receive() -> Message:
        return unread.pop() if unread else await request.receive()

    return receive
