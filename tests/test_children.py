"""What a program that the hub starts is given, and what is left of it afterwards."""

import asyncio
import os

import psutil
import pytest

from kithnet.processes.children import Children
from tests.link.stations import in_event_loop, until


async def output_of(children, *command, stdin=b""):
    async with children.run(command, cwd="/", env={"PATH": os.defpath}) as child:
        child.give(stdin)
        return await child.stdout.read(), *await child.finish()


@in_event_loop
async def test_a_script_can_open_its_streams_by_name():
    async with Children() as children:
        script = "cat /dev/stdin >/dev/stdout; echo said >/dev/stderr"
        assert await output_of(children, "sh", "-ec", script, stdin=b"x" * 500_000) == (b"x" * 500_000, 0, "said")


@in_event_loop
async def test_a_program_inherits_no_other_descriptor():
    async with Children() as children:
        with open(os.devnull) as held:  # noqa: ASYNC230
            os.set_inheritable(held.fileno(), True)
            listed, *_ = await output_of(children, "sh", "-c", "ls /dev/fd/; true")
    assert listed.split() == [b"0", b"1", b"2", b"3"]  # The last is the folder that is being listed.


@in_event_loop
async def test_no_descriptor_or_process_is_left_by_a_start_that_fails_or_is_cancelled():
    async with Children() as children:
        await output_of(children, "true")
        await children.path_known.wait()
        await asyncio.sleep(0.05)
        us = psutil.Process()
        descriptors, processes = us.num_fds(), len(us.children())
        with pytest.raises(FileNotFoundError):
            await output_of(children, "no-such-program")
        for steps in range(12):
            running = asyncio.create_task(output_of(children, "sleep", "60"))
            for _ in range(steps):
                await asyncio.sleep(0)
            running.cancel()
            await asyncio.wait([running])
        await until(lambda: us.num_fds() <= descriptors and len(us.children()) <= processes)
