"""Pairing on loopback, by address. test_discovery.py pairs by code alone."""

import asyncio
import signal
import time

import pytest
from spake2 import SPAKE2_B
from websockets.exceptions import ConnectionClosed, InvalidStatus

from kithnet.errors import Invalid, KithnetError, NotFound, Refused, Unavailable
from tests.link.mocks import MockDevice, certificate_of, dial, receive_step, send_step, subject_of
from tests.link.stations import Node, in_event_loop
from tests.link.steps import devices_of, failure_of, show_code, start_all
from tests.support.waiting import PATIENCE, eventually


@pytest.fixture(scope="module")
def machines(module_machine):
    return start_all(module_machine("desk"), module_machine("laptop"))


@pytest.fixture
def desk(machines):
    yield machines[0]
    for machine in machines:
        for name in devices_of(machine):
            machine.call("unpair", device=name)


@pytest.fixture
def laptop(machines, desk):
    return machines[1]


def address_of(machine):
    return machine.call("status")["listen"]


def enter(joiner, code, host):
    return joiner.call("enter_code", code=code, host=address_of(host))


def is_showing(machine):
    try:
        with dial(address_of(machine), "/pair"):
            return True
    except InvalidStatus:
        return False


def assert_dead(code, desk, laptop):
    with pytest.raises(NotFound, match="not showing a code"):
        enter(laptop, code, desk)
    assert devices_of(desk) == devices_of(laptop) == {}


def test_a_wrong_code_fails_on_both_sides_and_burns_the_right_one(desk, laptop):
    showing = show_code(desk)
    wrong = f"{(int(showing.code) + 1) % 10**6:06}"
    assert "code was wrong" in laptop.cli("pair", wrong, "--host", address_of(desk), ok=False)
    assert "code was wrong" in failure_of(showing)
    assert_dead(showing.code, desk, laptop)


@pytest.mark.parametrize("spake", [b"", b"B" + bytes(32), b"B" + (1).to_bytes(64, "little")])
def test_an_attempt_with_a_bad_point_burns_the_code(desk, laptop, tmp_path, spake):
    codes = []

    def attempt(invitation):
        codes.append(invitation["code"])
        with dial(address_of(desk), "/pair") as connection:
            send_step(connection, certificate=MockDevice(tmp_path).certificate, spake=spake)

    with pytest.raises(Refused, match="Pairing failed"):
        desk.call("show_code", on_progress=attempt)
    assert_dead(codes[0], desk, laptop)


def test_a_dropped_attempt_burns_the_code_even_for_a_connection_that_was_already_open(desk, laptop, tmp_path):
    showing, opening = show_code(desk), {"certificate": MockDevice(tmp_path).certificate}
    with dial(address_of(desk), "/pair") as first, dial(address_of(desk), "/pair") as second:
        send_step(first, **opening, spake=SPAKE2_B(b"guess").start())
        receive_step(first)
        send_step(second, **opening, spake=SPAKE2_B(b"another").start())
        with pytest.raises(ConnectionClosed):
            receive_step(second)
    assert "Pairing failed" in failure_of(showing)
    assert_dead(showing.code, desk, laptop)


def test_ctrl_c_ends_the_code(desk, laptop):
    # A shell's background jobs, as this test run may be, inherit an ignored SIGINT.
    showing = show_code(desk, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    showing.send_signal(signal.SIGINT)
    assert "Traceback" not in failure_of(showing)
    eventually(lambda: not is_showing(desk))
    assert_dead(showing.code, desk, laptop)


def test_a_newer_code_replaces_the_older_and_looking_does_not_burn_it(desk, laptop):
    older, newer = show_code(desk), show_code(desk)
    assert "replaced" in failure_of(older)
    assert is_showing(desk)
    assert enter(laptop, f"{newer.code[:3]}-{newer.code[3:]}", desk)["online"]


@in_event_loop
async def test_an_expired_code_is_dead(tmp_path, monkeypatch):
    monkeypatch.setattr("kithnet.link.pairing.CODE_SECONDS", 0.05)
    async with Node(tmp_path, "desk") as desk, Node(tmp_path, "laptop") as laptop:
        code = asyncio.Queue()
        with pytest.raises(Unavailable, match="in time"):
            await desk.station.pairing.offer(code.put, mine=False)
        with pytest.raises(NotFound, match="expired"):
            await laptop.station.pairing.join(await code.get(), desk.station.address, mine=False)


@in_event_loop
async def test_a_code_expires_while_the_machine_sleeps(tmp_path, monkeypatch):
    async with Node(tmp_path, "desk") as desk, Node(tmp_path, "laptop") as laptop:
        code = asyncio.Queue()
        offering = asyncio.create_task(desk.station.pairing.offer(code.put, mine=False))
        shown, an_hour_on = await code.get(), time.time() + 3600
        monkeypatch.setattr(time, "time", lambda: an_hour_on)
        with pytest.raises(NotFound, match="expired"):
            await laptop.station.pairing.join(shown, desk.station.address, mine=False)
        offering.cancel()


@in_event_loop
async def test_a_device_at_its_limit_leaves_the_other_unpaired(tmp_path, monkeypatch):
    monkeypatch.setattr("kithnet.devices.MAX_DEVICES", 1)
    async with Node(tmp_path, "desk") as desk, Node(tmp_path, "full") as full, Node(tmp_path, "new") as new:
        await desk.pair(full)
        with pytest.RaisesGroup(pytest.RaisesExc(Invalid, match="the limit")):
            await new.pair(full)
        assert (len(full.devices), len(new.devices)) == (1, 0)


@pytest.mark.parametrize("swaps_certificate", [False, True])
def test_a_device_in_the_middle_cannot_complete_pairing(desk, laptop, tmp_path, swaps_certificate):
    middle, showing, relayed = MockDevice(tmp_path), show_code(desk), []

    def relay(joiner):
        with dial(address_of(desk), "/pair") as host:
            for source, target in [(joiner, host), (host, joiner)] * 2:
                relayed.append(step := receive_step(source))
                if swaps_certificate and "certificate" in step:
                    step["certificate"] = middle.certificate
                send_step(target, **step)

    with middle.listening(relay) as address, pytest.raises(Refused, match="interfered"):
        laptop.call("enter_code", code=showing.code, host=address)
    assert "interfered" in failure_of(showing)
    assert len(relayed) == 3  # The host never confirmed.
    assert devices_of(desk) == devices_of(laptop) == {}


def test_a_host_that_does_not_know_the_code_is_refused(laptop, tmp_path):
    mock = MockDevice(tmp_path)
    with mock.listening(lambda connection: mock.answer_code(connection, "111111")) as address:
        with pytest.raises(Refused, match="code was wrong"):
            laptop.call("enter_code", code="222222", host=address)
        assert devices_of(laptop) == {}


@pytest.mark.parametrize("spelling", ["{}", "{}\t", " {}", "upper", "own"])
def test_a_certificate_with_a_known_subject_is_refused(desk, tmp_path, spelling):
    known = MockDevice(tmp_path, "known")
    known.pair_with(desk)
    subject = subject_of(known.certificate)
    with known.linked(desk) as link:
        others = {"upper": subject.upper(), "own": subject_of(certificate_of(link.connection))}
    with pytest.raises(Refused, match="certificate"):
        MockDevice(tmp_path, subject=others.get(spelling, spelling.format(subject))).pair_with(desk)
    assert list(devices_of(desk)) == ["known"]


def test_a_certificate_that_can_sign_others_is_refused_by_either_side(desk, tmp_path):
    authority = MockDevice(tmp_path, ca=True)
    with pytest.raises(Refused, match="not a Kithnet device certificate"):
        authority.pair_with(desk)
    with authority.listening(lambda connection: authority.answer_code(connection, "123456")) as address:
        with pytest.raises(Refused, match="not a Kithnet device certificate"):
            desk.call("enter_code", code="123456", host=address)
        assert devices_of(desk) == {}


def test_a_third_devices_certificate_cannot_be_borrowed(desk, tmp_path):
    colleague, borrower = MockDevice(tmp_path, "colleague"), MockDevice(tmp_path)
    colleague.pair_with(desk)
    borrower.certificate = colleague.certificate
    with pytest.raises(Refused, match="not its own"):
        borrower.pair_with(desk, mine=True)
    assert not devices_of(desk)["colleague"]["mine"]


def test_every_device_gets_a_distinct_plain_label(desk, tmp_path):
    claims = ["box", "BOX", "box", "desk", "mine", "local", "\x1b[2Jbоx@desk"]
    labels = [MockDevice(tmp_path, claim).pair_with(desk)["name"] for claim in claims]
    assert labels == ["box", "BOX-2", "box-3", "desk-2", "mine-2", "local-2", "2Jbx-desk"]


def test_mine_is_said_by_each_side_for_itself_and_can_be_changed(desk, laptop):
    desk.project("api"), laptop.project("web")
    showing = show_code(desk)
    assert "one of your own devices" in laptop.cli("pair", showing.code, "--mine", "--host", address_of(desk))
    assert "only what you share" in showing.communicate(timeout=PATIENCE)[0]
    read_api = {"project": "api@desk", "path": "README.md"}
    assert "This is web" in str(desk.call("read_file", project="web@laptop", path="README.md"))
    with pytest.raises(Refused):
        laptop.call("read_file", **read_api)
    desk.cli("trust", "laptop", "--mine")
    assert "This is api" in str(laptop.call("read_file", **read_api))
    desk.cli("trust", "LAPTOP", "--not-mine")
    with pytest.raises(Refused):
        laptop.call("read_file", **read_api)


def test_entering_a_code_where_it_is_shown_does_not_burn_it(desk):
    showing = show_code(desk)
    with pytest.raises(Invalid, match="own address"):
        enter(desk, showing.code, desk)
    assert is_showing(desk)


@pytest.mark.parametrize(
    ("code", "host", "complaint"),
    [
        ("12345", "127.0.0.1", "six digits"),
        ("１２３４５６", "127.0.0.1", "six digits"),
        ("123456", "127.0.0.1:99999", "not an address"),
        ("123456", "a..b", "cannot be looked up|not an address"),
        ("123456", "::::", "cannot be looked up|not an address"),
        ("123456", "127.0.0.1:{port}", "not running there"),
    ],
)
def test_a_mistyped_code_or_host_is_explained(laptop, free_port, code, host, complaint):
    with pytest.raises(KithnetError, match=complaint):
        laptop.call("enter_code", code=code, host=host.format(port=free_port))


def test_with_discovery_off_a_code_needs_a_host(laptop):
    assert "--host" in laptop.cli("pair", "123456", ok=False)


def test_a_strangers_malformed_or_oversized_opening_is_dropped_and_burns_no_code(desk, laptop):
    showing = show_code(desk)
    for opening in (b"", b"\xff", b"[]", b"[" * 5000, b'{"certificate":"!"}', b'{"name":5}', b" " * 200_000):
        with dial(address_of(desk), "/pair") as connection, pytest.raises(ConnectionClosed):  # noqa: PT012
            connection.send(opening)
            connection.recv(PATIENCE)
    enter(laptop, showing.code, desk)
    assert "Paired with laptop" in showing.communicate(timeout=PATIENCE)[0]
