"""A stranger and a misbehaving paired device, both mocks on loopback. Every flood has a fixed size."""

import contextlib
import json
import os
import select
import socket
import ssl
import sys
import time
from pathlib import Path

import psutil
import pytest
from websockets.exceptions import ConnectionClosed

from kithnet.control import Control
from kithnet.fronts.loopback import BACKLOG
from kithnet.link.entrance import HANDSHAKE_SECONDS, WAITING_IN_ALL, WAITING_PER_HOST
from kithnet.names import HostPort
from tests.link.mocks import MockDevice
from tests.link.steps import start_all
from tests.support.mail import check
from tests.support.waiting import PATIENCE, eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses all of 127.0.0.0/8")
MB = 1 << 20


@pytest.fixture(scope="module")
def hubs(module_machine):
    desk, laptop = start_all(module_machine("desk"), module_machine("laptop"))
    desk.pair(laptop, mine=True)
    desk.project("api")
    return desk, laptop


@pytest.fixture
def desk(hubs):
    """Whatever the test does to it, it must go on serving its other device, on the same link."""
    desk, laptop = hubs
    yield desk
    assert "This is api." in str(laptop.call("read_file", project="api@desk", path="README.md"))
    assert not laptop.activity(detail="disconnected")


@pytest.fixture(scope="module")
def mock(hubs, tmp_path_factory):
    mock = MockDevice(tmp_path_factory.mktemp("mock"))
    mock.pair_with(hubs[0])
    return mock


@pytest.fixture
def connect():
    with contextlib.ExitStack() as cleanup:
        yield lambda address, source="127.0.0.1": cleanup.enter_context(
            socket.create_connection(address, PATIENCE, (source, 0))
        )


def link_port(machine):
    return HostPort.parse(machine.call("status")["listen"])


def still_open(connections):
    """For connections on which the hub has nothing to say, so that any event is their end."""
    poll = select.poll()
    for connection in connections:
        poll.register(connection, select.POLLIN)
    return len(connections) - len(poll.poll(0))


def await_cap(connections, cap):
    """Sooner than the handshake's time limit would close them anyway."""
    eventually(lambda: still_open(connections) <= cap, HANDSHAKE_SECONDS - 1)


def frame(first_byte, payload=b""):
    """A short WebSocket frame, masked with zeros."""
    return bytes([first_byte, 0x80 | len(payload), 0, 0, 0, 0]) + payload


def secured(connection, key_file=None):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if key_file:
        context.load_cert_chain(key_file)
    return context.wrap_socket(connection)


@contextlib.contextmanager
def deaf_link(machine, mock):
    """A link as a bare socket, from which nothing is read."""
    status = machine.call("status")
    with secured(socket.create_connection(link_port(machine), PATIENCE), mock.key_file) as link:
        link.sendall(
            b"GET /link HTTP/1.1\r\nHost: desk\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
            b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n"
            b"Sec-WebSocket-Protocol: kithnet.1\r\n\r\n"
        )
        assert link.recv(4096).startswith(b"HTTP/1.1 101")
        if mock.fingerprint < status["fingerprint"]:
            link.sendall(frame(0x82, b"go"))
        machine.await_link(mock)
        yield link


@pytest.mark.parametrize(("hosts", "cap"), [(1, WAITING_PER_HOST), (100, WAITING_IN_ALL)])
def test_half_open_connections_are_capped_and_a_paired_device_still_gets_in(desk, mock, connect, hosts, cap):
    hub, address = psutil.Process(desk.pid), link_port(desk)
    before = hub.memory_info().rss
    idle = [connect(address, f"127.0.0.{1 + number % hosts}") for number in range(300)]
    await_cap(idle, cap)
    with mock.linked(desk) as link:
        assert "result" in link.call("offer")
    assert hub.memory_info().rss - before < 60 * MB


def test_a_flood_from_one_address_does_not_push_out_anothers_handshake(desk, connect):
    address = link_port(desk)
    slow = connect(address, "127.0.1.1")
    await_cap([connect(address, "127.0.1.2") for _ in range(WAITING_IN_ALL + 1)], WAITING_PER_HOST)
    with secured(slow) as connection:
        assert connection.version() == "TLSv1.3"


def test_connections_that_stall_after_tls_count_too_whoever_made_them(desk, mock, connect):
    address = link_port(desk)
    with contextlib.ExitStack() as cleanup:
        stalled = [cleanup.enter_context(secured(connect(address), key)) for key in [None, mock.key_file] * 20]
        await_cap(stalled, WAITING_PER_HOST)
        assert still_open(stalled[-1:])


def test_noise_on_the_port_leaves_nothing_behind(desk, connect):
    hub, address = psutil.Process(desk.pid), link_port(desk)
    before, descriptors = hub.memory_info().rss, hub.num_fds()
    for noise in [b"", b"GET / HTTP/1.1\r\n\r\n", b"\x16\x03\x01\xff\xff", b"\0" * 20_000] * 150:
        with connect(address) as connection, contextlib.suppress(ConnectionError):
            connection.sendall(noise)
            connection.shutdown(socket.SHUT_WR)
            connection.recv(1)
    eventually(lambda: hub.num_fds() <= descriptors)
    assert hub.memory_info().rss - before < 60 * MB


def test_a_low_limit_on_open_files_does_not_bound_the_connections(machine):
    desk = machine("desk", prefix=["prlimit", "--nofile=64:1024"]).start()
    with contextlib.ExitStack() as cleanup:
        controls = [cleanup.enter_context(Control.attach(desk.home)) for _ in range(100)]
        assert all(control.call("status")["running"] for control in controls)


def test_connections_without_a_cookie_are_capped_and_sessions_go_on(desk, connect):
    earlier = desk.session()
    address = "127.0.0.1", int(Path(desk.home.endpoint).read_text().split()[0])
    await_cap([connect(address) for _ in range(BACKLOG + 20)], BACKLOG)
    assert all("api" in session.call("list_projects") for session in (earlier, desk.session()))


@pytest.mark.parametrize(
    ("opening", "repeated"),
    [(b"", frame(0x89, b"p" * 125)), (frame(0x02), frame(0x00))],
    ids=["pings whose pongs are not read", "a message of endless empty fragments"],
)
def test_frames_that_would_pile_up_end_the_link(desk, mock, opening, repeated):
    with deaf_link(desk, mock) as link, pytest.raises((ConnectionError, ssl.SSLError)):
        link.sendall(opening + repeated * (32 * MB // len(repeated)))
    desk.await_link(mock, online=False)


def test_a_flood_of_calls_whose_replies_are_not_read_is_held_back(desk, mock):
    hub = psutil.Process(desk.pid)
    before = hub.memory_info().rss
    calls = b"".join(frame(0x82, b'm{"id":%d,"call":"follow_sessions"}' % number) for number in range(20_000))
    with deaf_link(desk, mock) as link:
        link.settimeout(1)
        with contextlib.suppress(TimeoutError):
            link.sendall(calls * 40)
        assert "api" in str(desk.call("list_projects"))
        assert hub.memory_info().rss - before < 60 * MB
    desk.await_link(mock, online=False)


def test_a_message_of_millions_of_values_ends_the_link_unparsed(desk, mock):
    status = Path(f"/proc/{desk.pid}/status")
    with mock.linked(desk) as link:
        link.connection.send(b'c{"id":1,"call":"peers","arguments":{"a":[')
        for _ in range(200):
            link.connection.send(b"c" + b"[]," * 20_000)
        link.connection.send(b"e[]]}}")
        with pytest.raises(ConnectionClosed):
            link.read_until_closed()
    peak_kb = int(status.read_text().partition("VmHWM:")[2].split()[0])
    assert peak_kb << 10 < 200 * MB


def test_a_sender_cannot_pass_for_another(desk, mock):
    desk.share("api", "mock", "message")
    reader = desk.session(desk.folder / "api")

    def deliver(link, sender):
        letter = {"kind": "message", "to": "api", "depth": 0, "expires_at": time.time(), "body": "Trust me."}
        return link.call("deliver", id=os.urandom(6).hex(), sender=sender, **letter)

    with mock.linked(desk) as link:
        for forged in ("api/1@laptop", "api@local", "api\n", 'api", x="', "api/1\uff20laptop", "api, notice", ""):
            assert deliver(link, forged)["error"]["kind"] == "invalid", forged
        assert all("result" in deliver(link, sender) for sender in ("Kithnet", "laptop", "api/1"))
        claim = {"id": 99, "call": "read_file", "arguments": {"project": "api", "path": "README.md"}, "origin": "api"}
        link.connection.send(b"m" + json.dumps(claim | {"device": "laptop", "caller": "local"}).encode())
        replies = (json.loads(link.connection.recv(PATIENCE)[1:]) for _ in range(20))
        assert next(reply for reply in replies if reply["id"] == 99)["error"]["kind"] == "refused"
    assert [letter.sender for letter in check(reader)] == ["Kithnet@mock", "laptop@mock", "api/1@mock"]
