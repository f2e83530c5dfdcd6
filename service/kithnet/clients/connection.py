"""Connecting and disconnecting clients. A file that fails is reported, and the others are still done."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from kithnet.clients import storage
from kithnet.clients.document import Document
from kithnet.clients.editing import Editor, entry_in
from kithnet.clients.entry import SHIM, Entry
from kithnet.clients.ledger import Ledger
from kithnet.clients.locate import Target, targets, usual_target
from kithnet.clients.results import Action, Finding, Outcome, State, explain
from kithnet.clients.table import CLIENTS, Client, select
from kithnet.errors import KithnetError
from kithnet.login.machine import Machine
from kithnet.login.programs import has_moved
from kithnet.paths import Home


def connect(
    home: Home, names: Sequence[str] = (), *, dry_run: bool = False, machine: Machine | None = None
) -> list[Outcome]:
    """Set up the named clients, or all that are installed, also those that were disconnected."""
    machine = machine or Machine.current()
    clients, wanted = select(names), Entry.for_home(home, machine)
    outcomes = []
    with _editor(home, machine, dry_run=dry_run) as editor:
        for client in clients:
            editor.ledger.disconnected.discard(client.name)
            found = _targets(client, editor) or ([usual_target(client, machine)] if names else [])
            outcomes += [editor.add(target, wanted) for target in found]
    return outcomes


def disconnect(home: Home, names: Sequence[str] = (), *, machine: Machine | None = None) -> list[Outcome]:
    """Take this Home's entry out of the named clients, or all. `refresh` will not put it back."""
    clients = select(names)
    outcomes = []
    with _editor(home, machine or Machine.current()) as editor:
        for client in clients:
            editor.ledger.disconnected.add(client.name)
            outcomes += [editor.remove(target) for target in _targets(client, editor)]
    return outcomes


def pass_over(home: Home, *, machine: Machine | None = None) -> None:
    """Keep `refresh` away from the clients that are installed now and have no entry."""
    with _editor(home, machine or Machine.current()) as editor:
        for client in CLIENTS:
            found = [_examine(target, editor) for target in _targets(client, editor)]
            if found and not any(each.entry and each.state is not State.FOREIGN for each in found):
                editor.ledger.disconnected.add(client.name)


def refresh(home: Home, *, machine: Machine | None = None) -> list[Outcome]:
    """For each start of the app: set up new clients and repair stale entries. Returns changes and failures.

    A Home other than the default sets up nothing new.
    """
    machine = machine or Machine.current()
    wanted = Entry.for_home(home, machine)
    with _editor(home, machine) as editor:
        return [outcome for client in CLIENTS for outcome in _refresh(client, editor, wanted)]


def survey(home: Home, *, machine: Machine | None = None) -> list[Finding]:
    """The state of every client's files. Changes nothing."""
    findings = []
    with _editor(home, machine or Machine.current(), dry_run=True) as editor:
        for client in CLIENTS:
            absent = Finding(client.name, client.title, usual_target(client, editor.machine).path, State.ABSENT)
            findings += [_examine(target, editor) for target in _targets(client, editor)] or [absent]
    return findings


@contextlib.contextmanager
def _editor(home: Home, machine: Machine, *, dry_run: bool = False) -> Iterator[Editor]:
    try:
        with contextlib.nullcontext(Ledger(home)) if dry_run else Ledger.held(home) as ledger:
            yield Editor(home, machine, ledger, dry_run)
    except OSError as error:
        raise explain(error, Path(home.folder)) from error


def _targets(client: Client, editor: Editor) -> list[Target]:
    return targets(client, editor.machine, editor.ledger.paths(client.name))


def _refresh(client: Client, editor: Editor, wanted: Entry) -> Iterator[Outcome]:
    ledger = editor.ledger
    found = {target: _examine(target, editor) for target in _targets(client, editor)}
    # The client was uninstalled there; if it comes back, it is new.
    for path in set(ledger.paths(client.name)) - {target.path for target in found}:
        del ledger.records[path]
    declined = client.name in ledger.disconnected or any(each.state is State.DISCONNECTED for each in found.values())
    for target, finding in found.items():
        welcome = target.path in ledger.records or (editor.home.is_default and not declined)
        if finding.state is State.CONNECTED:
            editor.confirm(target)
        elif finding.state is State.STALE or (welcome and finding.state is State.PRESENT):
            yield editor.add(target, wanted)
        elif welcome and finding.state is State.BROKEN:
            yield Outcome(client.name, client.title, target.path, Action.FAILED, error=finding.error)


def _examine(target: Target, editor: Editor) -> Finding:
    client = target.client
    try:
        entry = entry_in(Document(storage.read(target.path) or b"", client.form), target)
    except (KithnetError, OSError) as error:
        return Finding(client.name, client.title, target.path, State.BROKEN, error=explain(error, target.path))
    return Finding(client.name, client.title, target.path, _state(target, entry, editor), entry)


def _state(target: Target, entry: Entry | None, editor: Editor) -> State:
    if entry is None:
        record = editor.ledger.records.get(target.path)
        by_hand = record is not None and record.overwriter is None
        return State.DISCONNECTED if by_hand or target.client.name in editor.ledger.disconnected else State.PRESENT
    if not entry.command or not entry.serves(editor.home):
        return State.FOREIGN
    return State.STALE if has_moved(entry.command, SHIM, editor.machine) else State.CONNECTED
