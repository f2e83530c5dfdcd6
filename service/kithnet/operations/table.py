"""Operations, declared once. MCP tools, the link and the control API are fronts over this table."""

import inspect
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_type_hints

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

from kithnet.background import Background
from kithnet.errors import KithnetError, NotFound
from kithnet.grants import Caller, Permission
from kithnet.projects import Project
from kithnet.rpc import Report
from kithnet.sessions import Session
from kithnet.settings import Settings
from kithnet.text import framed, one_line
from kithnet.validation import validated

MAX_PROSE_BYTES = 1 << 20
LONGEST_WAIT_SECONDS = 1500.0  # Claude Code ends a call that has been silent for half an hour.
Handler = Callable[..., Awaitable[Any]]
H = TypeVar("H", bound=Handler)


class Front(Enum):
    OWNER = auto()  # The control API: command line, tray and panel. It may also use every tool.
    SESSION = auto()  # An AI client's MCP session.
    AGENT = auto()  # The confined agent that answers a question.
    LINK = auto()  # Another device.


def _within_limit(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty")
    if len(text) > MAX_PROSE_BYTES or len(text.encode()) > MAX_PROSE_BYTES:
        raise ValueError("is over the limit of 1 MB")
    return text


Prose = Annotated[str, AfterValidator(_within_limit)]
Address = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)]
FilePath = Annotated[str, Field(max_length=4096)]


class Request(BaseModel):
    """A tool's description is its request's docstring."""

    model_config = ConfigDict(extra="forbid")

    def subject(self) -> str:
        """What the activity log shows: the path, pattern or question."""
        return ""


class ProjectRequest(Request):
    project: Address


class Result(BaseModel):
    def render(self) -> str:
        """The text that a model reads."""
        return self.model_dump_json()

    def render_with(self, news: str) -> str:
        """With a line of Kithnet's own for the session, such as that it has mail."""
        return f"{self.render()}\n{news}" if news else self.render()

    def attachments(self) -> list[dict[str, Any]]:
        """MCP content blocks that go with the text, such as images."""
        return []

    def is_failure(self) -> bool:
        return False


class ProjectResult(Result):
    """What a project gave. `source` is set on the asking side, whatever the other side claims."""

    source: str = ""

    def body(self) -> str:
        raise NotImplementedError

    def note(self) -> str:
        """Kithnet's own words after the frame, so never made from the project's text."""
        return ""

    def render(self) -> str:
        return f"{framed(self.source, self.body())}\n{self.note()}".rstrip()


@dataclass(slots=True)
class Call:
    caller: Caller
    report: Report
    background: Background  # Ends with the caller's connection.
    times_out: bool = False  # The client gives up on a long call.
    client: str = ""  # The AI client's name for itself.
    by_owner: bool = False  # Through the control API.
    session: Session | KithnetError | None = None  # An error says why the client could not be given one.
    on_delivery: Callable[[bool], object] | None = None  # Set by a handler, to learn if its result arrived.

    def own_session(self) -> Session:
        if isinstance(self.session, Session):
            return self.session
        raise self.session or NotFound("This call comes from no session.")

    def longest_wait(self, settings: Settings) -> float:
        return settings.handle_after if self.times_out else LONGEST_WAIT_SECONDS


@dataclass(slots=True)
class Visit:
    """A call on one of this device's projects, by a caller that has been let in."""

    caller: Caller
    report: Report
    project: Project
    root: Path
    cost_usd: float | None = None
    remark: str = ""  # For the activity log.


@dataclass(frozen=True)
class Operation:
    """With `needs`, the handler takes a `Visit` and runs on the project's device; else a `Call`, here."""

    name: str
    request: type[Request]
    result: Any
    handler: Handler
    fronts: frozenset[Front]
    needs: Permission | None
    read_only: bool

    def parse(self, arguments: dict[str, Any]) -> Request:
        given = {name: value for name, value in arguments.items() if value is not None}
        return validated(self.request, given, "Invalid arguments")


def operation(*fronts: Front, needs: Permission | None = None, read_only: bool = True) -> Callable[[H], H]:
    """Declare a method as an operation. One that needs a permission is also served over the link."""

    def declare(handler: H) -> H:
        implied = [Front.OWNER] * (Front.SESSION in fronts) + [Front.LINK] * (needs is not None)
        handler.__dict__["declared"] = frozenset([*fronts, *implied]), needs, read_only
        return handler

    return declare


class Table:
    def __init__(self) -> None:
        self._operations: dict[str, Operation] = {}

    def register(self, *capabilities: object) -> None:
        for capability in capabilities:
            for name, member in vars(type(capability)).items():
                if inspect.isfunction(member) and "declared" in vars(member):
                    assert name not in self._operations, name
                    types, handler = get_type_hints(member), getattr(capability, name)
                    self._operations[name] = Operation(
                        name, types["request"], types["return"], handler, *vars(member)["declared"]
                    )

    def __getitem__(self, name: str) -> Operation:
        return self._operations[name]

    def on(self, front: Front) -> Iterator[Operation]:
        return (each for each in self._operations.values() if front in each.fronts)

    def find(self, front: Front, name: str) -> Operation:
        found = self._operations.get(name)
        if found is None or front not in found.fronts:
            advice = (
                "The two sides may run different versions of Kithnet." if front in (Front.LINK, Front.OWNER) else ""
            )
            raise NotFound(f'There is no operation "{one_line(name, 80)}" here.', advice)
        return found
