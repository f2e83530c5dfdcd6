"""A device that cannot be reached: how often it is tried, and what the user is told."""

import asyncio
import errno

from kithnet.background import Background
from kithnet.doctor.reach import judge
from kithnet.link import dialer
from kithnet.link.links import NO_ANSWER, Links
from kithnet.login.machine import System
from kithnet.names import HostPort
from tests.link.stations import Node, in_event_loop, until


@in_event_loop
async def test_however_long_it_is_away_it_is_dialled_every_five_seconds_past_an_address_that_hangs(monkeypatch):
    hanging, refusing = HostPort("127.0.0.1", 1), HostPort("127.0.0.1", 2)  # Neither is really dialled.
    pauses, tried, shortest = [], [], dialer.SHORTEST_PAUSE_SECONDS

    async def skip_pause(event, seconds):
        pauses.append(shortest + seconds)
        await asyncio.sleep(0)

    async def attempt(address):
        tried.append(address)
        return await asyncio.Future() if address == hanging else NO_ANSWER

    monkeypatch.setattr(dialer, "wait_for_event", skip_pause)
    monkeypatch.setattr(dialer, "SHORTEST_PAUSE_SECONDS", 0)
    monkeypatch.setattr(dialer.random, "uniform", max)
    state = Links().state("away")
    dialing = dialer.Dialer(state, addresses=lambda: [hanging, refusing], attempt=attempt, on_failure=None)
    async with Background() as background:
        background.spawn(dialing.run())
        await until(lambda: len(pauses) >= 100, pause=0)
    assert pauses[0] < 1 < max(pauses) < 5
    assert tried.count(hanging) == 1
    assert tried.count(refusing) >= len(pauses) - 1


@in_event_loop
async def test_no_route_to_host_leads_a_mac_user_to_the_local_network_setting(tmp_path, monkeypatch):
    async def denied(*arguments):
        raise OSError(errno.EHOSTUNREACH, "No route to host")

    monkeypatch.setattr(dialer, "RELINK_SECONDS", 0)
    async with Node(tmp_path, "desk") as desk, Node(tmp_path, "laptop") as laptop:
        await desk.pair(laptop)
        monkeypatch.setattr("kithnet.link.tls.open_connection", denied)
        desk.connection(laptop).transport.abort()
        await until(lambda: desk.state(laptop).trouble)
        device = {"name": "laptop", "online": False, "trouble": desk.state(laptop).trouble, "address": None}
    assert "Privacy & Security > Local Network" in judge(device, System.MACOS, 47474, {}).fix
