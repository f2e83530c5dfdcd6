"""Whatever a device sends, its frames are read as docs/protocol.md says, and its calls are answered."""

import asyncio
import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from websockets.exceptions import ConnectionClosed

from kithnet.background import Background
from kithnet.link.wire import ChunkedWire
from kithnet.rpc import Channel
from tests.link.stations import in_event_loop

data_frames = st.builds(bytes.__add__, st.sampled_from([b"m", b"c", b"e"]), st.binary(max_size=3))
frames = st.lists(st.one_of(data_frames, data_frames, st.just(b"x")), max_size=10)
values = st.sampled_from([None, True, -1, 1, 10**30, 0.5, "", "echo", "\ud83d", "x" * 65, [], {}, {"kind": 1}])
fields = st.sampled_from(["id", "call", "arguments", "origin", "cancel", "progress", "result", "error", "verbatim"])
shapes = st.sampled_from([{"call": "echo"}, {"cancel": True}, {"progress": 1}, {"result": 1}, {}])
whole = st.builds(
    lambda number, shape, changes: json.dumps({"id": number} | shape | changes, separators=(",", ":")).encode(),
    st.integers(0, 2),
    shapes,
    st.dictionaries(fields, values, max_size=1),
)
cut = st.builds(lambda message, end: message[:end], whole, st.integers(0, 20))
verbatim = st.binary(max_size=3).map(b'{"id":1,"verbatim":true,"result":'.__add__)


class Script:
    """A connection that gives these frames and then closes."""

    def __init__(self, frames):
        self._frames = iter(frames)

    async def recv(self, decode):
        if (frame := next(self._frames, None)) is None:
            raise ConnectionClosed(None, None)
        return frame

    async def send(self, frame):
        pass


@given(frames, st.sampled_from([b"", b"?", b"a", b"xx"]), frames)
@in_event_loop
async def test_frames_give_exactly_their_messages_up_to_the_first_malformed_one(before, malformed, after):
    expected, pieces = [], b""
    for frame in before:
        kind, rest = frame[:1], frame[1:]
        expected += {b"m": [rest], b"e": [pieces + rest]}.get(kind, [])
        pieces = {b"m": pieces, b"c": pieces + rest}.get(kind, b"")
    async with Background() as background:
        wire = ChunkedWire(Script([*before, malformed, *after]), background)
        assert [await wire.receive() for _ in expected] == expected
        with pytest.raises(ConnectionError, match="malformed"):
            await wire.receive()


class Echoes:
    """A wire that gives these messages and one good call, and ends once that is answered."""

    def __init__(self, messages):
        self.unread = [*messages, b'{"id":99,"call":"echo","arguments":{"last":true}}']
        self.last_reply = None
        self._answered = asyncio.Event()

    async def receive(self):
        await asyncio.sleep(0)
        if not self.unread:
            await self._answered.wait()
            raise ConnectionError
        return self.unread.pop(0)

    async def send(self, message):
        if (reply := json.loads(message))["id"] == 99:
            self.last_reply = reply
            self._answered.set()


@settings(max_examples=200)
@given(st.lists(st.one_of(whole, whole, verbatim, cut), max_size=4))
@in_event_loop
async def test_any_messages_end_the_connection_or_leave_it_serving_and_no_call_hangs(messages):
    async def echo(incoming):
        return incoming.arguments

    channel = Channel(wire := Echoes(messages), echo)
    ours = asyncio.create_task(channel.call("ours", {}))
    await channel.run()
    with contextlib.suppress(ConnectionError):
        await ours
    assert wire.unread or wire.last_reply == {"id": 99, "result": {"last": True}}
