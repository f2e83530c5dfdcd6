"""Five hubs on a network that fails in several ways at once, and two that only a VPN joins."""

import itertools
import time

import pytest

from tests.faults.bed import Clock, Tunnel, heal, online, settle_in, suspended
from tests.link.steps import start_all
from tests.support.client import ToolError, text_of
from tests.support.mail import address_of, bodies
from tests.support.namespaces import Namespace
from tests.support.waiting import PATIENCE, eventually

GIVING_UP_SECONDS = 13
LOSS = "numgen random mod 100 < 20"


@pytest.fixture
def hub_in(lan, machine):
    def make(host, name, **options):
        return settle_in(machine(name, prefix=host.prefix, listen=None, discovery=None, **options), host)

    return make


def test_a_partition_loss_a_suspend_and_a_late_interface_lose_nothing(lan, hub_in, tmp_path, record_property):
    clock = Clock(tmp_path / "clock")
    hubs = [hub_in(lan.host(), name) for name in ("desk", "lossy", "apart", "late")]
    hubs.append(hub_in(lan.host(), "sleeper", env=clock.env))
    desk, lossy, apart, late, sleeper = start_all(*hubs)
    for one, other in itertools.combinations(hubs, 2):
        one.pair(other, mine=True)
    sessions = {hub: hub.session(hub.project(hub.name)) for hub in hubs}
    sleepers_address, fingerprints = address_of(sessions[sleeper]), [hub.call("status")["fingerprint"] for hub in hubs]

    def send_all(senders, word):
        return [
            sessions[sender].begin_call("send_message", to=f"{to.name}@{to.name}", message=f"{word} {sender.name}")
            for sender in senders
            for to in hubs
            if to is not sender
        ]

    sent = send_all(hubs, "first")
    for sending in sent:
        text_of(sending.result(PATIENCE))
    awake = hubs[:-1]
    with suspended(sleeper, clock, hours=8):
        lossy.host.drop_inbound(LOSS)
        sent = send_all(awake, "second")
        # One way only: what they send to it arrives and is stored, and they never learn so.
        for hub in (desk, lossy):
            hub.host.drop_inbound(f"ip saddr {apart.host.address}")
        sent += send_all(awake, "third")
        late.host.ip("link set dev eth0 down", "address flush dev eth0")
        cut_off = sessions[desk].begin_call("read_file", project="apart@apart", path="README.md")
        for sending in sent:
            assert "Message" in text_of(sending.result(PATIENCE))
        late.restart()
        eventually(lambda: online(desk) <= {"lossy"}, GIVING_UP_SECONDS + PATIENCE)
        with pytest.raises(ToolError, match=r"was lost|is offline"):
            text_of(cut_off.result(PATIENCE))
        heal(desk, lossy)
        late.host.renumber("10.77.0.99")
        late.host.ip("link set dev eth0 up")

    began = time.monotonic()
    for hub in hubs:
        eventually(lambda hub=hub: len(online(hub)) == len(hubs) - 1)
    record_property("seconds_until_all_were_linked", time.monotonic() - began)

    for hub, session in sessions.items():
        read, others = [], [other.name for other in awake if other is not hub]
        expected = {name: [f"{word} {name}" for word in ("first", "second", "third")] for name in others}
        expected |= {"sleeper": ["first sleeper"]} if hub is not sleeper else {}
        count = sum(map(len, expected.values()))
        eventually(lambda read=read, session=session, count=count: read.extend(bodies(session)) or len(read) >= count)
        assert {name: [body for body in read if body.endswith(name)] for name in expected} == expected
    assert address_of(sessions[sleeper]) == sleepers_address
    assert sleeper.activity(kind="connection")[-1]["at"] > time.time() + 7 * 3600
    assert [hub.call("status")["fingerprint"] for hub in hubs] == fingerprints


def test_two_subnets_that_only_wireguard_joins_pair_by_address(lan, hub_in):
    router, tunnels = Namespace(lan), []
    for number in (1, 2):
        host = Namespace(lan)
        router.ip(
            f"link add name to{number} type veth peer name eth0 netns {host.pid}",
            f"address add 10.78.{number}.1/24 dev to{number}",
            f"link set dev to{number} up",
        )
        host.renumber(f"10.78.{number}.2")
        host.ip("link set dev eth0 up", f"route add default via 10.78.{number}.1")
        host.drop_inbound("ip protocol tcp")
        tunnels.append(Tunnel(host, f"10.79.0.{number}", lan))
    router.run("sh", "-c", "echo 1 >/proc/sys/net/ipv4/ip_forward")
    for one, other in itertools.permutations(tunnels):
        one.lead_to(other)
    desk, laptop = start_all(hub_in(tunnels[0].host, "desk"), hub_in(tunnels[1].host, "laptop"))
    desk.project("api")

    def enter(invitation):
        laptop.call("enter_code", code=invitation["code"], host="10.79.0.1", mine=True)

    desk.call("show_code", on_progress=enter, mine=True)
    session = laptop.session()
    assert "x" * 200_000 in session.call("ask_cross_project", project="api@desk", question="x" * 200_000)
    desk.kill()
    desk.start().await_link(laptop)
    laptop.await_link(desk)
    assert "This is api." in session.call("read_file", project="api@desk", path="README.md")
