"""Hubs with the default `listen` and `discovery`, each in a network namespace."""

import os
import pty
import signal
import subprocess
import sys

import pytest

from tests.link.steps import await_device, pair_by_code, show_code, start_all
from tests.support.waiting import PATIENCE, eventually

MULTICAST, BROADCAST = "ip daddr 224.0.0.0/4", "udp dport 47474"
EMPTY_CAPTURE_BYTES = 24


@pytest.fixture
def on_lan(lan, machine):
    def make(name, *, connected=True, **settings):
        host = lan.host(connected=connected)
        made = machine(name, prefix=host.prefix, **{"listen": None, "discovery": None} | settings)
        made.host = host
        return made

    return make


def add(machine, project):
    (machine.folder / project).mkdir()
    machine.cli("add", project)


def ways_found(machine):
    return {entry["detail"].split()[-1] for entry in machine.json("log") if entry["kind"] == "discovery"}


def test_two_hubs_pair_by_code_alone_and_the_network_learns_nothing(on_lan, tmp_path):
    desk, laptop = on_lan("desk"), on_lan("laptop")
    captured = desk.host.capture(tmp_path / "capture")
    start_all(desk, laptop)
    add(desk, "ledgerproject"), add(laptop, "storefrontproject")
    assert desk.host.open_ports() == laptop.host.open_ports() == []
    assert len(captured()) <= EMPTY_CAPTURE_BYTES

    pair_by_code(desk, laptop)
    assert "0.0.0.0:47474" in desk.host.open_ports()
    for asker, project in ((laptop, "ledgerproject"), (desk, "storefrontproject")):
        assert "echo: canaryquestion" in asker.session().call(
            "ask_cross_project", project=project, question="canaryquestion"
        )

    laptop.host.run("bash", "-c", f"echo endofcapture >/dev/udp/{desk.host.address}/9")
    eventually(lambda: b"endofcapture" in captured())
    traffic = captured()
    assert all(announcement in traffic for announcement in (b"kithnet1 who", b"_kithnet"))
    secrets = (b"canaryquestion", b"echo:", b"ledgerproject", b"storefrontproject", b"laptop", b"desk")
    assert [secret for secret in secrets if secret in traffic] == []


@pytest.mark.parametrize(("filtered", "way"), [(MULTICAST, "broadcast"), (BROADCAST, "mDNS")])
def test_either_way_alone_finds_a_device_and_finds_it_again_at_a_new_address(on_lan, filtered, way):
    desk, laptop = on_lan("desk"), on_lan("laptop")
    for each in (desk, laptop):
        each.host.drop_inbound(filtered)
    # Only laptop can dial, so it has to learn where desk went.
    laptop.host.drop_inbound("tcp flags == syn")
    start_all(desk, laptop)
    pair_by_code(desk, laptop)
    assert ways_found(laptop) == {way}
    desk.host.renumber("10.77.0.99")
    await_device(laptop, "desk", online=True, address="10.77.0.99:47474")


def test_a_device_that_lets_nothing_in_answers_too_and_reconnects_from_a_new_address(on_lan):
    desk, laptop = on_lan("desk"), on_lan("laptop")
    laptop.host.drop_inbound("tcp flags == syn")
    start_all(desk, laptop)
    add(desk, "api"), add(laptop, "web")
    pair_by_code(desk, laptop)
    laptop.host.renumber("10.77.0.99")
    await_device(desk, "laptop", online=True, address="10.77.0.99:47474")
    assert desk.cli("ask", "web", "in") == "echo: in\n"
    assert laptop.cli("ask", "api", "out") == "echo: out\n"


def test_with_discovery_off_nothing_is_announced_and_the_remembered_address_reconnects(on_lan, tmp_path):
    desk, laptop = on_lan("desk", discovery="false", listen="[::]:47474"), on_lan("laptop", discovery="false")
    captured = desk.host.capture(tmp_path / "capture")
    start_all(desk, laptop)
    pair_by_code(desk, laptop, "--host", desk.host.address)
    desk.kill(), laptop.kill(signal.SIGTERM)
    start_all(desk, laptop)
    await_device(desk, "laptop", online=True, address=f"{laptop.host.address}:47474")
    assert len(captured()) > EMPTY_CAPTURE_BYTES
    assert b"kithnet" not in captured()


def test_a_hub_that_starts_with_odd_interfaces_and_no_network_is_found_once_there_is_one(on_lan):
    desk, laptop = on_lan("desk", connected=False), on_lan("laptop")
    laptop.host.ip(
        *("link add name docker0 type bridge", "address add 172.17.0.1/16 dev docker0"),
        *("link add name vpn0 type veth peer name vpn1", "address add 100.64.0.2/32 dev vpn0"),
        *("link set dev vpn0 multicast off up", "link set dev vpn1 up"),
    )
    for each in (desk, laptop):
        each.host.drop_inbound(MULTICAST)
    start_all(desk, laptop)
    offline = show_code(desk)
    desk.host.ip("link set dev eth0 up")
    offline.kill()

    showing = show_code(laptop)
    assert "Paired with laptop" in desk.cli("pair", showing.code)
    assert "172.17.0.1" not in showing.stdout.read()
    assert laptop.json("status")["discovery_troubles"] == desk.json("status")["discovery_troubles"] == {}


def test_with_the_default_port_taken_any_free_one_is_used(on_lan, machine):
    first = on_lan("first")
    second = machine("second", prefix=first.prefix, listen=None, discovery=None)
    start_all(first, second)
    pair_by_code(first, second)
    assert first.json("status")["listen"] == "0.0.0.0:47474"
    assert second.json("status")["listen"] not in (None, "0.0.0.0:47474")


def test_with_several_devices_showing_a_code_the_user_is_asked_which_and_none_is_burnt(on_lan):
    alpha, beta, laptop = start_all(on_lan("alpha"), on_lan("beta"), on_lan("laptop"))
    at_alpha, at_beta, _ = map(show_code, (alpha, beta, laptop))
    complaint = laptop.cli("pair", at_beta.code, ok=False)
    assert "showing a code: alpha at 10.77.0.1:47474, beta at 10.77.0.2:47474." in complaint

    keyboard, terminal = pty.openpty()
    try:
        os.write(keyboard, b"7\nbeta\n2\n")
        said = laptop.spawn("pair", at_beta.code, stdin=terminal).communicate(timeout=PATIENCE)[0]
    finally:
        os.close(keyboard), os.close(terminal)
    assert all(words in said for words in ("2. beta at", "Enter a number from 1 to 2", "Paired with beta"))
    assert "Paired with alpha" in laptop.cli("pair", at_alpha.code)


def test_announcements_that_are_not_a_devices_do_no_harm(on_lan, lan):
    desk, other = on_lan("desk").start(), lan.host()
    show_code(desk)
    eventually(lambda: any(port.endswith(":5353") for port in desk.host.open_ports()))
    program = """
import socket, time
from zeroconf import DNSOutgoing, DNSPointer, ServiceInfo, Zeroconf
kind, zeroconf = "_kithnet._tcp.local.", Zeroconf(interfaces=["10.77.0.2"])
odd = DNSOutgoing(0x8400)
for name in ("bad\\x01name." + kind, "elsewhere.local.", "0123456789abcdef._other._tcp.local."):
    odd.add_answer_at_time(DNSPointer(kind, 12, 1, 120, name), 0)
zeroconf.send(odd)
service = ServiceInfo(kind, "0123456789abcdef." + kind, port=9, parsed_addresses=["10.77.0.2"])
zeroconf.register_service(service, cooperating_responders=True)
time.sleep(60)
"""
    with subprocess.Popen([*other.prefix, sys.executable, "-c", program]) as announcer:
        try:
            eventually(lambda: ways_found(desk) == {"mDNS"})
        finally:
            announcer.kill()
