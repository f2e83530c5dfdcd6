"""All that the icon and the menu are drawn from, as one value."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from kithnet.control import Json
from kithnet.errors import KithnetError
from kithnet.text import counted
from kithnet_app.tray.notices import Notice


class Look(StrEnum):
    IDLE = "idle"
    LINKED = "linked"
    WORKING = "working"
    NEEDS_YOU = "needs-you"
    PAUSED = "paused"
    FAULT = "fault"


class Invitation(NamedTuple):
    code: str
    until: float
    addresses: list[str]


@dataclass(frozen=True)
class Picture:
    status: Json = None  # None while no hub answers.
    failure: KithnetError | None = None  # Why none does.
    devices: tuple[Json, ...] = ()
    projects: tuple[Json, ...] = ()
    approvals: tuple[Json, ...] = ()
    held: int = 0
    web: Json = None
    at_login: bool = False
    invitation: Invitation | None = None
    notices: tuple[Notice, ...] = ()

    @property
    def fault(self) -> KithnetError | None:
        if self.status is None:
            return self.failure
        fault = self.status["fault"] or (self.web and self.web["fault"])
        return KithnetError.from_wire(**fault) if fault else None

    @property
    def seen(self) -> dict[str, Json]:
        return {project["name"]: project for project in self.projects if project["state"] == "seen"}

    @property
    def open_notices(self) -> list[Notice]:
        return [notice for notice in self.notices if self._is_open(notice)]

    def summary(self) -> tuple[Look, str]:
        """The most pressing thing, as an icon and in words."""
        if self.status is None:
            return (Look.FAULT, "Not running") if self.failure else (Look.IDLE, "Starting…")
        if waiting := len(self.approvals) + len(self.open_notices):
            return Look.NEEDS_YOU, f"{counted(waiting, 'thing needs', 'things need')} you"
        if self.fault:
            return Look.FAULT, "Cannot reach other devices" if self.status["fault"] else "Cannot serve web clients"
        if self.status["paused"]:
            return Look.PAUSED, "On pause: other devices are refused"
        if runs := self.status["runs"]:
            return Look.WORKING, f"Working on {counted(runs, 'request')}"
        if online := sum(device["online"] for device in self.devices):
            return Look.LINKED, f"Linked to {counted(online, 'device')}"
        return Look.IDLE, "No device is online" if self.devices else "Ready"

    def _is_open(self, notice: Notice) -> bool:
        """A wish is over once it is met, turned down or expired, by whatever means."""
        if notice.remedy == "release":  # Hidden and not dropped, since the hub tells only once of a loop that goes on.
            return self.held > 0
        if notice.remedy == "web":
            return bool(self.web and self.web["waiting"])
        return notice.remedy != "add" or notice.project in self.seen
