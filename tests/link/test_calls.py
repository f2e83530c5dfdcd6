"""Calls over the chunked wire, on a real socket."""

import asyncio
import contextlib
import socket

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from websockets.asyncio.client import connect
from websockets.asyncio.server import serve

from kithnet.background import Background
from kithnet.errors import Invalid, KithnetError, NotFound
from kithnet.link import wire
from kithnet.link.wire import CHUNK_BYTES, ChunkedWire
from kithnet.rpc import MAX_IN_FLIGHT, Channel
from tests.link.stations import in_event_loop, until

LARGE = "x" * (4 << 20)


@contextlib.asynccontextmanager
async def connections():
    accepted = asyncio.Queue()

    async def hold(connection):
        accepted.put_nowait(connection)
        await connection.wait_closed()

    async with serve(hold, "127.0.0.1", 0, compression=None) as server:
        near = await connect(f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}", proxy=None, compression=None)
        ends = near, await accepted.get()
        try:
            yield ends
        finally:
            for end in ends:
                end.transport.abort()


@contextlib.asynccontextmanager
async def wires():
    async with connections() as ends, Background() as background:
        yield [ChunkedWire(end, background) for end in ends]


@contextlib.asynccontextmanager
async def channels(handler):
    async with wires() as ends, Background() as background:
        both = [Channel(end, handler) for end in ends]
        for channel in both:
            background.spawn(channel.run())
        yield both


async def echo(incoming):
    return incoming.arguments


def pieces_held(channel):
    return len(channel._wire._pieces)


@in_event_loop
async def test_a_small_call_passes_a_large_payload():
    async with channels(echo) as (near, far):
        large = asyncio.create_task(near.call("echo", {"text": LARGE}))
        await until(lambda: pieces_held(far), pause=0)
        assert await near.call("echo", {"text": "small"}) == {"text": "small"}
        assert not large.done()
        assert await large == {"text": LARGE}


@in_event_loop
async def test_a_call_that_is_cancelled_while_it_is_being_sent_never_runs():
    ran = []

    async def note(incoming):
        ran.append(incoming.operation)
        return incoming.arguments

    async with channels(note) as (near, far):
        sending, queued = (asyncio.create_task(near.call("cancelled", {"text": LARGE})) for _ in range(2))
        await until(lambda: pieces_held(far), pause=0)
        sending.cancel(), queued.cancel()
        assert await near.call("next", {"text": LARGE}) == {"text": LARGE}
        assert ran == ["next"]


@in_event_loop
async def test_a_large_result_stops_when_its_call_is_cancelled():
    async def answer(incoming):
        return LARGE * incoming.arguments["times"]

    async with channels(answer) as (near, _):
        call = asyncio.create_task(near.call("answer", {"times": 8}))
        await until(lambda: pieces_held(near), pause=0)
        call.cancel()
        sizes = []
        await until(lambda: sizes.append(pieces_held(near)) or not sizes[-1])
        assert max(sizes) < 4 * len(LARGE)
        assert await near.call("answer", {"times": 1}) == LARGE


@in_event_loop
async def test_progress_arrives_in_order_and_cancel_reaches_the_handler():
    updates, cancelled = [], asyncio.Event()

    async def work(incoming):
        for step in range(3):
            await incoming.report(step)
        try:
            await asyncio.Future()
        finally:
            cancelled.set()

    async def note(update):
        updates.append(update)

    async with channels(work) as (near, _):
        call = asyncio.create_task(near.call("work", {}, report=note))
        await until(lambda: len(updates) == 3)
        call.cancel()
        await cancelled.wait()
        assert updates == [0, 1, 2]


@in_event_loop
async def test_full_buffers_in_both_directions_do_not_deadlock():
    async with channels(echo) as both:
        for channel in both:
            sock = channel._wire._connection.transport.get_extra_info("socket")
            for option in (socket.SO_SNDBUF, socket.SO_RCVBUF):
                sock.setsockopt(socket.SOL_SOCKET, option, 128 << 10)
        sizes = [1 << 20] + [60_000] * MAX_IN_FLIGHT
        calls = [channel.call("echo", {"text": "x" * size}) for channel in both for size in sizes]
        assert [len(result["text"]) for result in await asyncio.gather(*calls)] == sizes * 2


@pytest.mark.parametrize(
    ("outcome", "complaint"),
    [
        (BrokenPipeError("/secret/path"), r"^work failed unexpectedly \(BrokenPipeError\)"),
        (NotFound("No file caf\udce9."), r"No file caf\\udce9"),
        (NotFound(LARGE), "over the link's limit"),
        (LARGE, "over the link's limit"),
        (object(), "failed unexpectedly"),
    ],
    ids=["other connection", "not UTF-8", "large error", "large result", "not JSON"],
)
@in_event_loop
async def test_whatever_a_handler_does_its_caller_gets_a_reply(monkeypatch, outcome, complaint):
    monkeypatch.setattr(wire, "MAX_MESSAGE_BYTES", 1 << 20)

    async def work(incoming):
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async with channels(work) as (near, _):
        with pytest.raises(KithnetError, match=complaint):
            await near.call("work", {})


@in_event_loop
async def test_the_size_limit_holds_on_both_sides(monkeypatch):
    monkeypatch.setattr(wire, "MAX_MESSAGE_BYTES", 2 * CHUNK_BYTES)
    async with connections() as (near, far), Background() as background:
        with pytest.raises(Invalid, match="limit"):
            await ChunkedWire(near, background).send(bytes(2 * CHUNK_BYTES + 1))
        for _ in range(3):
            await near.send(b"c" + bytes(CHUNK_BYTES))
        with pytest.raises(ConnectionError):
            await ChunkedWire(far, background).receive()


@in_event_loop
async def test_a_call_of_too_many_values_is_refused_but_marks_in_text_do_not_count(monkeypatch):
    monkeypatch.setattr("kithnet.rpc.MAX_VALUES", 100)
    async with channels(echo) as (near, _):
        with pytest.raises(Invalid, match="over 100 JSON values"):
            await near.call("echo", {"list": [0] * 100})
        text = {"list": ['\\"[{,' * 100] * 80}
        assert await near.call("echo", text) == text


SIZES = st.builds(lambda chunks, more: max(0, chunks * CHUNK_BYTES + more), st.integers(0, 6), st.integers(-2, 2))


@settings(max_examples=40)
@given(st.lists(st.tuples(SIZES, st.none() | st.integers(0, 12)), max_size=6), st.randoms(use_true_random=True))
@in_event_loop
async def test_messages_arrive_whole_or_not_at_all_however_senders_are_cancelled(plan, random):
    async def send(end, message, cancel_after):
        sending = asyncio.create_task(end.send(message))
        if cancel_after is not None:
            for _ in range(cancel_after):
                await asyncio.sleep(0)
            sending.cancel()
        await asyncio.wait([sending])
        return not sending.cancelled()

    messages, last = [bytes([index]) + random.randbytes(size) for index, (size, _) in enumerate(plan)], b"\xff" * 70_000
    async with wires() as (near, far), Background() as background:

        async def collect():
            received = []
            while (message := await far.receive()) != last:
                received.append(bytes(message))
            return received

        background.spawn(near.receive())  # It takes in the acknowledgements.
        collecting = background.spawn(collect())
        sent = await asyncio.gather(*(send(near, message, plan[message[0]][1]) for message in messages))
        await near.send(last)
        received = await collecting
    assert len(set(received)) == len(received)
    assert {message for message in messages if sent[message[0]]} <= set(received) <= set(messages)


@settings(max_examples=60)
@given(st.lists(st.tuples(st.sampled_from([b"", b"m", b"c", b"e", b"x", b"a"]), st.binary(max_size=3)), max_size=8))
@in_event_loop
async def test_any_frames_give_messages_or_a_lost_connection(frames):
    async def read_all(end):
        while True:
            assert isinstance(await end.receive(), bytes | bytearray)

    async with connections() as (near, far), Background() as background:
        for kind, rest in frames:
            await near.send(kind + rest)
        await near.close()
        with pytest.raises(ConnectionError):
            await read_all(ChunkedWire(far, background))
