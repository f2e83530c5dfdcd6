"""Deleting what Kithnet stored, by name: the folder may hold the user's own things too."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from kithnet.clients import storage
from kithnet.clients.ledger import Ledger
from kithnet.clients.results import explain
from kithnet.errors import Invalid, Unavailable
from kithnet.hub.lock import try_lock
from kithnet.identity.keychain import Keychain
from kithnet.installation.state import CHOICES
from kithnet.paths import Home

JOBS = "jobs"


@dataclass(frozen=True)
class Leftovers:
    """What a purge kept, besides the stop marker."""

    jobs: Path | None
    others: list[str]


def purge(home: Home) -> Leftovers:
    """After `uninstall`: delete what Kithnet made. The stop marker stays, for the shims that still run."""
    folder = Path(home.folder)
    try:
        if (lock := try_lock(home)) is None:
            raise Unavailable("Kithnet was started again, so nothing was purged.", "Run the command again.")
        with lock:
            # The keychain first: its items can be found only through a file that is about to go.
            keys = _forget_secrets(home)
            Ledger(home).erase()
            # A hub empties this folder at each start. Where none has run, it is the user's.
            if os.path.exists(home.log):
                shutil.rmtree(home.scratch, ignore_errors=True)
            for path in (*keys, *_state_files(home)):
                Path(path).unlink(missing_ok=True)
        os.unlink(home.lock)
        jobs = folder / JOBS
        others = sorted({each.name for each in folder.iterdir()} - {JOBS, Path(home.stopped).name})
        return Leftovers(jobs if jobs.is_dir() and any(jobs.iterdir()) else None, others)
    except OSError as error:
        raise explain(error, folder) from error


def _forget_secrets(home: Home) -> list[str]:
    """Delete the keychain's items, and return the files that went with them."""
    from kithnet.identity.key import PASSPHRASE  # Slow to load, and each start imports this module.
    from kithnet.mesh.vault import Vault

    keychain, vault = Keychain(home), Vault(home)
    if keychain.describe() is None:
        return [str(vault.ledger)]
    try:
        vault.purge()
        keychain.delete(PASSPHRASE)
    except Unavailable as error:
        raise Unavailable(
            f"Nothing was purged. {error.message}", "Unlock the keychain, then run: kithnet uninstall --purge"
        ) from error
    secrets = Path(home.path("secrets.json"))
    emptied = [str(secrets)] if home.is_default or storage.read(secrets) == b"{}" else []
    return [home.path("identity.pem"), str(vault.ledger), *emptied, home.path("keychain.json")]


def _state_files(home: Home) -> Iterator[str]:
    from kithnet.settings import Config  # Slow to load.

    yield from (home.database + suffix for suffix in ("", "-wal", "-shm", "-journal"))
    yield from (home.endpoint, home.tray_lock, home.log, f"{home.log}.1", home.path(CHOICES))
    yield from (home.panel_log, home.panel_endpoint)
    yield from (str(file) for file in Path(home.folder).glob("panel-*.html") if file.stem[6:].isdigit())
    # In a folder that the user chose, a file of this common name may be another program's.
    with contextlib.suppress(Invalid):
        if not home.is_default:
            Config(home).reload()
        yield home.config
