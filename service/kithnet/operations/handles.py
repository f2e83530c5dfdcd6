"""Job handles: a slow call goes on in the background for a client that would time out."""

import asyncio
import secrets
import weakref
from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import Any, Literal

from pydantic import Field

from kithnet.background import Background
from kithnet.errors import KithnetError
from kithnet.operations.table import Call, Result
from kithnet.rpc import Report, ignore_progress, unexpected
from kithnet.settings import Config

KEPT_PER_SESSION = 50

Work = Callable[[Report], Awaitable[Result]]
Status = Literal["queued", "running", "needs_approval", "done", "failed", "cancelled", "interrupted"]


class JobStatus(Result):
    job_id: str
    status: Status
    output: str | None = None
    progress: str | None = None
    next: str | None = None
    news: str | None = None
    attached: list[dict[str, Any]] = Field(default=[], exclude=True)

    def attachments(self) -> list[dict[str, Any]]:
        return self.attached

    def render(self) -> str:
        return self.model_dump_json(exclude_none=True)

    def render_with(self, news: str) -> str:
        return self.model_copy(update={"news": news or None}).render()


class _Job:
    def __init__(self, work: Work, call: Call) -> None:
        self._listener: Report = ignore_progress
        self._progress = ""
        self._waiters: list[asyncio.Future[None]] = []
        self.task = call.background.spawn(self._run(work))
        self.task.add_done_callback(self._wake_waiters)

    @cached_property
    def id(self) -> str:
        return secrets.token_hex(4)

    async def _run(self, work: Work) -> Result | KithnetError:
        try:
            return await work(self._report)
        except KithnetError as error:
            return error
        except Exception as error:
            return unexpected("The job", error)

    async def _report(self, update: object) -> None:
        self._progress = str(update)
        await self._listener(update)

    async def wait(self, seconds: float, report: Report) -> None:
        """Not by `asyncio.wait`, whose bookkeeping every small hosted call would pay for."""
        if self.task.done():
            return
        loop = asyncio.get_running_loop()
        self._waiters.append(waiter := loop.create_future())
        timer, self._listener = loop.call_later(seconds, _wake, waiter), report
        try:
            await waiter
        finally:
            timer.cancel()
            self._waiters.remove(waiter)
            self._listener = ignore_progress

    def _wake_waiters(self, task: object) -> None:
        for waiter in self._waiters:
            _wake(waiter)

    def status(self) -> JobStatus:
        if not self.task.done():
            return JobStatus(
                job_id=self.id,
                status="queued" if self._progress.startswith("Queued") else "running",
                progress=self._progress or None,
                next="Call check_status with this job_id and wait_seconds=40.",
            )
        if self.task.cancelled():
            return JobStatus(job_id=self.id, status="cancelled")
        if isinstance(outcome := self.task.result(), KithnetError):
            return JobStatus(job_id=self.id, status="failed", output=str(outcome))
        status: Status = "failed" if outcome.is_failure() else "done"
        return JobStatus(job_id=self.id, status=status, output=outcome.render(), attached=outcome.attachments())


def _wake(waiter: asyncio.Future[None]) -> None:
    if not waiter.done():
        waiter.set_result(None)


class Handles:
    """A job belongs to the session that started it, and ends with that session."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._jobs: weakref.WeakKeyDictionary[Background, dict[str, _Job]] = weakref.WeakKeyDictionary()

    async def finish_or_hand_over(self, call: Call, work: Work) -> Result:
        if not call.times_out:
            return await work(call.report)
        job = _Job(work, call)
        try:
            await job.wait(self._config.current.handle_after, call.report)
        except asyncio.CancelledError:
            job.task.cancel()
            raise
        if job.task.done():
            if isinstance(outcome := job.task.result(), KithnetError):
                raise outcome
            return outcome
        jobs = self._jobs.setdefault(call.background, {})
        for old in [each for each in jobs.values() if each.task.done()][:-KEPT_PER_SESSION]:
            del jobs[old.id]
        jobs[job.id] = job
        return job.status()

    async def status(self, call: Call, job_id: str, wait_seconds: float) -> JobStatus | None:
        """None if the session has no such handle."""
        if job := self._jobs.get(call.background, {}).get(job_id):
            await job.wait(wait_seconds, call.report)
        return job.status() if job else None

    async def cancel(self, call: Call, job_id: str) -> JobStatus | None:
        if job := self._jobs.get(call.background, {}).get(job_id):
            job.task.cancel()
            await asyncio.wait([job.task])
        return job.status() if job else None
