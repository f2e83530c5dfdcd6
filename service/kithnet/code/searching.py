"""Finding files and text, in one project or in all that are within reach at once."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, NonNegativeInt

from kithnet.background import Background
from kithnet.budget import RESULT_CHARACTERS, fair_shares, fitting, size_of
from kithnet.code.grep import Grep, Query
from kithnet.code.matching import by_name
from kithnet.code.revisions import revision_of
from kithnet.code.search_index import MAX_SEARCHED_BYTES
from kithnet.core import Core
from kithnet.errors import Invalid, KithnetError
from kithnet.grants import Permission
from kithnet.names import fold
from kithnet.operations.directory import Target, listed
from kithnet.operations.table import (
    Address,
    Call,
    Front,
    ProjectRequest,
    ProjectResult,
    Result,
    Visit,
    operation,
)
from kithnet.text import counted, framed, one_line, shown
from kithnet.visible.status import Revision
from kithnet.visible.tree import Listing, Tree

# Once one project has answered, the others are waited for until none has answered for this long.
LULL_SECONDS = 3.0
LONGEST_SECONDS = 30.0
FRAME_CHARACTERS = 100
MAX_GROUPS = 100
MAX_NOTES = 20
_LIKE_A_REGEX = re.compile(r"\w\|\w|\.[*+]|\\[bdsw.(]|^\^")


def _single_line(pattern: str) -> str:
    if any(letter in pattern for letter in "\n\r\0"):
        raise ValueError("must be one line of text")
    return pattern


Pattern = Annotated[str, Field(min_length=1, max_length=1000), AfterValidator(_single_line)]


class PatternRequest(ProjectRequest):
    project: Address = Field("*", description="Default: all on the user's own devices. *@* adds other people's.")
    pattern: Pattern

    def subject(self) -> str:
        return self.pattern


class FindFiles(PatternRequest):
    """Find files by part of their path, or by a glob such as *.{ts,tsx}, in one project or all."""


class SearchCode(PatternRequest):
    """Search file contents, uncommitted work included, in one project or all. Literal unless regex is set."""

    regex: bool = False
    case_sensitive: bool = False
    glob: str = Field("", max_length=1000)
    context: int = Field(0, ge=0, le=50, description="Lines around each hit")


class Matches(ProjectResult):
    lines: list[str]
    complete: bool
    revision: Revision | None = None
    no_files: bool = False  # The glob left nothing to search.
    too_large: NonNegativeInt = 0


class Group(BaseModel):
    heading: str
    lines: list[str]


class Findings(Result):
    groups: list[Group]
    notes: list[str]
    searched: int

    def render(self) -> str:
        return "\n".join([*(framed(group.heading, "\n".join(group.lines)) for group in self.groups), *self.notes])


class Searching:
    def __init__(self, core: Core) -> None:
        self._dispatcher = core.dispatcher
        self._links = core.links
        self._trees = core.trees
        self._grep = Grep(core.home, core.children)

    @operation(Front.SESSION, Front.AGENT)
    async def search_code(self, call: Call, request: SearchCode) -> Findings:
        findings = await self._spread("search", request, call)
        if findings.searched and not findings.groups and not request.regex and _LIKE_A_REGEX.search(request.pattern):
            findings.notes.append("The pattern was taken as plain text. If it is a regex, set regex.")
        return findings

    @operation(Front.SESSION, Front.AGENT)
    async def find_files(self, call: Call, request: FindFiles) -> Findings:
        return await self._spread("find", request, call)

    @operation(needs=Permission.READ)
    async def search(self, visit: Visit, request: SearchCode) -> Matches:
        tree = self._trees.at(visit.root)
        query = Query(request.pattern, request.regex, request.case_sensitive, request.glob, request.context)

        async def look(listing: Listing) -> Matches:
            return Matches(**(await self._grep.search(tree, listing, query))._asdict())

        return await _stamped(tree, look)

    @operation(needs=Permission.READ)
    async def find(self, visit: Visit, request: FindFiles) -> Matches:
        tree = self._trees.at(visit.root)
        return await _stamped(tree, lambda listing: asyncio.to_thread(_find, listing, request.pattern))

    async def _spread(self, name: str, request: PatternRequest, call: Call) -> Findings:
        directory, address = self._dispatcher.directory, request.project or "*"
        if address.partition("@")[0] != "*":
            target = await directory.resolve(address, call.caller, Permission.READ)
            return _findings([await self._visit(name, request, target, call)], [])
        meant, others = await directory.expand(address, call.caller)
        readable = [target for target in meant if Permission.READ in target.allowed]
        offline = [target for target in readable if target.device and self._links.known_offline(target.device)]
        outcomes = await self._visit_all(name, request, [each for each in readable if each not in offline], call)
        failed: dict[str, list[Target]] = {"the device is offline": offline} if offline else {}
        for target, outcome in outcomes.items():
            if not isinstance(outcome, Matches):
                failed.setdefault(one_line(outcome.message).rstrip("."), []).append(target)
        answers = [outcome for outcome in outcomes.values() if isinstance(outcome, Matches)]
        if not answers and (mistake := next((each for each in outcomes.values() if isinstance(each, Invalid)), None)):
            raise mistake
        if closed := [target for target in meant if target not in readable]:
            failed["not added to Kithnet, or not shared for reading"] = closed
        notes = [f"Not searched: {listed(targets)} ({reason})." for reason, targets in failed.items()][:MAX_NOTES]
        if shared := [target for target in others if Permission.READ in target.allowed]:
            notes.append(f"Other people's projects are searched only when named, or with *@*: {listed(shared)}.")
        if not answers and not notes:
            notes.append("None is within reach there. A folder is added with: kithnet add PATH")
        return _findings(answers, notes)

    async def _visit(self, name: str, request: PatternRequest, target: Target, call: Call) -> Matches:
        matches = await self._dispatcher.visit(self._dispatcher.table[name], request, target, call)
        assert isinstance(matches, Matches)
        return matches

    async def _visit_all(
        self, name: str, request: PatternRequest, targets: list[Target], call: Call
    ) -> dict[Target, Matches | KithnetError]:
        slow = KithnetError("too slow to wait for; name it as the project to search it alone")
        outcomes: dict[Target, Matches | KithnetError] = dict.fromkeys(targets, slow)

        async def visit(target: Target) -> None:
            try:
                outcomes[target] = await self._visit(name, request, target, call)
            except KithnetError as error:
                outcomes[target] = error

        async with Background() as background:
            waiting = {background.spawn(visit(target)) for target in targets}
            deadline = asyncio.get_running_loop().time() + LONGEST_SECONDS
            while waiting:
                left = deadline - asyncio.get_running_loop().time()
                answered = any(isinstance(outcome, Matches) for outcome in outcomes.values())
                timeout = min(left, LULL_SECONDS) if answered else left
                done, waiting = await asyncio.wait(waiting, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
                if not done:
                    break
        return outcomes


async def _stamped(tree: Tree, look: Callable[[Listing], Awaitable[Matches]]) -> Matches:
    """The revision is worked out beside the search, and waited for only if there is something to stamp."""
    listing = asyncio.ensure_future(asyncio.to_thread(tree.listing))
    async with Background() as background:
        revision = background.spawn(revision_of(tree, listing))
        matches = await look(await listing)
        if matches.lines:
            matches.revision = await revision
    return matches


def _find(listing: Listing, pattern: str) -> Matches:
    linked = listing.linked_files
    paths = by_name(listing.files + linked, listing.folded_files + list(map(fold, linked)), pattern)
    lines = fitting(map(shown, paths))
    return Matches(lines=lines, complete=len(lines) == len(paths))


def _findings(answers: list[Matches], notes: list[str]) -> Findings:
    found = [answer for answer in answers if answer.lines]
    found, surplus = found[:MAX_GROUPS], found[MAX_GROUPS:]
    shares = fair_shares([size_of(each.lines) for each in found], RESULT_CHARACTERS - FRAME_CHARACTERS * len(found))
    groups, cut = [], []
    for answer, share in zip(found, shares, strict=True):
        lines = fitting(answer.lines, share) or [answer.lines[0][:share]]
        groups.append(Group(heading=f"{answer.source} ({answer.revision or 'not in git'})", lines=lines))
        if lines != answer.lines or not answer.complete:
            cut.append(answer.source)
    summary = []
    if not answers:
        summary.append("No project was searched.")
    elif not found:
        summary.append(f"No matches in {answers[0].source if len(answers) == 1 else counted(len(answers), 'project')}.")
    elif len(answers) > 1:
        summary.append(f"Matches in {len(found) + len(surplus)} of {len(answers)} projects.")
    if answers and all(answer.no_files for answer in answers):
        summary.append("No file matches the glob. Globs look like *.py, src/**/*.ts or !tests/.")
    if large := [f"{counted(each.too_large, 'file')} in {each.source}" for each in answers if each.too_large]:
        summary.append(f"Too large to search (over {MAX_SEARCHED_BYTES >> 20} MB): {', '.join(large[:MAX_NOTES])}.")
    if cut:
        summary.append(f"Cut to fit: {', '.join(cut)}. For the rest, narrow the pattern or glob, or name one project.")
    if surplus:
        summary.append(f"Also matching, with no room to show: {', '.join(each.source for each in surplus)}.")
    return Findings(groups=groups, notes=summary + notes, searched=len(answers))
