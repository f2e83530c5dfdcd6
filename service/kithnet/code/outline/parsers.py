"""Parsing in processes apart from the hub. One is kept for a while, since a start takes longer than a parse.

Grammars are C, and the files are anyone's. A few hundred levels of indentation crash Python's grammar,
and a run of `a<a<a<` keeps Java's busy where no callback can cancel it. A thread survives neither.
"""

import asyncio
import contextlib
import os
from typing import NamedTuple

from kithnet.background import Background
from kithnet.commands import module_command
from kithnet.errors import Invalid, KithnetError
from kithnet.processes.children import Child, Children
from kithnet.text import one_line, shown

DEADLINE_SECONDS = 10.0
IDLE_SECONDS = 120.0
KEPT_UP_TO_BYTES = 256 << 10  # A process never gives back the memory that a larger file took.
WORKER = "kithnet.code.outline.worker"
_ADVICE = "Use read_file or search_code instead."


class _Worker(NamedTuple):
    child: Child
    life: contextlib.AsyncExitStack


class Parsers:
    def __init__(self, children: Children, background: Background, *, folder: str) -> None:
        self._children = children
        self._background = background
        self._folder = folder
        self._idle: tuple[_Worker, asyncio.Task[None]] | None = None  # With the task that ends it in time.

    async def outline(self, filename: str, source: bytes) -> bytes:
        """The worker's JSON for `source`, in the language that `filename` implies."""
        from kithnet.code.outline.languages import language_of

        language, failed = language_of(filename).name, f'"{shown(filename)}" could not be outlined'
        try:
            async with asyncio.timeout(DEADLINE_SECONDS), contextlib.AsyncExitStack() as unless_kept:
                child, life = worker = await self._worker()
                unless_kept.push_async_exit(life)
                child.give(f"{len(source)} {language}\n".encode() + source, more=True)
                try:
                    outline = await child.stdout.readexactly(int(await child.stdout.readuntil()))
                except asyncio.IncompleteReadError:
                    status, complaint = await child.finish()
                    reason = one_line(complaint.rpartition("\n")[2]) or f"status {status}"
                    raise KithnetError(f"{failed}: the {language} parser crashed ({reason}).", _ADVICE) from None
                if self._idle is None and len(source) <= KEPT_UP_TO_BYTES:
                    unless_kept.pop_all()
                    self._idle = worker, self._background.spawn(self._end_when_idle(worker))
                return outline
        except TimeoutError:
            raise Invalid(f"{failed} within {DEADLINE_SECONDS:g} seconds.", _ADVICE) from None
        except OSError as error:
            raise KithnetError(f"{failed}: the parser did not start ({error.strerror}).", _ADVICE) from error

    async def _worker(self) -> _Worker:
        if self._idle:
            (worker, ending), self._idle = self._idle, None
            ending.cancel()
            if not worker.child.exited.is_set():
                return worker
            await worker.life.aclose()
        life = contextlib.AsyncExitStack()
        # Where Python is started through a launcher, the parser is that one's child.
        running = self._children.run(module_command(WORKER), cwd=self._folder, env=os.environ, forks=os.name == "nt")
        return _Worker(await life.enter_async_context(running), life)

    async def _end_when_idle(self, worker: _Worker) -> None:
        await asyncio.sleep(IDLE_SECONDS)
        self._idle = None
        await worker.life.aclose()
