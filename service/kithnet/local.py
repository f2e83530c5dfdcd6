"""The blocking end of the loopback connection to the hub, shared by the shim and the command line.

Every session pays for what this imports, hence `_socket` rather than `socket`.
"""

import _socket
import json
import re

from kithnet import __version__
from kithnet.paths import Home

HANDSHAKE_SECONDS = 5.0
MAX_REQUEST_BYTES = 40 << 20  # The largest payload, 32 MB, and room for its envelope.
PASS_VARIABLE = "KITHNET_PASS"
REQUEST_ID = rb'"id":\s*(-?\d+|"(?:[^"\\]|\\.)*")'
PARSE_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND, INVALID_PARAMS, INTERNAL_ERROR = -32700, -32600, -32601, -32602, -32603


class Connection:
    """Lines to and from the hub."""

    def __init__(self, socket: _socket.socket) -> None:
        self._socket = socket
        self._buffer = bytearray()

    def send(self, line: bytes) -> None:
        self._socket.sendall(line)

    def read_line(self) -> bytes | bytearray:
        """The next whole line, or nothing once the hub has gone. A torn last line is dropped."""
        searched = 0
        while (end := self._buffer.find(b"\n", searched)) < 0:
            searched = len(self._buffer)
            try:
                received = self._socket.recv(1 << 16)
            except OSError:
                return b""
            if not received:
                return b""
            self._buffer += received
        if end + 1 == len(self._buffer):  # As is usual, and then a large line need not be copied.
            line, self._buffer = self._buffer, bytearray()
            return line
        line = self._buffer[: end + 1]
        del self._buffer[: end + 1]
        return line

    def hang_up(self) -> None:
        """Unlike `close`, this also ends a `read_line` that waits in another thread."""
        try:  # noqa: SIM105
            self._socket.shutdown(_socket.SHUT_RDWR)
        except OSError:
            pass

    def close(self) -> None:
        self._socket.close()


def connect(home: Home, hello: dict[str, object]) -> Connection | None:
    """Connect to the hub of `home`, if it is running."""
    try:
        with open(home.endpoint, "rb") as file:
            endpoint = file.read()
    except OSError:
        return None
    return connect_with(endpoint, hello)


def connect_with(endpoint: bytes, hello: dict[str, object]) -> Connection | None:
    """Connect with a pass: the port, our cookie and the hub's."""
    socket = _socket.socket()
    connection = Connection(socket)
    try:
        port, our_cookie, hub_cookie = endpoint.split()
        socket.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
        socket.settimeout(HANDSHAKE_SECONDS)
        # Bytes, because a host given as text makes Python import the IDNA codec.
        socket.connect((b"127.0.0.1", int(port)))
        connection.send(our_cookie + b"\n")
        # After a crash another program may have the port. It learns nothing but a dead cookie.
        if connection.read_line() == hub_cookie + b"\n":
            connection.send(encode({"version": __version__, **hello}))
            socket.settimeout(None)
            return connection
    except (OSError, ValueError, OverflowError):
        pass
    connection.close()
    return None


def encode(message: dict[str, object]) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


def guess_id(line: bytes) -> object:
    """The id of a request that cannot be parsed, so that its caller is not left waiting."""
    found = re.search(REQUEST_ID, line)
    try:
        return json.loads(found[1]) if found else None
    except ValueError:
        return None
