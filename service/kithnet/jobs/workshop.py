"""The jobs on this device: who may start, see and stop one."""

import asyncio
import contextlib
import time
import uuid
import weakref

from pydantic import Field

from kithnet.background import wait_for_event
from kithnet.claude.runner import Runner
from kithnet.connectors import Connector
from kithnet.core import Core
from kithnet.errors import Invalid, NotFound, Refused, Unavailable
from kithnet.grants import SEEN_DEFAULT, Caller, Permission
from kithnet.jobs.approvals import Approvals
from kithnet.jobs.record import ACTIVE, Job, Place, Records, Report
from kithnet.jobs.snapshots import checkout_of
from kithnet.jobs.work import Work
from kithnet.jobs.worktree import not_a_repository
from kithnet.messages.inboxes import HERE
from kithnet.messages.office import Depth, ItemId, Office
from kithnet.operations.table import LONGEST_WAIT_SECONDS, Address, Call, Front, Prose, Request, operation
from kithnet.projects import Project
from kithnet.text import one_line

MAX_ACTIVE_PER_DEVICE = 20


class StartJob(Request):
    id: ItemId  # Chosen by the starter, so that a request repeated after a drop is known again.
    project: Address
    prompt: Prose
    session_id: str | None = Field(default=None, max_length=100)
    in_place: bool = False
    depth: Depth


class AboutJob(Request):
    id: str = Field(max_length=100)
    wait_seconds: float = Field(default=0, ge=0)


class Workshop:
    def __init__(self, core: Core, runner: Runner, office: Office) -> None:
        self.records = Records(core.store)
        self.approvals = Approvals(core)
        self.active: dict[str, Work] = {}
        self._core = core
        self._runner = runner
        self._office = office
        self._starting = asyncio.Lock()
        self._in_place_turns: weakref.WeakValueDictionary[str, asyncio.Lock] = weakref.WeakValueDictionary()
        core.grants.changed.listen(self._stop_revoked)
        core.connectors.on_handover.append(lambda connector: core.background.spawn(self._stop_all_of(connector)))

    async def recover(self) -> None:
        for job in await self.records.unsettled():
            project = self._core.projects.even_if_removed(job.project_id)
            work = self.active[job.id] = Work(self._core, self.records, self.approvals, job, project)
            self._core.background.spawn(self._see_through(work, None))

    @operation(Front.LINK)
    async def start_job(self, call: Call, request: StartJob) -> Report:
        # Once stored, a job must also be set going, whatever becomes of the caller.
        try:
            job = await self._core.background.to_the_end(self._start(call, request))
        except Refused as refusal:
            self._core.activity.record(
                "refusal",
                request.prompt,
                caller=call.caller.label,
                operation="run",
                project=request.project,
                outcome=refusal.message,
            )
            raise
        return await self._report(call, job)

    @operation(Front.LINK)
    async def job_status(self, call: Call, request: AboutJob) -> Report:
        job = await self._visible(call, request.id)
        deadline = time.monotonic() + min(request.wait_seconds, LONGEST_WAIT_SECONDS)
        was_waiting, told = job.status == "needs_approval", ""
        while (work := self.active.get(job.id)) and not work.finished and (left := deadline - time.monotonic()) > 0:
            moved, waiting = work.moved, work.job.status == "needs_approval"
            if waiting and not was_waiting:
                break
            was_waiting = waiting
            if work.progress and work.progress != told:
                await call.report(told := work.progress)
            await wait_for_event(moved, left)
        return await self._report(call, await self._visible(call, request.id))

    @operation(Front.LINK)
    async def stop_job(self, call: Call, request: AboutJob) -> Report:
        job = await self._visible(call, request.id)
        if work := self.active.get(job.id):
            work.stop(f"Cancelled by {'its owner' if call.by_owner else call.caller.label}.")
            while not work.finished and await wait_for_event(work.moved, 30):
                pass
        return await self._report(call, await self._visible(call, request.id))

    async def _start(self, call: Call, request: StartJob) -> Job:
        async with self._starting:
            known = await self.records.get(request.id)
            return await (self._visible(call, request.id) if known else self._start_new(call, request))

    async def _start_new(self, call: Call, request: StartJob) -> Job:
        caller = call.caller
        project = self._admit(caller, request.project, by_owner=call.by_owner)
        earlier = await self._conversation(call, project, request.session_id) if request.session_id else None
        place = (
            earlier.place
            if earlier
            else Place(key=request.id, in_place=request.in_place, root=str(caller.root_of(project)))
        )
        if earlier and request.in_place and not place.in_place:
            raise Invalid(
                "That conversation works in a worktree, and goes on there.", "Leave out in_place or session_id."
            )
        if not place.in_place and not await asyncio.to_thread(checkout_of, self._core.trees.at(project.root)):
            raise not_a_repository()
        if sum(work.job.device == caller.device for work in self.active.values()) >= MAX_ACTIVE_PER_DEVICE:
            raise Unavailable(f"{MAX_ACTIVE_PER_DEVICE} of your jobs are under way, which is the limit.")
        job = Job(
            id=request.id,
            project_id=project.id,
            project=project.name,
            device=caller.device,
            origin=caller.origin,
            starter=caller.label,
            approved=call.by_owner,
            summary=one_line(request.prompt, 100),
            depth=request.depth,
            place=place,
            session_id=earlier.session_id if earlier else str(uuid.uuid4()),
            session_began=earlier.session_began if earlier else False,
            session_cost_usd=earlier.session_cost_usd if earlier else 0,
            status="queued" if call.by_owner or self._permitted(caller, project, place) else "needs_approval",
            by_owner=call.by_owner,
        )
        await self.records.save(job)
        work = self.active[job.id] = Work(self._core, self.records, self.approvals, job, project)
        self._core.background.spawn(self._see_through(work, request.prompt))
        await self._stop_revoked()  # In case its grant ended while it was being stored.
        return job

    async def _conversation(self, call: Call, project: Project, session_id: str) -> Job:
        earlier = await self.records.last_of_session(session_id)
        if earlier is None or earlier.project_id != project.id or not _is_theirs(call, earlier):
            raise NotFound(f'You have run no job with the session_id "{one_line(session_id)}" in this project.')
        if earlier.status in ACTIVE:
            raise Invalid(f"That conversation is still at work, as job {earlier.id}.", "Wait for it, or cancel it.")
        return earlier

    def _admit(self, caller: Caller, name: str, *, by_owner: bool) -> Project:
        """One's own sessions may put a job to the owner, on any project that is open to them."""
        project = self._core.projects.named(name) if by_owner else self._core.projects.find(name)
        if project and self._core.grants.is_own(caller):
            self._core.gate.admit_device(caller)
            if by_owner or self._core.grants.allowed(caller, project) - SEEN_DEFAULT:
                return project
            if project.state == "seen":
                return self._core.gate.admit(caller, name, Permission.READ)
        return self._core.gate.admit(caller, name, Permission.RUN)

    def _permitted(self, caller: Caller, project: Project, place: Place) -> bool:
        needed = {Permission.RUN, Permission.IN_PLACE} if place.in_place else {Permission.RUN}
        return needed <= self._core.grants.allowed(caller, project)

    async def _stop_revoked(self) -> None:
        for work in self.active.values():
            job, project = work.job, self._core.projects.get(work.job.project_id)
            caller = job.caller(self._core.projects)
            try:
                if project is None:
                    raise Refused("The project was removed.")
                self._admit(caller, project.name, by_owner=job.by_owner)
                if not (job.approved or work.awaits_start or self._permitted(caller, project, job.place)):
                    raise Refused("The permission that it started with has ended.")
            except Refused as refusal:
                work.stop(f"Access ended during the job. {refusal.message}")

    async def _stop_all_of(self, connector: Connector) -> None:
        async with self._starting:  # Behind any that its last holder has just asked for.
            for work in self.active.values():
                if work.job.device == connector.key:
                    work.stop("Access ended during the job. The connector's token was replaced.")

    async def _see_through(self, work: Work, prompt: str | None) -> None:
        try:
            if prompt is not None:
                turn = self._in_place_turns.setdefault(work.job.place.root, asyncio.Lock())
                await work.perform(self._runner, prompt, turn)
            elif work.job.status in ACTIVE:
                await work.recover()
            job = work.job
            self._core.activity.record(
                "call",
                job.summary,
                caller=job.starter,
                operation="run",
                project=job.project,
                outcome=job.status,
                duration_ms=round(((job.finished_at or job.created_at) - job.created_at) * 1000),
                cost_usd=job.cost_usd,
            )
            if not job.by_owner:
                news = f'Job {job.id} ("{job.summary}") has ended: {job.status}. check_status has its result.'
                await self._office.answer(
                    job.device or HERE, job.id, kind="job", project=job.project, body=news, depth=job.depth + 1
                )
            job.settled = True
            with contextlib.suppress(Unavailable):
                await self.records.save(job)
                await self.records.prune()
        finally:
            del self.active[work.job.id]

    async def _visible(self, call: Call, job_id: str) -> Job:
        self._core.gate.admit_device(call.caller)
        job = self.active[job_id].job if job_id in self.active else await self.records.get(job_id)
        if job is None or not _is_theirs(call, job):
            raise NotFound(
                f'You have no job "{one_line(job_id, 80)}".',
                "A job is seen only from the project that started it. A question ends with its session.",
            )
        return job

    async def _report(self, call: Call, job: Job) -> Report:
        report = Report(job_id=job.id, status=job.status, project=job.project, session_id=job.session_id)
        if job.status in ACTIVE:
            work = self.active.get(job.id)
            report.progress = (work.progress if work else "") or None
            return report
        try:
            project = self._core.projects.even_if_removed(job.project_id)
            if not call.by_owner:
                self._admit(call.caller, project.name, by_owner=False)
        except Refused:
            return report.model_copy(update={"output": "The project is no longer shared with you for jobs."})
        report.output, report.diff = await self.records.texts(job.id)
        fields = job.model_dump(include={"exit_code", "cost_usd", "branch", "changed_files"})
        return report.model_copy(update=fields | {"remarks": job.remarks or None})


def _is_theirs(call: Call, job: Job) -> bool:
    return call.by_owner or (not job.by_owner and (job.device, job.origin) == (call.caller.device, call.caller.origin))
