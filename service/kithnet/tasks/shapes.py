"""What the task tools take and give."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field

from kithnet.messages.office import Depth, ItemId
from kithnet.operations.table import (
    Address,
    ProjectRequest,
    ProjectResult,
    Prose,
    Result,
)
from kithnet.tasks.document import Status, status_word
from kithnet.tasks.folder import PLACE
from kithnet.text import one_line
from kithnet.validation import matching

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
