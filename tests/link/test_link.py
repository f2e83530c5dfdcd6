"""The link between paired devices, on loopback."""

import asyncio
import contextlib
import socket
import ssl
import time

import pytest
from websockets.exceptions import ConnectionClosed, InvalidHandshake, InvalidStatus

from kithnet.errors import Refused, Unavailable
from kithnet.link import tls
from kithnet.link.dialer import MAX_ATTEMPTS, Dialer
from kithnet.link.links import FORGOTTEN, NO_ANSWER, LinkState
from kithnet.names import HostPort
from tests.link.mocks import MockDevice, dial
from tests.link.stations import Node, in_event_loop, until
from tests.link.steps import await_device, devices_of, failure_of, show_code, start_all
from tests.support.waiting import eventually


def read(machine, project):
    return str(machine.call("read_file", project=project, path="README.md"))


@pytest.fixture(scope="module")
def trio(module_machine):
    """Three machines that are all one owner's, each with a project."""
    desk, laptop, server = start_all(*map(module_machine, ["desk", "laptop", "server"]))
    for machine in (desk, laptop, server):
        machine.project(f"{machine.name}-work")
    for host, joiner in ((desk, laptop), (desk, server), (laptop, server)):
        host.pair(joiner, mine=True)
    return desk, laptop, server


@pytest.fixture(scope="module")
def mock(trio, tmp_path_factory):
    """Paired with `desk` alone, and fully trusted there."""
    device = MockDevice(tmp_path_factory.mktemp("mock"))
    device.pair_with(trio[0], mine=True)
    return device


def test_three_devices_all_reach_each_other(trio):
    for asker in trio:
        for owner in trio:
            assert f"This is {owner.name}-work" in read(asker, f"{owner.name}-work")


def test_a_request_is_never_forwarded_to_a_third_device(trio, mock):
    desk, laptop, _ = trio
    before = laptop.activity(kind="call")
    with mock.linked(desk) as link:
        assert "result" in link.call("read_file", project="desk-work", path="README.md")
        for project in ("laptop-work", "laptop-work@laptop", "*", "*@*"):
            assert "error" in link.call("read_file", project=project, path="README.md")
            assert "error" in link.call("ask", project=project, question="How?")
            assert "error" in link.call("search_code", project=project, pattern="This")
    assert laptop.activity(kind="call") == before


def test_owner_operations_are_not_reachable_over_the_link(trio, mock):
    owners = "show_code enter_code find_pairing devices trust unpair share unshare add remove pause stop settings log"
    with mock.linked(trio[0]) as link:
        for operation in [*owners.split(), "status", "list_projects", "ask_cross_project"]:
            assert "There is no operation" in link.call(operation)["error"]["message"]


@pytest.mark.parametrize(
    "frame",
    [
        b"",
        b"?",
        b"a",
        b"mnot json",
        b"m\xff",
        b"m[]",
        b'm{"call":"status"}',
        b'm{"id":1,"call":"ask","origin":"a@b\\n"}',
        b'm{"id":1,"result":' + b"[" * 5000 + b"]" * 5000 + b"}",
        b"e{",
        b"m" + b" " * 70_000,
    ],
    ids=lambda frame: ascii(frame[:20]),
)
def test_a_malformed_frame_closes_only_that_link(trio, mock, frame):
    desk, laptop, _ = trio
    with mock.linked(desk) as link:
        link.connection.send(frame)
        with pytest.raises(ConnectionClosed):
            link.read_until_closed()
    assert "This is desk-work" in read(laptop, "desk-work")
    assert not desk.activity(caller="laptop", detail="disconnected")


def test_strangers_web_pages_and_other_versions_get_no_link(trio, mock, tmp_path):
    address = trio[0].call("status")["listen"]
    for path, options, status in [
        ("/link", {}, 403),
        ("/pair", {}, 404),
        ("/", {"key_file": mock.key_file}, 403),
        ("/link", {"key_file": mock.key_file, "origin": "https://page.invalid"}, 403),
        ("/link", {"key_file": mock.key_file, "subprotocols": ["kithnet.2"]}, 400),
    ]:
        with pytest.raises(InvalidStatus, match=f"HTTP {status}"), dial(address, path, **options):
            pass
    unknown = MockDevice(tmp_path).key_file
    with pytest.raises((InvalidHandshake, ConnectionClosed, OSError)), dial(address, "/link", key_file=unknown):
        pass
    assert len(trio[0].activity(detail="refused an unpaired device at 127.0.0.1")) == 1


def test_an_unpaired_device_gets_nothing_is_told_why_and_starts_afresh(machine, free_port, tmp_path):
    desk, laptop = start_all(machine("desk", listen=f"127.0.0.1:{free_port}"), machine("laptop"))
    desk.project("api")
    desk.pair(laptop)
    desk.share("api", "laptop", "read")
    assert "This is api" in read(laptop, "api@desk")

    desk.cli("unpair", "laptop")
    await_device(laptop, "desk", online=False, trouble=FORGOTTEN)
    assert "pair again" in laptop.cli("devices")
    desk.restart()
    assert desk.call("status")["listen"] is None
    with pytest.raises(Unavailable, match="no longer knows this device"):
        read(laptop, "api@desk")

    desk.pair(laptop)
    with pytest.raises(Refused, match="not shared"):
        read(laptop, "api@desk")

    MockDevice(tmp_path).pair_with(desk)  # With a device left, the port stays open after a restart.
    desk.share("api", "laptop", "read")
    laptop.kill()
    desk.call("unpair", device="laptop")
    desk.restart()
    eventually(lambda: desk.call("status")["listen"])
    laptop.start()
    eventually(lambda: "may have unpaired this device" in devices_of(laptop)["desk"]["trouble"])
    with pytest.raises(Unavailable, match="unpaired"):
        read(laptop, "api@desk")


def test_a_new_listen_setting_takes_effect_at_once(machine):
    desk, laptop = machine("desk", listen=None), machine("laptop")
    desk.cli("config", "set", "listen", "127.0.0.1:0")
    start_all(desk, laptop)
    desk.pair(laptop)
    old, showing = HostPort.parse(desk.call("status")["listen"]), show_code(desk)

    with socket.create_server(("127.0.0.1", 0)) as taken:
        new = str(HostPort(*taken.getsockname()))
        desk.cli("config", "set", "listen", new)
        assert "Address already in use" in desk.call("status")["fault"]["message"]
    assert "withdrawn" in failure_of(showing)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(old)

    await_device(laptop, "desk", online=True, address=new)
    assert desk.call("status")["fault"] is None


def test_a_corrected_listen_setting_takes_effect_before_anything_is_paired(machine):
    desk = machine("desk", listen=None)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        desk.cli("config", "set", "listen", HostPort(*taken.getsockname()))
        assert "config set listen" in desk.cli("pair", ok=False)
        desk.cli("config", "set", "listen", "127.0.0.1:0")
    status = desk.call("status")
    assert status["listen"]
    assert status["fault"] is None


@in_event_loop
async def test_both_sides_dialling_at_once_leaves_one_link_and_loses_no_call(tmp_path, monkeypatch):
    monkeypatch.setattr("kithnet.link.dialer.RELINK_SECONDS", 0)
    async with Node(tmp_path, "desk") as desk, Node(tmp_path, "laptop") as laptop:
        await desk.pair(laptop)
        ways = (desk, laptop), (laptop, desk)
        for node, other in ways:  # A second address each, so that there are four rivals.
            await node.devices.remember(other.station.fingerprint, HostPort("127.1", other.station.address.port))
        for turn in range(10):
            await asyncio.sleep(0.06)  # Past the dialers' shortest pause.
            ended = [node.connection(other) for node, other in ways]
            for connection in ended:
                connection.transport.abort()
            await until(lambda ended=ended: all(node.connection(other) not in ended for node, other in ways))
            calls = [node.call(other, turn=turn) for node, other in ways * 5]
            assert await asyncio.gather(*calls) == [{"turn": turn}] * 10
        await until(lambda: sum(len(node.station._server.connections) for node in (desk, laptop)) == 1)
        details = [entry.detail for entry in await desk.activity.recent(100) if entry.kind == "connection"]
        assert sum(detail.startswith("connected") for detail in details) == 11


@in_event_loop
async def test_a_device_that_falls_silent_behind_a_full_buffer_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr("kithnet.link.peer.PING_SECONDS", 0.3)
    monkeypatch.setattr("kithnet.link.peer.SILENCE_SECONDS", 0.5)
    async with Node(tmp_path, "desk") as desk, Node(tmp_path, "laptop") as laptop:
        await desk.pair(laptop)
        laptop.state(desk).channel._wire.heard_at = float("inf")  # So that only desk can give up.
        laptop.connection(desk).transport.pause_reading()
        transport = desk.connection(laptop).transport
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
        calls = [desk.call(laptop, text="x" * size) for size in [60_000] * 120 + [1_000_000] * 20]
        outcomes = await asyncio.gather(*calls, return_exceptions=True)
        assert all("link to laptop was lost" in str(outcome) for outcome in outcomes)


@in_event_loop
async def test_an_interrupted_unpair_still_ends_the_link(tmp_path):
    async with Node(tmp_path, "desk") as desk, Node(tmp_path, "laptop") as laptop:
        await desk.pair(laptop)
        unpairing = asyncio.create_task(desk.devices.unpair(desk.devices.named("laptop")))
        await asyncio.sleep(0)
        unpairing.cancel()
        await until(lambda: laptop.state(desk).trouble == FORGOTTEN)
        assert not desk.devices


@in_event_loop
async def test_a_flood_of_announced_addresses_opens_a_bounded_number_of_sockets():
    state, ports, tried, rounds, failures = LinkState(), iter(range(1, 65536)), [], [], asyncio.Queue()
    timed_out = asyncio.Event()

    def addresses():
        rounds.append(None)
        state.dial_now.set()
        return [HostPort("127.0.0.1", next(ports)) for _ in range(8)]

    async def attempt(address):
        tried.append(address)
        await timed_out.wait()
        return NO_ANSWER

    dialing = asyncio.create_task(Dialer(state, addresses=addresses, attempt=attempt, on_failure=failures.put).run())
    await until(lambda: len(rounds) > 8)
    assert len(tried) == MAX_ATTEMPTS
    timed_out.set()
    assert await failures.get() == NO_ANSWER
    dialing.cancel()


@pytest.mark.parametrize("before_accept", [0, 5, 100_000])
@in_event_loop
async def test_a_handshake_is_answered_however_much_of_it_came_before_the_accept(tmp_path, before_accept):
    outgoing = ssl.MemoryBIO()
    with contextlib.suppress(ssl.SSLWantReadError):
        tls.first_contact_context().wrap_bio(ssl.MemoryBIO(), outgoing).do_handshake()
    hello = outgoing.read()
    async with Node(tmp_path, "desk") as desk:
        with socket.create_connection(desk.station.address) as caller:
            caller.sendall(hello[:before_accept])
            await until(lambda: desk.station._entrance.handshakes._tasks)
            caller.sendall(hello[before_accept:])
            assert await asyncio.to_thread(caller.recv, 1) == b"\x16"  # A handshake record.


@in_event_loop
async def test_a_dial_that_is_given_up_at_any_step_logs_no_fault(tmp_path, caplog):
    loop = asyncio.get_running_loop()
    with MockDevice(tmp_path).listening(lambda connection: None) as address:
        for steps in range(8):
            context = tls.first_contact_context()
            dialling = asyncio.create_task(tls.open_connection(HostPort.parse(address), "/", context))
            for _ in range(steps):
                await asyncio.sleep(0)
            # A busy machine: the turn that cancels ends with a pause, in which the other side answers.
            loop.call_soon(dialling.cancel)
            with socket.socket(type=socket.SOCK_DGRAM) as ready:
                loop.add_writer(ready, loop.call_soon, time.sleep, 0.02)
                await asyncio.gather(dialling, return_exceptions=True)
                loop.remove_writer(ready)
    assert not [record for record in caplog.records if record.name == "asyncio"]
