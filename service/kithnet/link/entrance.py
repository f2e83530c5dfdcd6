"""The way in to the listening port. TLS is begun here, so that a connection counts from its first moment."""

import asyncio
import ssl
from typing import Any, cast

from websockets.asyncio.server import ServerConnection

from kithnet.background import Background
from kithnet.link import tls
from kithnet.link.lobby import Lobby

HANDSHAKE_SECONDS = 5.0
WAITING_PER_HOST, WAITING_IN_ALL = 16, 64


class _Accepted(tls.Wary, ServerConnection):
    plain: asyncio.Transport  # Beneath TLS.


class Entrance:
    def __init__(self, context: ssl.SSLContext) -> None:
        self.context = context
        self.lobby = Lobby(per_host=WAITING_PER_HOST, in_all=WAITING_IN_ALL)
        self.handshakes = Background()

    def create_connection(self, *arguments: Any, **options: Any) -> asyncio.Protocol:
        """For the library's `serve`, which must be given no TLS context of its own."""
        return _Securing(self, _Accepted(*arguments, **options))

    def admit(self, connection: ServerConnection) -> None:
        """It has become a link, and no longer makes way for others."""
        assert isinstance(connection, _Accepted)
        self.lobby.leave(connection.plain)


class _Securing(asyncio.Protocol):
    """Stands in for a connection until its TLS handshake is over."""

    def __init__(self, entrance: Entrance, connection: _Accepted) -> None:
        self._entrance = entrance
        self._connection = connection
        self._early = bytearray()  # What came before TLS was begun; later, what came with the end of its handshake.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        plain = self._connection.plain = cast(asyncio.Transport, transport)
        self._entrance.lobby.enter(plain, tls.host_of(plain.get_extra_info("peername")))
        self._entrance.handshakes.spawn(self._secure(plain))

    def data_received(self, data: bytes) -> None:
        self._early += data

    async def _secure(self, plain: asyncio.Transport) -> None:
        if plain.is_closing():
            return
        loop = asyncio.get_running_loop()
        # This runs once `start_tls` has put its protocol in place, and before that has read anything.
        loop.call_soon(self._pass_on_opening, plain)
        try:
            secure = await loop.start_tls(
                plain,
                self,
                self._entrance.context,
                server_side=True,
                ssl_handshake_timeout=HANDSHAKE_SECONDS,
                ssl_shutdown_timeout=tls.OPTIONS["close_timeout"],
            )
        except OSError:
            return
        if secure is None or plain.is_closing():
            return
        secure.set_protocol(self._connection)
        self._connection.connection_made(secure)
        if self._early:
            self._connection.data_received(bytes(self._early))

    def _pass_on_opening(self, plain: asyncio.Transport) -> None:
        """uvloop reads from a connection before a task can take its first step."""
        while self._early and not plain.is_closing():
            securing = cast(asyncio.BufferedProtocol, plain.get_protocol())
            room = memoryview(securing.get_buffer(len(self._early)))
            count = min(len(room), len(self._early))
            room[:count] = self._early[:count]
            del self._early[:count]
            securing.buffer_updated(count)
