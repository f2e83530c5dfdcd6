"""The job tools, on the starter's side."""

import asyncio
import dataclasses
import hashlib
import time

from pydantic import Field

from kithnet.core import Core
from kithnet.devices import Device
from kithnet.errors import KithnetError, Unavailable
from kithnet.grants import Permission
from kithnet.jobs.record import Report
from kithnet.jobs.workshop import AboutJob, StartJob
from kithnet.messages.bell import Bell
from kithnet.messages.inboxes import HERE
from kithnet.messages.ledger import Item, Ledger
from kithnet.operations.handles import Handles, JobStatus
from kithnet.operations.table import Address, Call, Front, Prose, Request, operation
from kithnet.text import one_line
from kithnet.validation import validated

RETRY_SECONDS = 15.0
_NEXT = {
    "queued": "You get a message when it ends. check_status with wait_seconds waits for that.",
    "needs_approval": "The project's owner must answer: kithnet jobs, on that machine. Tell the user.",
}


class RunClaudeCode(Request):
    """Start a Claude Code job that edits a project, in a git worktree unless in_place. Returns a job_id at
    once. A finished job's session_id continues its conversation."""

    prompt: Prose
    project: Address = ""
    session_id: str | None = Field(None, max_length=100)
    in_place: bool = False


class CancelJob(Request):
    """Stop a job that you started."""

    job_id: Address


class CheckStatus(CancelJob):
    """Get a job's status, and once it has ended its output and diff. wait_seconds waits for that."""

    wait_seconds: float = Field(0, ge=0)


class JobTools:
    def __init__(self, core: Core, handles: Handles, ledger: Ledger, bell: Bell) -> None:
        self._bell = bell
        self._core = core
        self._handles = handles
        self._ledger = ledger

    @operation(Front.SESSION, read_only=False)
    async def run_claude_code(self, call: Call, request: RunClaudeCode) -> Report:
        target = await self._core.directory.resolve(request.project, call.caller, Permission.RUN)
        if target.device:
            await self._core.links.reach(target.device)
        device = target.device.fingerprint if target.device else HERE
        # The same request as one whose outcome is unknown gets the same id, and so starts no second job.
        starter = call.caller.device or call.caller.origin
        digest = hashlib.sha256(f"{starter} {target.name} {request.model_dump_json()}".encode()).hexdigest()
        item = await self._ledger.unconfirmed(device, digest)
        if item is None:
            item = Item.of("job", call, target.device, str(target), digest)
            item.state = "unconfirmed"
            await self._ledger.record(item)
        start = StartJob.model_validate(
            request.model_dump()
            | {"project": target.name, "id": item.id, "depth": self._bell.next_depth(call.own_session())}
        )
        try:
            report = await self._start(call, start, target.device)
        except Unavailable as error:
            if target.device and not self._core.links.online(target.device):
                raise Unavailable(
                    f"{error.message} Job {item.id}@{target.device.label} may have started.",
                    "When the device is back, make the same call again: it will not start a second job.",
                ) from None
            self._ledger.note_state(item.id, "refused")
            raise
        except KithnetError:
            self._ledger.note_state(item.id, "refused")
            raise
        self._ledger.note_state(item.id, "delivered")
        return report

    @operation(Front.SESSION)
    async def check_status(self, call: Call, request: CheckStatus) -> JobStatus:
        seconds = min(request.wait_seconds, call.longest_wait(self._core.config.current))
        handle = await self._handles.status(call, request.job_id, seconds)
        return handle or await self._about(call, "job_status", request.job_id, seconds)

    @operation(Front.SESSION, read_only=False)
    async def cancel_job(self, call: Call, request: CancelJob) -> JobStatus:
        return await self._handles.cancel(call, request.job_id) or await self._about(
            call, "stop_job", request.job_id, 0
        )

    async def _start(self, call: Call, start: StartJob, device: Device | None) -> Report:
        deadline = time.monotonic() + RETRY_SECONDS
        while True:
            channel = self._core.links.state(device.fingerprint).channel if device else None
            try:
                return await self._there(call, device, "start_job", start)
            except Unavailable:
                same_link = device is None or (
                    channel and self._core.links.state(device.fingerprint).channel is channel
                )
                if same_link or time.monotonic() > deadline:
                    raise
                await asyncio.sleep(0.25)

    async def _about(self, call: Call, operation: str, job_id: str, seconds: float) -> Report:
        name, at, place = job_id.partition("@")
        sent = await self._ledger.find_anywhere(name) if call.caller.may_travel else None
        # The message that a job has ended names it without its device.
        device = (
            self._core.directory.device(place, call.caller)
            if at
            else self._core.devices.get(sent.device if sent else HERE)
        )
        if call.by_owner and sent:  # The owner follows a job from any folder.
            call = dataclasses.replace(call, caller=dataclasses.replace(call.caller, origin=sent.origin))
        return await self._there(call, device, operation, AboutJob(id=name[:100], wait_seconds=seconds))

    async def _there(self, call: Call, device: Device | None, operation: str, request: Request) -> Report:
        async def progress(update: object) -> None:
            await call.report(one_line(str(update)))

        if device is None:
            report: Report = await self._core.dispatcher.table[operation].handler(call, request)
        else:
            reply = await self._core.links.call(device, operation, request, origin=call.caller.origin, report=progress)
            report = validated(Report, reply, f"{device.label} sent a malformed result")
            report.job_id = f"{one_line(report.job_id, 20)}@{device.label}"
            report.project = f"{one_line(report.project, 64)}@{device.label}"
        report.next = _NEXT.get("queued" if report.status == "running" else report.status)
        return report
