"""Reading one project: a file, a folder, an outline, its instructions."""

import asyncio
import itertools
from collections.abc import Iterator
from typing import Self

from pydantic import BaseModel, NonNegativeInt, PositiveInt, model_validator

from kithnet.budget import cut_at_line, fair_shares, fitting
from kithnet.code.excerpt import Excerpt, excerpt
from kithnet.code.outline.parsers import Parsers
from kithnet.core import Core
from kithnet.errors import Invalid
from kithnet.grants import Permission
from kithnet.operations.table import FilePath, Front, ProjectRequest, ProjectResult, Visit, operation
from kithnet.text import one_line, shown
from kithnet.visible.instructions import gather_instructions
from kithnet.visible.tree import Folder, Tree

MAX_OUTLINE_BYTES = 10 << 20
OUTLINES_AT_ONCE = 2


class PathRequest(ProjectRequest):
    path: FilePath

    def subject(self) -> str:
        return self.path


class ReadFile(PathRequest):
    """Read a file of a project, whole or by line range."""

    start_line: PositiveInt = 1
    end_line: PositiveInt | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.end_line is not None and self.end_line < self.start_line:
            raise ValueError("end_line is before start_line")
        return self


class ListDirectory(PathRequest):
    """List a folder of a project. Folders end in /."""

    path: FilePath = "."
    recursive: bool = False


class GetFileOutline(PathRequest):
    """List a source file's classes, functions and types, or a Markdown file's headings, with lines."""


class GetAgentInstructions(ProjectRequest):
    """Read a project's AGENTS.md, CLAUDE.md and other agent rules, else its README's opening."""


class Lines(ProjectResult):
    lines: list[str]
    omitted: NonNegativeInt = 0

    def body(self) -> str:
        return "\n".join(self.lines)


class Entries(Lines):
    def note(self) -> str:
        if self.omitted:
            return f"Cut to fit: {self.omitted:,} more. List a subfolder, or use find_files with a pattern."
        return "" if self.lines else "The folder has nothing visible in it."


class FileOutline(Lines):
    has_errors: bool = False
    next_line: int = 0

    def note(self) -> str:
        notes = [] if self.lines else ["Nothing is defined in this file."]
        if self.has_errors:
            notes.append("Parts of the file did not parse, so the outline may be incomplete.")
        if self.omitted:
            notes.append(f"Cut to fit: {self.omitted:,} more from line {self.next_line}. Use search_code to find one.")
        return " ".join(notes)


class InstructionFile(BaseModel):
    path: str
    text: str
    whole: bool


class Instructions(ProjectResult):
    files: list[InstructionFile]

    def body(self) -> str:
        return "\n\n".join(f"=== {file.path}{' (cut)' * (not file.whole)}\n{file.text}" for file in self.files)

    def note(self) -> str:
        if not self.files:
            return "The project has no visible agent instructions and no README."
        return "" if all(file.whole for file in self.files) else "Use read_file for the rest of a file marked (cut)."


class Reading:
    def __init__(self, core: Core) -> None:
        self._trees = core.trees
        self._parsers = Parsers(core.children, core.background, folder=core.home.folder)
        self._outlines = asyncio.Semaphore(OUTLINES_AT_ONCE)

    @operation(Front.SESSION, Front.AGENT, needs=Permission.READ)
    async def read_file(self, visit: Visit, request: ReadFile) -> Excerpt:
        return await asyncio.to_thread(_read, self._trees.at(visit.root), request)

    @operation(Front.SESSION, Front.AGENT, needs=Permission.READ)
    async def list_directory(self, visit: Visit, request: ListDirectory) -> Entries:
        return await asyncio.to_thread(_list, self._trees.at(visit.root), request)

    @operation(Front.SESSION, Front.AGENT, needs=Permission.READ)
    async def get_file_outline(self, visit: Visit, request: GetFileOutline) -> FileOutline:
        async with self._outlines:
            name, source = await asyncio.to_thread(_source, self._trees.at(visit.root), request.path)
            return FileOutline.model_validate_json(await self._parsers.outline(name, source))

    @operation(Front.SESSION, needs=Permission.READ)
    async def get_agent_instructions(self, visit: Visit, request: GetAgentInstructions) -> Instructions:
        documents = await asyncio.to_thread(gather_instructions, self._trees.at(visit.root))
        shares = fair_shares([len(document.text) for document in documents])
        return Instructions(
            files=[
                InstructionFile(path=path, text=cut_at_line(text, share), whole=whole and len(text) <= share)
                for (path, text, whole), share in zip(documents, shares, strict=True)
            ]
        )


def _read(tree: Tree, request: ReadFile) -> Excerpt:
    with tree.open(tree.find(request.path)) as file:
        return excerpt(file, request.start_line, request.end_line)


def _list(tree: Tree, request: ListDirectory) -> Entries:
    start = tree.find(request.path).folder
    if start is None:
        raise Invalid(f'"{one_line(request.path)}" is a file.', "Use read_file to read it.")
    # The shallowest first, so that a list that is cut still shows the whole shape.
    folders = sorted(tree.walk(start), key=lambda folder: folder.path.count("/")) if request.recursive else [start]
    entries = list(itertools.chain.from_iterable(_entries(tree, folder) for folder in folders))
    kept = fitting(map(shown, entries))
    return Entries(lines=sorted(kept), omitted=len(entries) - len(kept))


def _entries(tree: Tree, folder: Folder) -> Iterator[str]:
    yield from (f"{folder.path}{name}/" for name in folder.folders)
    yield from folder.files
    for link in folder.links:
        if target := tree.follow(folder, link):
            yield f"{folder.path}{link}/ -> {target.path or './'}" if target.folder else folder.path + link


def _source(tree: Tree, path: str) -> tuple[str, bytes]:
    with tree.open(found := tree.find(path)) as file:
        source = file.read(MAX_OUTLINE_BYTES + 1)
    if len(source) > MAX_OUTLINE_BYTES:
        raise Invalid(f'"{one_line(path)}" is over the 10 MB limit for an outline.', "Use search_code or read_file.")
    return shown(found.path), source
