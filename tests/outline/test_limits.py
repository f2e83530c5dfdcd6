"""No file may crash, hang or stall the process that asks for its outline."""

import asyncio
import contextlib
import json
import os
import subprocess
import sys

import psutil
import pytest

from kithnet.background import Background
from kithnet.code.outline import parsers
from kithnet.errors import Invalid, KithnetError
from kithnet.processes.children import Children
from tests.link.stations import in_event_loop, until
from tests.outline.listing import outline

# Every `<` may be a comparison or open a type, and the grammar follows all the readings.
ENDLESS_JAVA = b"a<" * 100_000


@contextlib.asynccontextmanager
async def outliner():
    async def lines(name, source):
        return json.loads(await apart.outline(name, source))["lines"]

    async with Children() as children, Background() as background:
        apart = parsers.Parsers(children, background, folder=os.getcwd())
        yield lines


def workers():
    found = []
    for process in psutil.Process().children():
        with contextlib.suppress(psutil.Error):
            found += [process] * (parsers.WORKER in process.cmdline())
    return found


def test_the_hub_never_loads_tree_sitter():
    program = "import sys, kithnet.hub.wiring, kithnet.code.outline.languages; print('tree_sitter' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"


def test_nesting_is_not_bounded_by_the_recursion_limit():
    symbols = outline("a.js", b"function f() {\n" * 5000 + b"}\n" * 5000).symbols
    assert [(symbol.depth, symbol.end_line) for symbol in symbols] == [(n, 10_000 - n) for n in range(5000)]


@in_event_loop
async def test_an_endless_parse_ends_at_the_deadline_and_the_next_file_is_served(monkeypatch):
    async with outliner() as lines:
        with monkeypatch.context() as patch:
            patch.setattr(parsers, "DEADLINE_SECONDS", 0.5)
            with pytest.raises(Invalid, match=r"(?s)within 0\.5 seconds.*read_file"):
                await lines("A.java", ENDLESS_JAVA)
        await until(lambda: not workers())
        assert await lines("A.java", b"class A {}") == ["1: class A"]


@in_event_loop
async def test_a_cancelled_parse_ends_its_process():
    async with outliner() as lines:
        parsing = asyncio.create_task(lines("A.java", ENDLESS_JAVA))
        await until(workers)
        parsing.cancel()
        await until(lambda: not workers())


@in_event_loop
async def test_a_process_serves_again_unless_it_died_took_a_large_file_or_was_left_idle(monkeypatch):
    async with outliner() as lines:
        assert await lines("a.py", b"def f(): pass") == ["1: function f()"]
        (first,) = workers()
        assert await lines("a.cs", b"class B {}") == ["1: class B"]
        assert workers() == [first]
        first.kill()
        await until(lambda: not first.is_running())
        await asyncio.sleep(0.05)
        assert await lines("a.py", b"\n" * parsers.KEPT_UP_TO_BYTES + b"class C: pass") == ["262145: class C"]
        await until(lambda: not workers())
        monkeypatch.setattr(parsers, "IDLE_SECONDS", 0.05)
        assert await lines("a.py", b"") == []
        await until(lambda: not workers())


@in_event_loop
async def test_a_crash_of_the_parser_is_an_error(monkeypatch):
    monkeypatch.setattr(parsers, "module_command", lambda _: [sys.executable, "-c", "import os; os._exit(139)"])
    async with outliner() as lines:
        with pytest.raises(KithnetError, match=r"(?s)Python parser crashed \(status 139\).*read_file"):
            await lines("a.py", b"x\n" * 100_000)


@in_event_loop
async def test_the_caller_survives_indentation_that_overflows_the_grammar():
    source = b"".join(b" " * n + b"def f():\n" for n in range(700)) + b" " * 700 + b'"a"\n'
    async with outliner() as lines:
        with contextlib.suppress(KithnetError):  # Whether the overflow is fatal depends on how the grammar was built.
            await lines("a.py", source)
        assert await lines("a.py", b"class A: pass") == ["1: class A"]


@in_event_loop
async def test_outlines_at_once_do_not_mix_and_leave_one_process():
    async with outliner() as lines:
        for _ in range(2):
            found = await asyncio.gather(*(lines("a.py", f"def f{n}(): pass\n".encode() * 500) for n in range(3)))
            assert found == [[f"{line}: function f{n}()" for line in range(1, 501)] for n in range(3)]
        await until(lambda: len(workers()) == 1)
