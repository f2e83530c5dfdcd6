"""uvloop, brought into line with the standard loop where the hub depends on that.

Look-ups of host names can be given up. libuv makes two at a time and drops none, so while no name server answers, each
redial would lengthen a queue that every other look-up, and the hub's exit, must wait for.
"""

import socket
import ssl
from collections.abc import Coroutine
from typing import Any, TypeVar

import uvloop

from kithnet.background import in_daemon_thread
from kithnet.names import is_ip_address

T = TypeVar("T")


def run(main: Coroutine[Any, Any, T]) -> T:
    return uvloop.run(main, loop_factory=_Loop)


class _Loop(uvloop.Loop):
    def default_exception_handler(self, context: dict[str, Any]) -> None:
        """TLS may still write to a connection whose dial was just given up. The standard loop drops that."""
        error = context.get("exception")
        if not (isinstance(error, RuntimeError) and "protocol" in context and "the handler is closed" in str(error)):
            super().default_exception_handler(context)

    async def getaddrinfo(self, host: Any, port: Any, **options: Any) -> Any:
        return await in_daemon_thread(lambda: socket.getaddrinfo(host, port, **options))

    async def create_connection(self, protocol_factory: Any, host: Any = None, port: Any = None, **options: Any) -> Any:
        """uvloop's own does not call `getaddrinfo`."""
        if host is None or is_ip_address(host):
            return await super().create_connection(protocol_factory, host, port, **options)
        if options.get("ssl"):
            options.setdefault("server_hostname", host)
        found = await self.getaddrinfo(host, port, family=options.get("family", 0), type=socket.SOCK_STREAM)
        *others, last = (
            socket.getnameinfo(each[4], socket.NI_NUMERICHOST | socket.NI_NUMERICSERV)[0] for each in found
        )
        for address in others:
            try:
                return await super().create_connection(protocol_factory, address, port, **options)
            except ssl.SSLError:
                raise
            except OSError:
                continue
        return await super().create_connection(protocol_factory, last, port, **options)
