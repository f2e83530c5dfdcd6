"""Questions for the owner: may this job start, and may it run this command?"""

import asyncio
import time
from typing import Literal

from pydantic import BaseModel

from kithnet.core import Core
from kithnet.errors import Invalid, NotFound
from kithnet.jobs.record import Job
from kithnet.messages.ledger import new_id
from kithnet.names import LOCAL, fold
from kithnet.text import one_line

WARNINGS = {
    "start": "The job can read the project's visible files and edit a copy. You are asked before each command.",
    "in_place": "The job edits the project's own folder, not a copy. You are asked before each command.",
    "command": "It runs as you, {where}. Project code that it runs has your full access, and the job can edit that.",
}
WHERE = {False: "in the job's copy", True: "IN THE PROJECT'S OWN FOLDER"}


class Approval(BaseModel):
    id: str
    job_id: str
    kind: Literal["start", "in_place", "command"]
    caller: str
    project: str
    text: str  # The whole prompt or command.
    warning: str
    expires_at: float


class Allowed(BaseModel):
    id: int
    caller: str
    project: str
    command: str
    in_place: bool


class Approvals:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._pending: dict[str, tuple[Approval, Job, asyncio.Future[bool]]] = {}
        self.moved = asyncio.Event()

    def pending(self) -> list[Approval]:
        return [approval for approval, _, answer in self._pending.values() if not answer.done()]

    async def ask(self, job: Job, kind: Literal["start", "in_place", "command"], text: str) -> bool | None:
        """None if nobody answered in time, which counts as denied."""
        seconds = self._core.config.current.approval_timeout
        approval = Approval(
            id=new_id()[:6],
            job_id=job.id,
            kind=kind,
            caller=job.starter,
            project=job.project,
            text=text,
            warning=WARNINGS[kind].format(where=WHERE[job.place.in_place]),
            expires_at=time.time() + seconds,
        )
        answer: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._pending[approval.id] = approval, job, answer
        wish = "to run a command" if kind == "command" else "to start a job"
        self._core.activity.record(
            "attention",
            f"asks {wish}",
            caller=job.starter,
            operation="approve",
            project=job.project,
            outcome="See: kithnet jobs",
        )
        self._move()
        try:
            await asyncio.wait([answer], timeout=seconds)
        finally:
            del self._pending[approval.id]
            self._move()
        return answer.result() if answer.done() else None

    async def answer(self, wanted: str, *, allow: bool, always: bool) -> Approval:
        """By the approval's own id, which cannot come to mean a later command; or by its job's."""
        meant = [each for each in self.pending() if wanted in (each.id, each.job_id)]
        if not meant:
            raise NotFound(f'Nothing with the id "{one_line(wanted)}" is waiting for approval.', "See: kithnet jobs")
        if meant[1:]:
            raise Invalid("That job has several commands waiting.", "Give the id of one; kithnet jobs shows them.")
        approval, job, answer = self._pending[meant[0].id]
        if always and approval.kind != "command":
            raise Invalid(
                "--always is for commands.", "To let a caller start jobs unasked, share the project with run."
            )
        if always:
            await self._core.store.execute(
                "INSERT OR IGNORE INTO commands VALUES (NULL, ?, ?, ?, ?, ?)", *_key(job), approval.text
            )
        if not answer.done():
            answer.set_result(allow)
        verdict = "denied" if not allow else "approved for good" if always else "approved"
        self._core.activity.record(
            "owner", f"{verdict}: {approval.text[:600]}", caller=job.starter, project=job.project
        )
        return approval

    async def is_allowed(self, job: Job, command: str) -> bool:
        """Only the very same text. With no parsing, no `;`, `&&` or `$()` can add to an allowed command."""
        sql = "SELECT 1 FROM commands WHERE project = ? AND caller = ? AND origin = ? AND in_place = ? AND command = ?"
        return bool(await self._core.store.execute(sql, *_key(job), command))

    async def allow_list(self) -> list[Allowed]:
        allowed = []
        for row in await self._core.store.execute("SELECT * FROM commands"):
            device, project = self._core.grants.party(row["caller"]), self._core.projects.get(row["project"])
            caller = "@".join(filter(None, [row["origin"], device.label if device else LOCAL]))
            allowed.append(
                Allowed(
                    id=row["id"],
                    caller=caller,
                    project=project.name if project else "",
                    command=row["command"],
                    in_place=row["in_place"],
                )
            )
        return allowed

    async def disallow(self, number: int) -> None:
        if not any(each.id == number for each in await self.allow_list()):
            raise NotFound(f"No allowed command has the number {number}.", "See: kithnet jobs --allowed")
        await self._core.store.execute("DELETE FROM commands WHERE id = ?", number)

    def _move(self) -> None:
        self._core.changes.note("approvals", "jobs")
        self.moved.set()
        self.moved = asyncio.Event()


def _key(job: Job) -> tuple[int, str, str, bool]:
    return job.project_id, job.device or LOCAL, fold(job.origin or ""), job.place.in_place
