"""`kithnet-mcp`: what an AI client launches. It pipes MCP lines to the hub and outlives its restarts.

One runs per session, so it imports as little as it can; a test holds the list.
"""

import _thread
import json
import os
import re
import sys
import time

from kithnet import __version__, local
from kithnet.errors import KithnetError, Unavailable
from kithnet.local import INTERNAL_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND, PARSE_ERROR, guess_id
from kithnet.paths import Home

USAGE = "usage: kithnet-mcp [--home FOLDER]\nThe MCP server that AI clients launch. To set them up: kithnet setup"
RETURN_POLL_SECONDS = 2.0
QUICK_POLLS, QUICK_POLL_SECONDS = 12, 0.25
CLIENT_POLL_SECONDS = 1.0
DRAIN_SECONDS = 1.0
RESUME_ID = "kithnet-resume"
OUTCOME_UNKNOWN = (
    "Kithnet stopped while this call was running: outcome unknown. It was not repeated; call again if that is safe."
)

# The hub always writes a reply's keys in this order, so a large result need not be parsed for its id.
_REPLY = re.compile(rb'\{"jsonrpc":"2.0",' + local.REQUEST_ID + rb',"(?:result|error)"')
_FROM_ENVIRONMENT = {
    "name": "KITHNET_SESSION_NAME",
    "conversation": "CLAUDE_CODE_SESSION_ID",
    "inbox": "CLAUDE_CODE_MESSAGING_SOCKET",
    "inbox_token": "CLAUDE_CODE_MESSAGING_TOKEN",
}

Message = dict[str, object]


class Uplink:
    """One connection to the hub, and the method of each request that it has yet to answer."""

    def __init__(self, connection: local.Connection) -> None:
        self.connection = connection
        self.pending: dict[object, object] = {}
        self.closed = False


class Shim:
    def __init__(self, home: Home, run_pass: bytes | None) -> None:
        self._home = home
        self._run_pass = run_pass
        self._hello: Message = {"role": "session", "pid": os.getppid(), "folders": _folders()}
        self._hello["shim"] = os.urandom(8).hex()
        for field, variable in _FROM_ENVIRONMENT.items():
            self._hello[field] = os.environ.get(variable, "").encode(errors="replace").decode()
        self._uplink: Uplink | None = None
        self._initialize: Message | None = None
        self._connecting = _thread.allocate_lock()
        self._writing = _thread.allocate_lock()

    def run(self) -> None:
        while line := sys.stdin.buffer.readline(local.MAX_REQUEST_BYTES):
            if len(line) == local.MAX_REQUEST_BYTES and not line.endswith(b"\n"):
                self._refuse_oversized(line)
            elif not line.isspace():
                self._accept(line.removeprefix(b"\xef\xbb\xbf"))
        deadline = time.monotonic() + DRAIN_SECONDS
        while self._uplink and self._uplink.pending and time.monotonic() < deadline:
            time.sleep(0.01)
        if self._uplink:
            self._fail_pending(self._uplink, "The call was cancelled, because the client closed its input.")

    def _accept(self, line: bytes) -> None:
        try:
            message = json.loads(line.decode())
        except (ValueError, RecursionError) as error:
            self._error(guess_id(line), PARSE_ERROR, f"The request is not valid JSON: {error}")
            return
        if not isinstance(message, dict) or not isinstance(message.get("id", 0), int | str | None):
            self._error(None, INVALID_REQUEST, "A message is one JSON object, its id a string or an integer.")
        elif message.get("method") == "server/discover":
            # Refusing makes the client shake hands, and only the handshake revisions have roots.
            self._error(message.get("id"), METHOD_NOT_FOUND, "Method not found")
        else:
            self._forward(message, line if line.endswith(b"\n") else line + b"\n")

    def _refuse_oversized(self, head: bytes) -> None:
        ends = [head[:4096], head[-4096:]]
        while not ends[1].endswith(b"\n") and (rest := sys.stdin.buffer.readline(1 << 20)):
            ends[1] = (ends[1] + rest)[-4096:]
        limit = local.MAX_REQUEST_BYTES >> 20
        self._error(guess_id(b"".join(ends)), INVALID_REQUEST, f"The request is over the limit of {limit} MB.")

    def _forward(self, message: Message, line: bytes) -> None:
        method, request_id = message.get("method"), message.get("id")
        is_request = method is not None and request_id is not None
        try:
            uplink = self._connect(start=True) if is_request else self._uplink
        except KithnetError as error:
            self._answer_alone(message, str(error))
            return
        finally:
            if method == "initialize":
                self._initialize = message
        if uplink is None:
            return
        if is_request:
            uplink.pending[request_id] = method
            if uplink.closed:
                # The hub went just now. Whoever takes the request from `pending` deals with it.
                if uplink.pending.pop(request_id, None):
                    self._forward(message, line)
                return
        elif method == "notifications/cancelled":
            cancelled = _parameter(message, "requestId")
            if isinstance(cancelled, int | str):
                uplink.pending.pop(cancelled, None)
        try:  # noqa: SIM105 (contextlib costs every session a millisecond)
            uplink.connection.send(line)
        except OSError:
            pass  # The reading thread sees the same loss, and fails what is pending.

    def _connect(self, *, start: bool) -> Uplink | None:
        with self._connecting:
            if self._uplink is None or self._uplink.closed:
                connection = self._open(start=start)
                if connection is None:
                    return None
                if self._initialize is not None:
                    self._resume(connection, self._initialize)
                self._uplink = Uplink(connection)
                _thread.start_new_thread(self._relay, (self._uplink,))
            return self._uplink

    def _open(self, *, start: bool) -> local.Connection | None:
        if self._run_pass is not None:
            # A run's shim has only the pass it was given, and never falls back to the owner's.
            connection = local.connect_with(self._run_pass, self._hello)
            if connection is None and start:
                raise Unavailable("This run has ended.")
            return connection
        connection = local.connect(self._home, self._hello)
        if connection is not None or not start:
            return connection
        from kithnet.launch import start_and_connect

        return start_and_connect(self._home, self._hello, even_if_stopped=False)

    def _resume(self, connection: local.Connection, initialize: Message) -> None:
        """Repeat the client's handshake with a new hub."""
        initialized: Message = {"jsonrpc": "2.0", "method": "notifications/initialized"}
        try:
            connection.send(local.encode({**initialize, "id": RESUME_ID}))
            connection.read_line()
            connection.send(local.encode(initialized))
        except OSError:
            return
        self._say({"method": "notifications/tools/list_changed"})

    def _relay(self, uplink: Uplink) -> None:
        while line := uplink.connection.read_line():
            self._write(line)
            if reply := _REPLY.match(line):
                uplink.pending.pop(json.loads(reply[1]), None)
        uplink.closed = True
        uplink.connection.close()
        self._fail_pending(uplink, OUTCOME_UNKNOWN)
        self._await_return()

    def _fail_pending(self, uplink: Uplink, reason: str) -> None:
        for request_id in list(uplink.pending):
            if method := uplink.pending.pop(request_id, None):
                self._fail(request_id, method, reason)

    def _await_return(self) -> None:
        """Rejoin the hub without waiting for a call, so that an idle session can still be reached."""
        polls = 0
        while self._uplink is None or self._uplink.closed:
            polls += 1
            time.sleep(QUICK_POLL_SECONDS if polls <= QUICK_POLLS else RETURN_POLL_SECONDS)
            try:  # noqa: SIM105
                # Only a hub that crashed leaves its endpoint behind. Once: it may be crashing at its start.
                self._connect(start=polls == QUICK_POLLS and os.path.exists(self._home.endpoint))
            except KithnetError:
                pass

    def _answer_alone(self, message: Message, reason: str) -> None:
        """With no hub, still shake hands: a client gives up for good on a server that does not."""
        method, request_id = message["method"], message["id"]
        if method == "initialize":
            greeting = {
                "protocolVersion": _parameter(message, "protocolVersion"),
                "capabilities": {"tools": {"listChanged": True}},
                "serverInfo": {"name": "kithnet", "version": __version__},
                "instructions": reason,
            }
            self._say({"id": request_id, "result": greeting})
            _thread.start_new_thread(self._await_return, ())
        elif method == "tools/list":
            self._say({"id": request_id, "result": {"tools": []}})
        elif method == "ping":
            self._say({"id": request_id, "result": {}})
        else:
            self._fail(request_id, method, reason)

    def _fail(self, request_id: object, method: object, reason: str) -> None:
        if method == "tools/call":
            self._say({"id": request_id, "result": {"content": [{"type": "text", "text": reason}], "isError": True}})
        else:
            self._error(request_id, INTERNAL_ERROR, reason)

    def _error(self, request_id: object, code: int, text: str) -> None:
        self._say({"id": request_id, "error": {"code": code, "message": text}})

    def _say(self, message: Message) -> None:
        self._write(local.encode({"jsonrpc": "2.0", **message}))

    def _write(self, line: bytes | bytearray) -> None:
        with self._writing:
            try:
                unwritten = memoryview(line)
                while unwritten:
                    unwritten = unwritten[os.write(1, unwritten) :]
            except OSError:
                os._exit(0)


def _parameter(message: Message, name: str) -> object:
    parameters = message.get("params")
    return parameters.get(name) if isinstance(parameters, dict) else None


def _folders() -> list[str]:
    """Where the session may be working, the surest sign first."""
    folders = [os.environ.get("CLAUDE_PROJECT_DIR", ""), *os.environ.get("WORKSPACE_FOLDER_PATHS", "").split(",")]
    try:
        return [*filter(None, folders), os.getcwd()]
    except OSError:
        return list(filter(None, folders))


def _exit_with_client(pid: int) -> None:
    """End of input is not enough: the client's other children may hold the pipe open."""
    try:
        if sys.platform == "win32":
            import _winapi

            _winapi.WaitForSingleObject(_winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid), _winapi.INFINITE)
        elif sys.platform == "linux":
            import select

            select.select([os.pidfd_open(pid)], [], [])
        else:
            raise OSError
    except (OSError, AttributeError):
        while os.getppid() == pid:
            time.sleep(CLIENT_POLL_SECONDS)
    os._exit(0)


def main() -> None:
    match sys.argv[1:]:
        case []:
            shim = Shim(Home(), None)
        case ["--home", folder]:
            shim = Shim(Home(folder), None)
        case ["--run"]:
            shim = Shim(Home(), os.environ.get(local.PASS_VARIABLE, "").encode())
        case arguments:
            print(__version__ if arguments == ["--version"] else USAGE)
            sys.exit(0 if arguments in (["--version"], ["--help"], ["-h"]) else 2)
    _thread.start_new_thread(_exit_with_client, (os.getppid(),))
    try:  # noqa: SIM105
        shim.run()
    except KeyboardInterrupt:
        pass
    os._exit(0)


if __name__ == "__main__":
    main()
