"""One job, from its approval to its collected work."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from kithnet.background import wait_for_event
from kithnet.budget import fitting
from kithnet.claude.instructions import project_instructions
from kithnet.claude.runner import Attempt, Run, Runner
from kithnet.claude.stream import Transcript
from kithnet.core import Core
from kithnet.errors import KithnetError, Refused
from kithnet.jobs.approvals import Approvals
from kithnet.jobs.in_place import InPlace
from kithnet.jobs.policy import DENY_RULES, IN_PLACE_TOOLS, WORKTREE_TOOLS, objection
from kithnet.jobs.record import ACTIVE, Job, Records
from kithnet.jobs.snapshots import Difference
from kithnet.jobs.worktree import Worktree
from kithnet.operations.handles import Status
from kithnet.operations.table import Visit
from kithnet.projects import Project
from kithnet.rpc import unexpected
from kithnet.text import shown
from kithnet.visible.tree import Tree

T = TypeVar("T")
MAX_NAMED_FILES = 2000
# What the owner's own shell would have for `git push` and `gh`. Only an approved command can use them.
COMMAND_ENVIRONMENT = ("SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS")
ROLE = """\
You are doing a job in the project "{name}" for a developer or coding agent that works elsewhere and cannot \
answer questions. {where} Each shell command may wait for the project's owner to approve it, so prefer the \
file tools, and do not try to get round a denial. Git-ignored files and secrets are hidden from you. End with \
a short account of what you changed and what is left."""
IN_WORKTREE = "You work in a copy of it; leave your changes uncommitted, and they are collected when you finish."
IN_PLACE = "You work in its owner's own folder, so touch only what the job needs."


class Work:
    def __init__(self, core: Core, records: Records, approvals: Approvals, job: Job, project: Project) -> None:
        self.job = job
        self.progress = ""
        self.moved = asyncio.Event()
        self.finished = False
        self._resumed = job.id != job.place.key
        self.awaits_start = job.status == "needs_approval"
        self._core = core
        self._records = records
        self._approvals = approvals
        self._project = project
        self._place: Worktree | InPlace | None = None
        self._attempt = Attempt(Transcript(job.session_cost_usd))
        self._transcript = self._attempt.transcript
        self._running: asyncio.Task[str] | None = None
        self._stopped: str | None = None
        self._asking = 0
        self._owners: Tree
        self._setting_up: asyncio.Future[Any] | None = None

    def stop(self, reason: str) -> None:
        if self._stopped is None and self.job.status in ACTIVE:
            self._stopped = reason
            if self._running:
                self._running.cancel()

    async def perform(self, runner: Runner, prompt: str, in_place_turn: asyncio.Lock) -> None:
        """Work in place holds its turn until its diff is taken. Cancelling this leaves the job for `recover`."""
        async with contextlib.AsyncExitStack() as held:
            self._running = asyncio.ensure_future(self._run(runner, prompt, in_place_turn, held))
            status: Status = "done"
            try:
                if self._stopped:
                    self._running.cancel()
                output = await self._running
            except KithnetError as error:
                status, output = "failed", str(error)
            except asyncio.CancelledError:
                if self._stopped is None or (task := asyncio.current_task()) is None or task.cancelling():
                    raise
                status, output = "cancelled", self._stopped
            except Exception as error:
                status, output = "failed", str(unexpected("The job", error))
            await self._finish(status, output)

    async def recover(self) -> None:
        """After the hub went down under it."""
        with contextlib.suppress(KithnetError):
            await self._find_place()
        await self._finish("interrupted", "Kithnet stopped while the job was under way. Resume it with its session_id.")

    async def _run(self, runner: Runner, prompt: str, turn: asyncio.Lock, held: contextlib.AsyncExitStack) -> str:
        job = self.job
        if self.awaits_start:
            verdict = await self._approvals.ask(job, "in_place" if job.place.in_place else "start", prompt)
            if not verdict:
                raise Refused(_denial(verdict, "this job"))
            job.approved, self.awaits_start = True, False
            self._set("queued")
        if job.place.in_place:
            await held.enter_async_context(turn)
        settings = self._core.config.reload()
        place = await self._find_place()
        await self._report("Preparing its folder")
        await self._to_the_end(place.prepare)
        await self._records.save(job)
        tree, tools = place.tree(), ",".join(IN_PLACE_TOOLS if job.place.in_place else WORKTREE_TOOLS)
        run = Run(
            prompt=prompt,
            system_prompt=await asyncio.to_thread(_system_prompt, tree, job),
            # Every flag again on a resume: the CLI keeps none of them.
            flags=[
                *("--tools", tools, "--permission-mode", "acceptEdits", "--permission-prompt-tool", "stdio"),
                *("--disallowedTools", ",".join(DENY_RULES)),
                *("--resume" if job.session_began else "--session-id", job.session_id),
            ],
            # Without these rules the CLI would run what it takes for harmless, such as `cat`, unasked.
            settings={"permissions": {"ask": list(WORKTREE_TOOLS)}},
            inherits=COMMAND_ENVIRONMENT,
            budget_usd=settings.job_budget_usd,
            spare_usd=settings.max_budget_usd,
            timeout=settings.job_timeout,
            detailed_progress=True,
            permit=lambda tool, arguments: self._permit(tree, tool, arguments),
        )
        visit = Visit(job.caller(self._core.projects), self._report, self._project, place.folder)
        try:
            return await runner.run(visit, settings, run, self._attempt)
        finally:
            job.cost_usd = visit.cost_usd
            if self._transcript.result:
                job.session_cost_usd = self._transcript.result.total_cost_usd

    async def _permit(self, tree: Tree, tool: str, arguments: dict[str, Any]) -> str | None:
        if tool != "Bash":
            return await asyncio.to_thread(
                objection, tree, self._owners, tool, arguments, in_place=self.job.place.in_place
            )
        command = str(arguments.get("command")).strip()
        if await self._approvals.is_allowed(self.job, command):
            return None
        self._asking += 1
        self.progress = "Waiting for the owner to approve a command"
        self._set("needs_approval")
        try:
            with self._attempt.resting():
                verdict = await self._approvals.ask(self.job, "command", command)
        finally:
            self._asking -= 1
            if not self._asking:
                self.progress = ""
                self._set("running")
        return None if verdict else _denial(verdict, "this command")

    async def _report(self, update: object) -> None:
        if not self._asking:
            self.progress = str(update)
            self._set("running" if self._transcript.payer else self.job.status)
        if self._transcript.payer and not self.job.session_began:
            self.job.session_began = True
            await self._records.save(self.job)

    async def _finish(self, status: Status, output: str) -> None:
        job, found = self.job, Difference([], "", [])
        if self._setting_up:
            await asyncio.gather(self._setting_up, return_exceptions=True)
        if child := self._attempt.child:
            await child.gone.wait()
            await wait_for_event(child.exited, 1)
            job.exit_code = child.status
        if self._place:
            try:
                found = await asyncio.to_thread(self._place.collect, f"Kithnet job {job.id}: {job.summary}")
                job.branch = self._place.branch
            except Exception as error:
                known = error if isinstance(error, KithnetError) else unexpected("Collecting", error)
                found.remarks.append(f"Its work could not be collected, and is left where it is: {known.message}")
        if self._resumed and found.diff and not job.place.in_place:
            found.remarks.append("The diff covers the whole conversation, its earlier jobs included.")
        if len(found.paths) > MAX_NAMED_FILES:
            found.remarks.append(f"{len(found.paths):,} files changed; the first {MAX_NAMED_FILES:,} are named.")
        done = job.model_copy(
            update={
                "status": status,
                "finished_at": time.time(),
                "changed_files": list(map(shown, found.paths[:MAX_NAMED_FILES])),
                "remarks": found.remarks,
            }
        )
        await self._records.save(done, output=output, diff=found.diff)
        self.job, self.finished = done, True
        self._set(status)

    async def _find_place(self) -> Worktree | InPlace:
        kind = InPlace if self.job.place.in_place else Worktree
        root = Path(self.job.place.root)
        if not self.job.place.in_place and not await asyncio.to_thread(root.is_dir):
            root = self._project.root  # The starter's worktree is gone, but the branch is the repository's.
        self._owners = tree = self._core.trees.at(root)
        self._place = await asyncio.to_thread(lambda: kind(self._core.home, tree, self.job.place))
        return self._place

    async def _to_the_end(self, blocking: Callable[[], T]) -> T:
        """A thread cannot be cancelled, so `_finish` waits for it before it looks at the folder."""
        self._setting_up = asyncio.ensure_future(asyncio.to_thread(blocking))
        try:
            result: T = await asyncio.shield(self._setting_up)
        except OSError as error:
            raise KithnetError(f"The job's folder could not be made: {error.strerror}.") from error
        return result

    def _set(self, status: Status) -> None:
        self.job.status = status
        self._core.changes.note("jobs")
        self.moved.set()
        self.moved = asyncio.Event()


def _denial(verdict: bool | None, what: str) -> str:
    return f"The owner denied {what}." if verdict is False else f"The owner did not approve {what} in time."


def _system_prompt(tree: Tree, job: Job) -> str:
    parts = [ROLE.format(name=job.project, where=IN_PLACE if job.place.in_place else IN_WORKTREE)]
    if job.place.in_place:  # It has no Glob to find them with.
        files = sorted(tree.listing().files, key=lambda path: path.count("/"))
        parts.append("\n".join(["# Files, the shallowest first", *fitting(map(shown, files), 20_000)]))
    return "\n\n".join([*parts, *project_instructions(tree)])
