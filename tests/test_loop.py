"""Where uvloop differs from the standard loop."""

import asyncio
import contextlib
import socket
import subprocess
import sys
import threading

import pytest
from websockets.exceptions import InvalidStatus

from kithnet.link import tls
from kithnet.link.pairing import PAIR_PATH
from kithnet.names import HostPort
from tests.link.stations import Node, in_event_loop, until

ON_MACOS = """
import asyncio, os, sys
from kithnet.processes.children import Child
from kithnet.processes.spawn import spawn

real, sys.platform = sys.platform, "darwin"
from kithnet.loop import run
sys.platform = real

async def main():
    transport = await spawn(child := Child(), ["cat"], cwd=".", env={"PATH": os.defpath})
    assert os.getpgid(transport.get_pid()) == transport.get_pid()
    child.give(b"said")
    assert (await child.stdout.read(), await child.finish()) == (b"said", (0, ""))
    transport.close()
    print(type(asyncio.get_running_loop()).time is asyncio.BaseEventLoop.time)

run(main())
"""


def test_on_macos_the_loop_keeps_pythons_clock_and_starts_programs(tmp_path):
    assert subprocess.check_output([sys.executable, "-c", ON_MACOS], cwd=tmp_path, text=True) == "True\n"


@pytest.mark.skipif(sys.platform != "linux", reason="Only uvloop is given a look-up of ours.")
@in_event_loop
async def test_look_ups_that_hang_hold_up_no_other_and_each_address_of_a_name_is_tried(tmp_path, monkeypatch):
    real, hanging, over = socket.getaddrinfo, [], threading.Event()

    def resolver(host, *arguments, **options):
        if host == "away.localhost":
            hanging.append(host)
            over.wait()
            raise socket.gaierror(socket.EAI_AGAIN, "No name server answers")
        return [each for address in ("127.0.0.2", "127.0.0.1") for each in real(address, *arguments, **options)]

    async with Node(tmp_path, "desk") as desk, contextlib.AsyncExitStack() as cleanup:
        cleanup.callback(over.set)
        monkeypatch.setattr(socket, "getaddrinfo", resolver)

        def dial(host):
            address = HostPort(host, desk.station.address.port)
            return asyncio.create_task(tls.open_connection(address, PAIR_PATH, tls.first_contact_context()))

        stuck = [dial("away.localhost") for _ in range(40)]
        await until(lambda: len(hanging) == len(stuck))
        with pytest.raises(InvalidStatus, match="404"):  # It was reached, and shows no code.
            await dial("desk.localhost")
        over.set()
        assert {type(each) for each in await asyncio.gather(*stuck, return_exceptions=True)} == {socket.gaierror}
