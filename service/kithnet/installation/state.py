"""What the user has asked of set-up: `installation.json` in the Home."""

import contextlib
import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path

from kithnet.clients import storage
from kithnet.clients.results import explain
from kithnet.errors import Invalid
from kithnet.files import write_atomically
from kithnet.paths import Home
from kithnet.text import shown

CHOICES = "installation.json"
_LOCK_LIFETIME = 30


class Login(StrEnum):
    """What became of the login service."""

    UNASKED = "unasked"
    # Nothing could start it so far, so each start tries again.
    WANTED = "wanted"
    # If it is gone now, the user removed it.
    INSTALLED = "installed"
    DECLINED = "declined"


@dataclass
class Choices:
    """What the user has asked for. Which clients they disconnected is in the clients' own ledger."""

    follow_clients: bool = False
    login: Login = Login.UNASKED


def choices(home: Home) -> Choices:
    path = Path(home.path(CHOICES))
    try:
        if (content := storage.read(path)) is None:
            return Choices()
        stored = json.loads(content)
        return Choices(bool(stored["follow_clients"]), Login(stored["login"]))
    except OSError as error:
        raise explain(error, path) from error
    except (ValueError, LookupError, TypeError):
        raise Invalid(f"{shown(str(path))} is damaged.", "Delete it, then run: kithnet setup") from None


def is_new(home: Home) -> bool:
    """Whether this Home has never been set up or uninstalled."""
    return not os.path.lexists(home.path(CHOICES))


@contextlib.contextmanager
def choosing(home: Home, *, dry_run: bool = False, afresh: bool = False) -> Iterator[Choices]:
    """The choices to change. The lock keeps a start from setting up what `uninstall` is taking out."""
    if dry_run:
        yield choices(home)
        return
    path = Path(home.path(CHOICES))
    try:
        home.create()
        with storage.locked(path, lifetime=_LOCK_LIFETIME):
            chosen = Choices() if afresh else choices(home)
            yield chosen
            if (content := json.dumps(asdict(chosen)).encode() + b"\n") != storage.read(path):
                write_atomically(path, content)
    except OSError as error:
        raise explain(error, path) from error
