"""Clients that connect and then stall, and tokens that outstay their hour."""

import asyncio
import contextlib
import gc
import select
import socket
import struct

import pytest
from starlette.responses import Response
from uvicorn.protocols.http.h11_impl import H11Protocol

from kithnet.web.listener import MAX_CONNECTIONS, bind, serve_http
from tests.link.stations import in_event_loop, until
from tests.support.client import text_of
from tests.support.mail import letters
from tests.support.skipping import start_skipping
from tests.support.waiting import PATIENCE, eventually

HEAD = "GET /.well-known/oauth-authorization-server HTTP/1.1\r\nHost: 127.0.0.1:{}\r\n"
STALLS = ("", HEAD, HEAD + "Content-Length: 9\r\n\r\n")


@pytest.fixture
def connect():
    with contextlib.ExitStack() as cleanup:

        def make(port, text):
            connection = cleanup.enter_context(socket.create_connection(("127.0.0.1", port), PATIENCE))
            connection.sendall(text.format(port).encode())
            return connection

        yield make


def closed(connections):
    """Of those that have no answer coming."""
    poll = select.poll()
    for connection in connections:
        poll.register(connection, select.POLLIN)
    return len(poll.poll(0))


def test_stalled_connections_make_way_and_keep_nobody_out(desk, visitor, connect):
    port = desk.call("web_on", port=0)["port"]
    waiter, newcomer = visitor(desk, "waiter"), visitor(desk, "newcomer")
    waiting = waiter.begin_call("check_messages", wait_seconds=PATIENCE)
    eventually(lambda: any(each["used_at"] for each in desk.call("web_status")["connectors"]))
    stalled = []
    for number in range(MAX_CONNECTIONS + 100):
        stalled.append(connect(port, STALLS[number % len(STALLS)]))
        if number % 50 == 0:  # Within the port's backlog.
            desk.call("web_status")
    assert newcomer.is_let_in()
    assert eventually(lambda: closed(stalled) >= 100)
    desk.call("send_message", to="_/web.waiter", message="Still served")
    assert letters(text_of(waiting.result(PATIENCE)))[0].body == "Still served"


@in_event_loop
async def test_nothing_is_kept_of_a_connection_that_is_reset(connect):
    def kept():
        gc.collect()
        return any(type(each) in H11Protocol.__subclasses__() for each in gc.get_objects())

    async with serve_http(Response(), listening := bind(0)):
        connection = connect(listening.getsockname()[1], HEAD)
        await until(kept)
        await asyncio.sleep(0)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        connection.close()
        await until(lambda: not kept())


def test_headers_have_a_deadline_that_trickling_does_not_move_and_a_token_in_use_expires(machine, visitor, connect):
    desk = start_skipping(machine("desk"))
    port, client = desk.call("web_on", port=0)["port"], visitor(desk).sign_in()
    silent, trickling = connect(port, ""), connect(port, HEAD)
    desk.skip_to(1)
    trickling.sendall(b"X-More: 1\r\n")
    assert client.is_let_in()
    assert not closed([silent, trickling])
    desk.skip_to(2.1)
    assert eventually(lambda: closed([silent, trickling]) == 2)

    desk.skip_to(59)
    assert client.is_let_in()
    desk.skip_to(61)
    assert not client.is_let_in()
