"""What the tray reads from the hub, and the topic that makes each reading stale."""

import contextlib
import logging
from collections.abc import Callable, Collection, Iterator
from typing import Any

from kithnet.control import Control
from kithnet.errors import KithnetError, Unavailable
from kithnet_app.tray.notices import Notice

logger = logging.getLogger(__name__)


def starts_at_login(hub: Control) -> bool:
    return any(service["enabled"] for service in hub.call("login_service")["services"])


def _has_unaccepted_tools(hub: Control, notice: Notice) -> bool:
    offered = (server for server in hub.call("servers")["servers"] if server["device"] == notice.caller)
    return any(tool["called"] is None for server in offered for tool in server["tools"])


_FIELDS: dict[str, tuple[Callable[[Control], Any], str]] = {
    "status": (lambda hub: hub.call("status"), "status"),
    "devices": (lambda hub: tuple(hub.call("devices")["devices"]), "devices"),
    "projects": (lambda hub: tuple(hub.call("projects")["projects"]), "projects"),
    "approvals": (lambda hub: tuple(hub.call("jobs", count=0)["approvals"]), "approvals"),
    "held": (lambda hub: hub.call("unread")["held"], "messages"),
    "web": (lambda hub: hub.call("web_status"), "web"),
    "at_login": (starts_at_login, "settings"),
}
# By remedy. What these need is large or changes often, so it is read only while such a notice is listed.
_STILL_OPEN: dict[str, tuple[Callable[[Control, Notice], bool], str]] = {
    "messages": (lambda hub, notice: hub.call("unread")["sessions"].get(notice.caller, 0) > 0, "messages"),
    "accept": (_has_unaccepted_tools, "servers"),
}


def read_fields(hub: Control, topics: Collection[str]) -> dict[str, Any]:
    """The fields of the picture that `topics` have made stale."""
    fields = {}
    for field, (read, topic) in _FIELDS.items():
        if topic in topics:
            with _optional(field):
                fields[field] = read(hub)
    return fields


def is_settled(hub: Control, notice: Notice, topics: Collection[str] | None = None) -> bool:
    """Whether it has been dealt with elsewhere. With `topics`, the hub is asked only if one bears on it."""
    if notice.remedy in _STILL_OPEN:
        is_open, topic = _STILL_OPEN[notice.remedy]
        if topics is None or topic in topics:
            with _optional(topic):
                return not is_open(hub, notice)
    return False


@contextlib.contextmanager
def _optional(what: str) -> Iterator[None]:
    try:
        yield
    except Unavailable:
        raise
    except KithnetError as error:  # Such as a login entry that cannot be read. The rest still shows.
        logger.warning("The tray could not read %s: %s", what, error.message)
