"""HTTP on loopback. Uvicorn's own server is left out: it takes over signals, and wakes ten times a second."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator

from starlette.types import ASGIApp
from uvicorn.config import Config
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.server import ServerState

from kithnet.errors import Unavailable

MAX_CONNECTIONS = 512
# Longer than a proxy keeps an idle connection (cloudflared: 90 s), so that it never sends into a closing one.
KEEP_ALIVE_SECONDS = 120
LAST_WORDS_SECONDS = 1.0


class _Connection(H11Protocol):
    """Uvicorn's, which by itself waits for ever for a request's headers, and lets such waits use up its limit."""

    _waiting_since: float

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._waiting_since = self.loop.time()
        self.timeout_keep_alive_task = self.loop.call_later(self.timeout_keep_alive, self.timeout_keep_alive_handler)
        if len(self.connections) > MAX_CONNECTIONS:
            waiting = (each for each in self.connections if isinstance(each, _Connection) and each._waits_on_client())
            longest = min(waiting, key=lambda each: each._waiting_since)
            self.connections.discard(longest)
            longest.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        if self.timeout_keep_alive_task:  # Left running after a reset, it would hold on to all that was received.
            self.timeout_keep_alive_task.cancel()

    def data_received(self, data: bytes) -> None:
        """Without stopping the keep-alive timer, which only whole headers do."""
        self.conn.receive_data(data)
        self.handle_events()

    def on_response_complete(self) -> None:
        self._waiting_since = self.loop.time()
        super().on_response_complete()

    def _waits_on_client(self) -> bool:
        return not self.cycle or self.cycle.response_complete or self.cycle.more_body or self.flow.write_paused


def bind(*ports: int) -> socket.socket:
    """The first of these that is free."""
    for port in ports:
        try:
            listening = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            reason = (error.strerror or str(error)).partition(" (")[0]
        else:
            # Connections inherit it. Without it, each body waits 40 ms for its headers to be acknowledged.
            listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listening
    raise Unavailable(
        f"The web cannot be served on port {ports[0]}: {reason}.", "Free it, or choose another: kithnet web on --port N"
    )


@contextlib.asynccontextmanager
async def serve_http(app: ASGIApp, listening: socket.socket) -> AsyncIterator[None]:
    state = ServerState()
    config = Config(
        app,
        http=_Connection,
        ws="none",
        lifespan="off",
        interface="asgi3",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
    )
    config.load()
    server = await asyncio.get_running_loop().create_server(lambda: _Connection(config, state, {}), sock=listening)
    try:
        yield
    finally:
        server.close()
        if state.tasks:
            await asyncio.wait(state.tasks, timeout=LAST_WORDS_SECONDS)
        for connection in list(state.connections):
            connection.transport.abort()
        if state.tasks:  # Each ends as it does when its client goes away.
            await asyncio.wait(state.tasks, timeout=LAST_WORDS_SECONDS)
