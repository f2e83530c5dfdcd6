"""The task tools. The files are the truth, except for who filed one: that is kept in the store."""

import asyncio
import contextlib
import os
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, Field

from kithnet.budget import RESULT_CHARACTERS, fitting
from kithnet.core import Core
from kithnet.errors import Invalid, KithnetError, NotFound, Refused
from kithnet.grants import Caller, Permission
from kithnet.messages.bell import Bell
from kithnet.messages.inboxes import HERE
from kithnet.messages.ledger import Item, Ledger
from kithnet.messages.office import Depth, ItemId, Office
from kithnet.messages.outbox import Outbox
from kithnet.names import fold
from kithnet.operations.table import (
    Address,
    Call,
    Front,
    ProjectRequest,
    ProjectResult,
    Prose,
    Request,
    Result,
    Visit,
    operation,
)
from kithnet.tasks.document import Status, compose, read_header, status_word, updated
from kithnet.tasks.folder import PLACE, TaskFolder
from kithnet.text import one_line, shown
from kithnet.validation import matching, validated

MAX_OPEN_PER_CALLER = 100
# A caller may close its own tasks, so the cap on open ones alone would not keep it from filling the disk.
MAX_PER_DAY = 500
HEADER_BYTES = 20_000
_PRIORITY_WORDS = {"medium": "normal", "critical": "urgent"}
AnyStatus = Annotated[Status, BeforeValidator(status_word)]
Priority = Annotated[
    Literal["low", "normal", "high", "urgent"],
    BeforeValidator(lambda word: _PRIORITY_WORDS.get(str(word).lower(), str(word).lower())),
]


class SubmitTask(ProjectRequest):
    """File a task in a project, for its sessions to pick up. You get a message when its status changes."""

    title: str = Field(max_length=200, pattern=r"\S")
    description: Prose
    priority: Priority = "normal"

    def subject(self) -> str:
        return self.title


class FileTask(SubmitTask):
    ref: ItemId
    depth: Depth


class OwnProjectRequest(ProjectRequest):
    project: Address = ""


class ListTasks(OwnProjectRequest):
    """List a project's tasks; by default this session's."""

    status: AnyStatus | None = None


class ReadTask(OwnProjectRequest):
    """Read a task, by its name or a unique part of it."""

    task: str = Field(min_length=1, max_length=400)

    def subject(self) -> str:
        return self.task


class UpdateTask(ReadTask):
    """Set a task's status and append a note. Its requester is told."""

    status: AnyStatus
    note: Prose | Literal[""] = ""


class Filed(ProjectResult):
    task: Annotated[str, matching(r"[\w.-]{1,200}")]

    def render(self) -> str:
        return f"Filed in {self.source} as {PLACE}/{self.task}"


class Waiting(Result):
    device: str

    def render(self) -> str:
        return f"{self.device} is offline. The task is queued here and goes when it is back; you are told if it fails."


class Task(BaseModel):
    task: str
    title: str
    status: Status
    priority: str
    requester: str | None
    remark: str = ""

    def line(self) -> str:
        by = f"from {self.requester}" if self.requester else "written by hand"
        return one_line(f"{self.task}: {self.status} ({self.priority}, {by}) {self.title} {self.remark}", 700)


class Tasks(ProjectResult):
    tasks: list[Task]
    omitted: int = 0

    def body(self) -> str:
        return "\n".join(task.line() for task in self.tasks) or "No tasks."

    def note(self) -> str:
        return f"Cut to fit: {self.omitted:,} more. Filter by status." if self.omitted else ""


class TaskText(ProjectResult):
    about: Task
    text: str

    def body(self) -> str:
        return f"{self.about.line()}\n\n{self.text}".rstrip("\n")


class TaskBoard(Result):
    projects: dict[str, list[Task]]


class Filing(NamedTuple):
    name: str
    device: str
    origin: str | None
    requester: str
    ref: str
    author: int | None
    depth: int
    at: float


class Tasking:
    def __init__(self, core: Core, office: Office, ledger: Ledger, outbox: Outbox, bell: Bell) -> None:
        self._core = core
        self._office = office
        self._ledger = ledger
        self._outbox = outbox
        self._bell = bell
        self._writing = asyncio.Lock()

    @operation(Front.SESSION, read_only=False)
    async def submit_task(self, call: Call, request: SubmitTask) -> Result:
        target = await self._core.directory.resolve(request.project, call.caller, Permission.TASK)
        item, depth = (
            Item.of("task", call, target.device, str(target), request.title),
            self._bell.next_depth(call.own_session()),
        )
        filing = FileTask.model_validate(
            request.model_dump() | {"project": target.name, "ref": item.id, "depth": depth}
        )
        if target.device is None:
            item.state = "delivered"
            await self._ledger.record(item)
            return await self._core.dispatcher.visit(self._core.dispatcher.table["file_task"], filing, target, call)
        item.operation, item.arguments = "file_task", filing.model_dump_json()
        if (reply := await self._outbox.send(item, target.device)) is None:
            return Waiting(device=target.device.label)
        return validated(Filed, reply, "A malformed result").model_copy(update={"source": str(target)})

    @operation(needs=Permission.TASK)
    async def file_task(self, visit: Visit, request: FileTask) -> Filed:
        # A link that drops now brings the same task again, which must find this one whole.
        return await self._core.background.to_the_end(self._file(visit, request))

    @operation(Front.SESSION, needs=Permission.TASK)
    async def list_tasks(self, visit: Visit, request: ListTasks) -> Tasks:
        folder, filings, names = await self._open(visit)
        tasks = await asyncio.to_thread(lambda: [_describe(folder, name, filings) for name in names])
        tasks = [task for task in tasks if request.status in (None, task.status)]
        tasks.sort(key=lambda task: task.status is Status.DONE)
        count = len(fitting(task.line() for task in tasks))
        return Tasks(tasks=tasks[:count], omitted=len(tasks) - count)

    @operation(Front.OWNER)
    async def task_board(self, call: Call, request: Request) -> TaskBoard:
        """The tasks of every added project here. Unlike `list_tasks` on each, it leaves nothing in the log."""
        trees = {each: self._core.trees.at(each.root) for each in self._core.projects if each.state == "added"}
        filings: defaultdict[int, dict[str, Filing]] = defaultdict(dict)
        for project_id, *row in await self._core.store.execute(
            f"SELECT project, {', '.join(Filing._fields)} FROM tasks"
        ):
            filings[project_id][row[0]] = Filing(*row)

        def read() -> Iterator[tuple[str, list[Task]]]:
            for project, tree in trees.items():
                with contextlib.suppress(KithnetError):  # Its own list says why.
                    if os.path.isdir(project.root / PLACE):
                        folder = TaskFolder(tree)
                        yield project.name, [_describe(folder, name, filings[project.id]) for name in folder.names()]

        return TaskBoard(projects=await asyncio.to_thread(lambda: dict(read())))

    @operation(Front.SESSION, needs=Permission.TASK)
    async def read_task(self, visit: Visit, request: ReadTask) -> TaskText:
        folder, filings, names = await self._open(visit)
        name = _meant(request.task, names)
        text = _readable(await asyncio.to_thread(folder.read, name))
        return TaskText(about=await asyncio.to_thread(_describe, folder, name, filings), text=text)

    @operation(Front.SESSION, needs=Permission.TASK, read_only=False)
    async def update_task(self, visit: Visit, request: UpdateTask) -> Tasks:
        def update() -> Status:
            text, now = folder.read(name), datetime.now().astimezone()
            folder.replace(name, updated(text, status=request.status, note=request.note, author=caller.label, now=now))
            return read_header(text).status

        caller = visit.caller
        async with self._writing:
            folder, filings, names = await self._open(visit)
            name = _meant(request.task, names)
            before = await asyncio.to_thread(update)
        task, filing = await asyncio.to_thread(_describe, folder, name, filings), filings.get(name)
        if filing and before != task.status and self._is_owed_news(filing, visit):
            news = f'Task {task.task} ("{task.title}") is now {task.status}.\n{request.note[:RESULT_CHARACTERS]}'
            await self._office.answer(
                filing.device, filing.ref, kind="task", project=visit.project.name, body=news, depth=filing.depth + 1
            )
        return Tasks(tasks=[task])

    def _is_owed_news(self, filing: Filing, visit: Visit) -> bool:
        """Unless it made the change itself, or may no longer see the task."""
        changer = visit.caller.device or HERE, visit.caller.origin, visit.caller.session
        requester = Caller.stored(filing.requester, filing.device, filing.origin, self._core.projects)
        may_see = Permission.TASK in self._core.grants.allowed(requester, visit.project)
        return may_see and (filing.device, filing.origin, filing.author) != changer

    async def _file(self, visit: Visit, request: FileTask) -> Filed:
        caller, device, now = visit.caller, visit.caller.device or HERE, datetime.now().astimezone()
        async with self._writing:
            folder, filings = await self._folder(visit)
            theirs = [filing for filing in filings.values() if filing.device == device]
            name = next((filing.name for filing in theirs if filing.ref == request.ref), None)
            is_new = name is None
            if name is None:
                await asyncio.to_thread(_check_caps, folder, theirs)
                name = await asyncio.to_thread(folder.free_name, request.title, now, filings)
                filing = Filing(
                    name, device, caller.origin, caller.label, request.ref, caller.session, request.depth, time.time()
                )
                await self._core.store.execute(
                    "INSERT INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", visit.project.id, *filing
                )
            fields = request.model_dump(include={"title", "description", "priority"})
            await asyncio.to_thread(folder.create, name, compose(**fields, requester=caller.label, now=now))
        if is_new:
            self._core.activity.record(
                "attention", request.title, caller=caller.label, operation="tasks", project=visit.project.name
            )
        news = f'New task {name} ({request.priority}): "{one_line(request.title)}". read_task has the rest.'
        with contextlib.suppress(Refused):  # A full inbox: the task itself is filed.
            await self._office.notify_project(caller, visit.project.id, ref=request.ref, body=news, depth=request.depth)
        return Filed(task=name)

    async def _folder(self, visit: Visit) -> tuple[TaskFolder, dict[str, Filing]]:
        """The main checkout's, also for a session in a worktree."""
        folder = await asyncio.to_thread(TaskFolder, self._core.trees.at(visit.project.root))
        sql = f"SELECT {', '.join(Filing._fields)} FROM tasks WHERE project = ?"
        return folder, {row["name"]: Filing(*row) for row in await self._core.store.execute(sql, visit.project.id)}

    async def _open(self, visit: Visit) -> tuple[TaskFolder, dict[str, Filing], list[str]]:
        """With the tasks that the caller may see: without `read`, only its own."""
        folder, filings = await self._folder(visit)
        names = await asyncio.to_thread(folder.names)
        if Permission.READ not in self._core.grants.allowed(visit.caller, visit.project):
            names = [
                name for name in names if name in filings and filings[name].device == (visit.caller.device or HERE)
            ]
        return folder, filings, names


def _check_caps(folder: TaskFolder, theirs: list[Filing]) -> None:
    if sum(filing.at > time.time() - 86400 for filing in theirs) >= MAX_PER_DAY:
        raise Refused(f"You have filed {MAX_PER_DAY} tasks here in a day, which is the limit.")
    names = (
        {filing.name for filing in theirs}.intersection(folder.names()) if len(theirs) >= MAX_OPEN_PER_CALLER else ()
    )
    if sum(_describe(folder, name, {}).status != Status.DONE for name in names) >= MAX_OPEN_PER_CALLER:
        raise Refused(
            f"You have {MAX_OPEN_PER_CALLER} unfinished tasks here, which is the limit.",
            "Wait for some to be done, or close those that are no longer needed with update_task.",
        )


def _describe(folder: TaskFolder, name: str, filings: Mapping[str, Filing]) -> Task:
    requester = filings[name].requester if name in filings else None
    try:
        title, status, priority, unknown = read_header(_readable(folder.read(name, HEADER_BYTES)))
        remark = f'[its status reads "{unknown}", which is none of {", ".join(Status)}]' if unknown else ""
    except KithnetError as error:
        title, status, priority, remark = "", Status.OPEN, "normal", f"[{error.message}]"
    return Task(task=shown(name), title=title, status=status, priority=priority, requester=requester, remark=remark)


def _readable(text: str) -> str:
    return text.encode(errors="surrogateescape").decode("utf-8-sig", "replace").replace("\r\n", "\n")


def _meant(asked: str, names: list[str]) -> str:
    wanted = fold(asked).removeprefix(f"{PLACE}/").removesuffix(".md")
    spelled = {name: fold(shown(name)).removesuffix(".md") for name in names}
    meant = [name for name in names if spelled[name] == wanted] or [name for name in names if wanted in spelled[name]]
    if len(meant) == 1:
        return meant[0]
    if meant:
        raise Invalid(f'"{one_line(asked)}" fits several tasks.', f"Name one: {', '.join(map(shown, meant[:10]))}")
    raise NotFound(f'There is no task "{one_line(asked)}".', "list_tasks shows them.")
