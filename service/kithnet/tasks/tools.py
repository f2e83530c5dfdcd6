"""The task tools. The files are the truth, except for who filed one: that is kept in the store."""

import asyncio
import contextlib
import os
import time
from collections.abc import Iterator, Mapping
from datetime import datetime

from kithnet.budget import RESULT_CHARACTERS, fitting
from kithnet.core import Core
from kithnet.errors import Invalid, KithnetError, NotFound, Refused
from kithnet.grants import Caller, Permission
from kithnet.messages.bell import Bell
from kithnet.messages.inboxes import HERE
from kithnet.messages.ledger import Item, Ledger
from kithnet.messages.office import Office
from kithnet.messages.outbox import Outbox
from kithnet.names import fold
from kithnet.operations.table import (
    Call,
    Front,
    Request,
    Result,
    Visit,
    operation,
)
from kithnet.tasks.document import Status, compose, read_header, updated
from kithnet.tasks.filings import Filing, Filings, check_caps, long_gone
from kithnet.tasks.folder import PLACE, TaskFolder, readable
from kithnet.tasks.shapes import (
    Filed,
    FileTask,
    ListTasks,
    ReadTask,
    SubmitTask,
    Task,
    TaskBoard,
    Tasks,
    TaskText,
    UpdateTask,
    Waiting,
)
from kithnet.text import one_line, shown
from kithnet.validation import validated


class Tasking:
    def __init__(self, core: Core, office: Office, ledger: Ledger, outbox: Outbox, bell: Bell) -> None:
        self._core = core
        self._office = office
        self._ledger = ledger
        self._outbox = outbox
        self._bell = bell
        self._filings = Filings(core.store)
        self._writing = asyncio.Lock()

    @operation(Front.SESSION, read_only=False)
    async def submit_task(self, call: Call, request: SubmitTask) -> Result:
        target = await self._core.directory.resolve(request.project, call.caller, Permission.TASK)
        item = Item.of("task", call, target.device, str(target), request.title)
        depth = self._bell.next_depth(call.own_session())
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
        filings = dict(zip(trees, await asyncio.gather(*(self._filings.of(each.id) for each in trees)), strict=True))

        def read() -> Iterator[tuple[str, list[Task]]]:
            for project, tree in trees.items():
                with contextlib.suppress(KithnetError):  # Its own list says why.
                    if os.path.isdir(project.root / PLACE):
                        folder = TaskFolder(tree)
                        yield project.name, [_describe(folder, name, filings[project]) for name in folder.names()]

        return TaskBoard(projects=await asyncio.to_thread(lambda: dict(read())))

    @operation(Front.SESSION, needs=Permission.TASK)
    async def read_task(self, visit: Visit, request: ReadTask) -> TaskText:
        folder, filings, names = await self._open(visit)
        name = _meant(request.task, names)
        text = readable(await asyncio.to_thread(folder.read, name))
        return TaskText(about=await asyncio.to_thread(_describe, folder, name, filings), text=text)

    @operation(Front.SESSION, needs=Permission.TASK, read_only=False)
    async def update_task(self, visit: Visit, request: UpdateTask) -> Tasks:
        # Once the file is changed its requester must be told, whatever becomes of the caller.
        return await self._core.background.to_the_end(self._update(visit, request))

    async def _update(self, visit: Visit, request: UpdateTask) -> Tasks:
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
                await asyncio.to_thread(check_caps, folder, theirs)
                name = await asyncio.to_thread(folder.free_name, request.title, now, filings)
                filing = Filing(
                    name, device, caller.origin, caller.label, request.ref, caller.session, request.depth, time.time()
                )
                gone = await asyncio.to_thread(long_gone, folder, filings.values())
                await self._filings.add(visit.project.id, filing, forgetting=gone)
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
        return folder, await self._filings.of(visit.project.id)

    async def _open(self, visit: Visit) -> tuple[TaskFolder, dict[str, Filing], list[str]]:
        """With the tasks that the caller may see: without `read`, only its own."""
        folder, filings = await self._folder(visit)
        names = await asyncio.to_thread(folder.names)
        if Permission.READ not in self._core.grants.allowed(visit.caller, visit.project):
            names = [
                name for name in names if name in filings and filings[name].device == (visit.caller.device or HERE)
            ]
        return folder, filings, names


def _describe(folder: TaskFolder, name: str, filings: Mapping[str, Filing]) -> Task:
    requester = filings[name].requester if name in filings else None
    title, status, priority, remark = folder.header(name)
    return Task(task=shown(name), title=title, status=status, priority=priority, requester=requester, remark=remark)


def _meant(asked: str, names: list[str]) -> str:
    wanted = fold(asked).removeprefix(f"{PLACE}/").removesuffix(".md")
    spelled = {name: fold(shown(name)).removesuffix(".md") for name in names}
    meant = [name for name in names if spelled[name] == wanted] or [name for name in names if wanted in spelled[name]]
    if len(meant) == 1:
        return meant[0]
    if meant:
        raise Invalid(f'"{one_line(asked)}" fits several tasks.', f"Name one: {', '.join(map(shown, meant[:10]))}")
    raise NotFound(f'There is no task "{one_line(asked)}".', "list_tasks shows them.")
