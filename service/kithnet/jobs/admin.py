"""The owner's view of the jobs here, and their answers to what a job asks."""

import os

from pydantic import BaseModel, Field

from kithnet.core import Core
from kithnet.jobs.approvals import Allowed, Approval
from kithnet.jobs.record import ACTIVE
from kithnet.jobs.workshop import Workshop
from kithnet.jobs.worktree import worktree_folder
from kithnet.operations.table import Call, Front, Request, Result, operation


class ListJobs(Request):
    count: int = Field(20, ge=0, le=10_000)


class AnswerApproval(Request):
    id: str
    allow: bool
    always: bool = False


class Disallow(Request):
    id: int


class JobLine(BaseModel):
    job_id: str
    status: str
    project: str
    caller: str
    summary: str
    progress: str
    created_at: float
    cost_usd: float | None
    branch: str | None
    session_id: str
    kept_folder: str | None


class Jobs(Result):
    jobs: list[JobLine]
    approvals: list[Approval]
    allowed: list[Allowed]


class Answered(Result):
    approval: Approval


class JobAdmin:
    def __init__(self, core: Core, workshop: Workshop) -> None:
        self._core = core
        self._workshop = workshop

    @operation(Front.OWNER)
    async def jobs(self, call: Call, request: ListJobs) -> Jobs:
        lines = []
        for stored in await self._workshop.records.latest(request.count):
            work = self._workshop.active.get(stored.id)
            job = work.job if work else stored
            fields = job.model_dump(include=set(JobLine.model_fields))
            progress = work.progress if work and job.status in ACTIVE else ""
            folder = worktree_folder(self._core.home, job.place)
            kept = str(folder) if job.status not in ACTIVE and os.path.lexists(folder) else None  # noqa: ASYNC240
            lines.append(JobLine(job_id=job.id, caller=job.starter, progress=progress, kept_folder=kept, **fields))
        approvals = self._workshop.approvals
        return Jobs(jobs=lines, approvals=approvals.pending(), allowed=await approvals.allow_list())

    @operation(Front.OWNER)
    async def watch_approvals(self, call: Call, request: Request) -> Result:
        """Reports all that are waiting, now and at each change, until it is cancelled."""
        while True:
            moved = self._workshop.approvals.moved
            await call.report({"approvals": self._workshop.approvals.pending()})
            await moved.wait()

    @operation(Front.OWNER)
    async def answer_approval(self, call: Call, request: AnswerApproval) -> Answered:
        answered = self._workshop.approvals.answer(request.id, allow=request.allow, always=request.always)
        return Answered(approval=await answered)

    @operation(Front.OWNER)
    async def disallow(self, call: Call, request: Disallow) -> Result:
        await self._workshop.approvals.disallow(request.id)
        return Result()
