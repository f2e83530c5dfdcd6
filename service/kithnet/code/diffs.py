"""The diffs of changed files, one for each, in bounded memory."""

import asyncio
import contextlib
import re

from kithnet.code.excerpt import LINE_CHARACTERS, excerpt
from kithnet.errors import KithnetError
from kithnet.processes.children import Children
from kithnet.text import shown
from kithnet.visible.git import GIT_SECONDS
from kithnet.visible.status import Status
from kithnet.visible.tree import Tree

CUT = "[…]\n"
KEPT_BYTES = 128_000  # Of one file's diff: more than a result could show of it.
_LONG_LINE = re.compile(rf"^(.{{{LINE_CHARACTERS}}}).+\n", re.MULTILINE)
_NEXT_FILE = b"\ndiff --git "  # Every line of a file's own text has a mark in front.
# Plumbing, because `git diff` refreshes the index, and takes its lock, whatever it is told.
_DIFF = ["git", "diff-index", "--patch", "--no-ext-diff", "--no-textconv", "--no-renames", "--no-color"]


class Patch:
    """Git's output, in pieces of any size. A huge diff neither fills memory nor crowds out the others."""

    def __init__(self) -> None:
        self._files = [bytearray()]
        self._undecided = b""

    def feed(self, chunk: bytes) -> None:
        data, start = self._undecided + chunk, 0
        while (end := data.find(_NEXT_FILE, start) + 1) > 0:
            self._keep(data[start:end])
            self._files.append(bytearray())
            start = end
        decided = max(start, len(data) - len(_NEXT_FILE))
        self._keep(data[start:decided])
        self._undecided = data[decided:]

    def finish(self) -> list[str]:
        self._keep(self._undecided)
        return [_as_text(diff) for diff in self._files if diff]

    def _keep(self, piece: bytes) -> None:
        self._files[-1] += piece[: KEPT_BYTES + 1 - len(self._files[-1])]


async def tracked_diffs(children: Children, tree: Tree, status: Status, paths: list[str]) -> list[str]:
    """Of files that are in the last commit of one repository."""
    prefixes = [f"--src-prefix=a/{status.folder}", f"--dst-prefix=b/{status.folder}"]
    command = [*_DIFF, "--relative", *prefixes, status.revision.commit, "--"]
    command += [path.removeprefix(status.folder) for path in paths]
    environment, patch = await asyncio.to_thread(status.repository.environment), Patch()
    running = children.run(command, cwd=tree.prefix + status.folder, env=environment, forks=False)
    try:
        async with asyncio.timeout(GIT_SECONDS), running as child:
            while chunk := await child.stdout.read(1 << 20):
                patch.feed(chunk)
            failed, _ = await child.finish()
    except TimeoutError:
        said = f"git took over {GIT_SECONDS:.0f} seconds to compare the changed files."
        raise KithnetError(said, "Give path for one file or folder.") from None
    if not failed:
        return patch.finish()
    if len(paths) == 1:
        return [f"(git could not compare {shown(paths[0])})\n"]
    return [diff for path in paths for diff in await tracked_diffs(children, tree, status, [path])]


def added_diffs(tree: Tree, paths: list[str]) -> list[str]:
    """Of new files. It blocks."""
    return [_added(tree, path) for path in paths]


def _added(tree: Tree, path: str) -> str:
    name = shown(path)
    header = f"diff --git a/{name} b/{name}\nnew file mode 100644\n"
    with contextlib.suppress(KithnetError), tree.open(tree.find(path)) as file:
        content = excerpt(file, 1, None)
        if content.binary:
            return f"{header}Binary files /dev/null and b/{name} differ\n"
        if lines := content.text and content.body().split("\n"):
            added = "".join(f"+{line}\n" for line in lines)
            return f"{header}--- /dev/null\n+++ b/{name}\n@@ -0,0 +1,{len(lines)} @@\n{added}"
    return header


def _as_text(diff: bytearray) -> str:
    text = diff[:KEPT_BYTES].decode(errors="replace") + (f"\n{CUT}" if len(diff) > KEPT_BYTES else "")
    return _LONG_LINE.sub(rf"\1{CUT}", text.replace("\r\n", "\n"))
